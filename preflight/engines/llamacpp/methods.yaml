# The quantization methods that llama.cpp loads. docs/matrix.md explains the keys.
source: llama-server --help, build 9222
certain: false  # the recipe's command may convert the model first

loads:
  - names: gguf

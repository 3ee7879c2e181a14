# The quantization methods that llama.cpp loads. docs/matrix.md explains the keys.
source: llama-server --help, build 9222

loads:
  - names: gguf

# For hiding secrets and names. knowledge/secrets/variables.yaml explains the keys.
families: [LLAMA, GGML]
harmless:
  - source: llama.cpp b9222's `llama-server --help`, which gives most flags a variable
    values: words
    names: ["LLAMA_ARG_*"]
  - source: the same
    values: number
    names: ["LLAMA_ARG_*"]
short_flags: [[-hft, --hf-token]]
line_starts: ['\d+\.\d\d\.\d{3}\.\d{3} [DIWE] ']

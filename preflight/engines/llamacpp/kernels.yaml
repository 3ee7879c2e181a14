# llama.cpp picks a kernel for each operation as it runs and logs none of them. What it logs is where the layers are.

silent: true
offload: {kernel: ggml, log_option: --log-verbosity 4}

kernels:
  - components: attention
    source: the line "Flash Attention was auto, set to enabled" of build 9222
    names: {flash-attention: Flash Attention}
  - components: offload
    source: the line "offloaded N/M layers to GPU" of build 9222
    names: {gpu-layers: "*"}

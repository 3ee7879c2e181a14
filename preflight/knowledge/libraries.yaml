# Read off the wheels of vLLM 0.8.5 and 0.28.0 to 0.36.0, sglang-kernel 0.4.10 and PyTorch 2.14.0, and off llama.cpp b7700.
# TensorRT-LLM's names come from its setup.py; no build of it was read.

# The libraries that `run` and `plan` read in an engine's environment.
layouts:
  vllm:
    package: vllm
    libraries: [vllm/*.so, vllm/vllm_flash_attn/*.so, torch/lib/libtorch_cuda.so, nvidia/nccl/lib/libnccl.so.2]
  sglang:
    package: sglang
    libraries: [sgl_kernel/*.so, sgl_kernel/sm*/*.so, torch/lib/libtorch_cuda.so, nvidia/nccl/lib/libnccl.so.2]
  trtllm:
    package: tensorrt_llm
    libraries: [tensorrt_llm/libs/*.so, torch/lib/libtorch_cuda.so, nvidia/nccl/lib/libnccl.so.2]

# What a library means to its engine. The first entry that matches the end of the path counts; any other library is `extra`.
#   core    nothing is served without it
#   idle    never loaded on this GPU
#   vendor  holds separate modules for each GPU and chooses among them itself, so a module without this GPU is no gap
# `on` limits an entry to these major versions of the compute capability.
# `serves` names the kernels, as `layer:kernel` in the matrix's words, whose modules in this library hold only PTX.
roles:
  - {match: ['_vllm_fa3_C\..*so'], on: [9], kind: extra}
  - {match: ['_vllm_fa3_C\..*so'], kind: idle, why: FlashAttention 3 is for Hopper alone}
  - {match: ['_vllm_fa2_C\..*so'], on: [9], kind: extra}
  - match: ['_vllm_fa2_C\..*so']
    kind: extra
    # Triton MLA leaves its prefill to FlashAttention: vllm/v1/attention/backends/mla/prefill/selector.py.
    serves: ['attention:flash-attention', 'attention:flash-attn', 'attention:triton-mla', 'vision:flash-attn']
    avoid: >-
      choose another attention backend, such as `--attention-backend FLASHINFER`, and for a vision encoder
      `--mm-encoder-attn-backend TORCH_SDPA`
  - {match: ['flash_ops\..*so'], on: [8, 9], kind: extra}
  - {match: ['flash_ops\..*so'], kind: idle, why: FlashAttention 3 is for Ampere to Hopper}
  - {match: ['_flashmla(_extension)?_C\..*so', 'flashmla_ops\..*so'], on: [9, 10], kind: extra}
  - {match: ['_flashmla(_extension)?_C\..*so', 'flashmla_ops\..*so'], kind: idle, why: FlashMLA is for Hopper and SM100}
  - {match: ['sm90/common_ops\..*so'], on: [9], kind: core}
  - {match: ['sm90/common_ops\..*so'], kind: idle, why: SGLang loads this copy on Hopper alone}
  - {match: ['sm100/common_ops\..*so'], on: [9], kind: idle, why: SGLang loads its sm90 copy on Hopper}
  - {match: ['_C_stable_libtorch\..*so'], on: [9, 10, 11, 12], kind: core, serves: ['linear:marlin']}
  - {match: ['_moe_C_stable_libtorch\..*so'], on: [9, 10, 11, 12], kind: core, serves: ['moe:marlin']}
  - match:
      - 'vllm/_(moe_)?C\..*so'
      - '_(moe_)?C_stable_libtorch\..*so'
      - 'common_ops\..*so'
      - 'libtensorrt_llm\.so'
      - 'libggml-cuda\.so.*'
      - 'llama-server'
    kind: core
  - {match: ['libtorch_cuda\.so'], kind: core, rule: torch-arch-unsupported}
  - {match: ['libnccl_(ep|m2n)\.so.*'], on: [9, 10], kind: vendor}
  - {match: ['libnccl_(ep|m2n)\.so.*'], kind: idle, why: these extensions of NCCL are for data-centre GPUs}
  - match: ['lib(cublas|cudnn|cufft|cufile|curand|cusolver|cusparse|cutensor|cupti|nccl|npp|nvinfer|nvjpeg|nvshmem|nvperf|nvcomp)[^/]*']
    kind: vendor

# ggml's name for each x86 extension that a build can require, and the name in /proc/cpuinfo.
cpu_flags:
  sse3: pni
  ssse3: ssse3
  avx: avx
  avx2: avx2
  avx_vnni: avx_vnni
  f16c: f16c
  fma: fma
  bmi2: bmi2
  avx512: avx512f
  avx512_vbmi: avx512vbmi
  avx512_vnni: avx512_vnni
  avx512_bf16: avx512_bf16
  amx_int8: amx_int8

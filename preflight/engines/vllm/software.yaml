# vLLM's files, read off the wheels of 0.8.5 and 0.28.0 to 0.36.0. knowledge/software.py explains the keys.
package:
  name: vllm
  libraries: [vllm/*.so, vllm/vllm_flash_attn/*.so, torch/lib/libtorch_cuda.so, nvidia/nccl/lib/libnccl.so.2]
  commit_variable: VLLM_BUILD_COMMIT
  bundled_deepgemm: vllm/third_party/deep_gemm
  compat_switch: VLLM_ENABLE_CUDA_COMPATIBILITY  # vllm/env_override.py
  compat_path_variable: VLLM_CUDA_COMPATIBILITY_PATH
  falls_back_without_jit: true

roles:
  - {match: ['_vllm_fa3_C\..*so'], on: [9], kind: extra}
  - {match: ['_vllm_fa3_C\..*so'], kind: unused, why: FlashAttention 3 is for Hopper alone}
  - {match: ['_vllm_fa2_C\..*so'], on: [9], kind: extra}
  - match: ['_vllm_fa2_C\..*so']
    kind: extra
    # Triton MLA leaves its prefill to FlashAttention: vllm/v1/attention/backends/mla/prefill/selector.py.
    serves: ['attention:flash-attention', 'attention:flash-attn', 'attention:triton-mla', 'vision:flash-attn']
    avoid: >-
      choose another attention backend, such as `--attention-backend FLASHINFER`, and for a vision encoder
      `--mm-encoder-attn-backend TORCH_SDPA`
  - {match: ['_flashmla(_extension)?_C\..*so'], on: [9, 10], kind: extra}
  - {match: ['_flashmla(_extension)?_C\..*so'], kind: unused, why: FlashMLA is for Hopper and SM100}
  - {match: ['_C_stable_libtorch\..*so'], on: [9, 10, 11, 12], kind: core, serves: ['linear:marlin']}
  - {match: ['_moe_C_stable_libtorch\..*so'], on: [9, 10, 11, 12], kind: core, serves: ['moe:marlin']}
  - {match: ['vllm/_(moe_)?C\..*so', '_(moe_)?C_stable_libtorch\..*so'], kind: core}

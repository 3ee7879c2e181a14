# What is known of vLLM's releases without reading their files. knowledge/releases.py explains the keys.
builds:
  - since: "0.28.0"
    cuda: "13.0"
    ptx: {libraries: [_vllm_fa2_C.abi3.so], version: "9.0", native_up_to: 8}
    other_builds: use vLLM's build for CUDA 12.9
    source: the wheels on PyPI
  - since: "0.35.0"
    cuda: "13.2"
    ptx:
      libraries: [_vllm_fa2_C.abi3.so, _C_stable_libtorch.abi3.so, _moe_C_stable_libtorch.abi3.so]
      version: "9.2"
      native_up_to: 8
    image: vllm/vllm-openai  # on nvidia/cuda:13.2.1-base, by the Dockerfile of 0.35.0
    source: the wheels of 0.35.0 and 0.36.0 on PyPI

gaps:
  - since: "0.28.0"
    before: "0.30.0"
    arch: sm_110
    file: fused_gdn_decode_kernel.cu
    trait: gdn
    except_models: [qwen3_next]  # its interleaved layout always takes the Triton kernel
    flags: [--speculative-config, -sc, --spec-method, --spec-model]
    unless_env: {VLLM_GDN_DECODE_KERNEL: triton}
    hit_by: a GDN model with MTP or other speculative decoding
    fix: set VLLM_GDN_DECODE_KERNEL=triton in the recipe's `env`, or use vLLM 0.30.0 or newer
    source: the aarch64 wheels of vLLM 0.28.0 to 0.30.0 and their qwen_gdn_linear_attn.py; fixed by pull request 53835

advisories:
  - before: "0.31.0"
    flag: --trust-remote-code
    flaw: a remote code execution flaw of high severity
    fix: use vLLM 0.31.0 or newer, or drop --trust-remote-code
    source: GitHub advisory GHSA-h3rc-6mm3-gc2m of 6 October 2026

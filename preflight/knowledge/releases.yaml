# What is known of the engines' releases without having them at hand. `since` is included and `before` is not.

# The upstream default build: its CUDA version, and the libraries that hold only PTX, in all or some of their modules, for
# GPUs of a later major version. An entry has no end: it holds until the next one, and the last for every newer release.
builds:
  - engine: vllm
    since: "0.28.0"
    cuda: "13.0"
    ptx: {libraries: [_vllm_fa2_C.abi3.so], version: "9.0", native_up_to: 8}
    other_builds: use vLLM's build for CUDA 12.9
    source: the wheels on PyPI
  - engine: vllm
    since: "0.35.0"
    cuda: "13.2"
    ptx:
      libraries: [_vllm_fa2_C.abi3.so, _C_stable_libtorch.abi3.so, _moe_C_stable_libtorch.abi3.so]
      version: "9.2"
      native_up_to: 8
    image: vllm/vllm-openai  # on nvidia/cuda:13.2.1-base, by the Dockerfile of 0.35.0
    source: the wheels of 0.35.0 and 0.36.0 on PyPI
  - engine: sglang
    since: "0.5.19"
    cuda: "13"
    other_builds: use this release's build for CUDA 12, which is SGLang's last
    source: the wheel's requirements, and the release notes of SGLang 0.5.20
  - engine: sglang
    since: "0.5.20"
    cuda: "13"
    other_builds: go back to SGLang 0.5.19, the last release with builds for CUDA 12
    source: the wheels' requirements, and the release notes of SGLang 0.5.20

# Gaps that a recipe is known to run into. Where the library can be read, the gap itself decides and the versions do not.
gaps:
  - engine: vllm
    since: "0.28.0"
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
  - engine: vllm
    before: "0.31.0"
    flag: --trust-remote-code
    flaw: a remote code execution flaw of high severity
    fix: use vLLM 0.31.0 or newer, or drop --trust-remote-code
    source: GitHub advisory GHSA-h3rc-6mm3-gc2m of 6 October 2026

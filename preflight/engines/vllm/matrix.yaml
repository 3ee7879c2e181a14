# vLLM's automatic choices, read from its selection code. docs/matrix.md says how rows are written.
versions: {oldest: "0.30", newest: "0.36"}

arches:
  - &all [8.0, 8.6, 8.9, 9.0, 10.0, 10.3, 11.0, 12.0, 12.1]
  - &ampere [8.0, 8.6]
  - &sm8 [8.0, 8.6, 8.9]
  - &before-blackwell [8.0, 8.6, 8.9, 9.0]
  - &blackwell [10.0, 10.3, 11.0, 12.0, 12.1]
  - &sm10 [10.0, 10.3]
  - &sm12 [12.0, 12.1]
  - &not-sm10 [8.0, 8.6, 8.9, 9.0, 11.0, 12.0, 12.1]
  - &not-sm12 [8.0, 8.6, 8.9, 9.0, 10.0, 10.3, 11.0]
  - &not-hopper [8.0, 8.6, 8.9, 10.0, 10.3, 11.0, 12.0, 12.1]
  - &fa2 [8.0, 8.6, 8.9, 11.0, 12.0, 12.1]
models:
  - &qwen35 [qwen3_5, qwen3_5_text, qwen3_5_moe, qwen3_5_moe_text]
  - &gemma4 [gemma4, gemma4_text]
  - &sparse-mla [deepseek_v32, deepseek_v4, glm_moe_dsa]

groups:
  # 16 and 32 bit
  - {layer: linear, format: [bf16, fp16], arch: *all, support: native, kernel: unquantized, source: vllm/model_executor/layers/linear.py}
  - {format: fp32, arch: *all, support: native, note: Cast to 16 bit unless --dtype says otherwise., source: vllm/config/model.py}
  - layer: moe
    format: [bf16, fp16]
    support: native
    source: vllm/model_executor/layers/fused_moe/oracle/unquantized.py
    rows:
      - {arch: [8.0, 8.6, 8.9, 11.0], kernel: triton}
      - {arch: 9.0, before: "0.35", kernel: triton}
      - {arch: 9.0, since: "0.35", kernel: flashinfer-cutedsl}
      - {arch: *sm10, kernel: flashinfer-trtllm}
      - {arch: *sm12, kernel: flashinfer-cutlass}

  # Dense layers and attention projections
  - layer: linear
    support: native
    source: vllm/model_executor/kernels/linear/__init__.py
    rows:
      - {format: fp8, arch: *blackwell, kernel: flashinfer, note: CUTLASS where the activation scales are per token.}
      - {format: fp8, arch: [8.9, 9.0], kernel: cutlass}
      - {format: fp8-rowwise, arch: [8.9, 9.0, 10.0, 10.3, 11.0, 12.0, 12.1], kernel: cutlass}
      - {format: fp8-block, arch: [10.0, 10.3, 12.0, 12.1], kernel: deepgemm, note: Mostly CUTLASS where DeepGEMM is off or does not take the layer's shape.}
      - {format: fp8-block, arch: 9.0, kernel: flashinfer-deepgemm, note: "FlashInfer for fewer than 32 tokens, otherwise DeepGEMM."}
      - {format: fp8-block, arch: 11.0, kernel: cutlass}
      - {format: fp8-block, arch: *sm12, when: &qwen35-fp8 {model_type: *qwen35, activations: fp8}, kernel: cutlass, source: vllm/utils/deep_gemm.py}
      - {format: fp8-block, arch: *sm10, before: "0.36", when: *qwen35-fp8, kernel: cutlass, source: vllm/utils/deep_gemm.py}
      - {format: fp8-block, arch: *sm10, since: "0.36", when: *qwen35-fp8, kernel: flashinfer-trtllm, source: vllm/utils/deep_gemm.py}
      - {format: [mxfp8, nvfp4], arch: *sm10, kernel: flashinfer-cutedsl}
      - {format: [mxfp8, nvfp4], arch: [11.0, 12.0, 12.1], kernel: flashinfer-cutlass}
      - {format: mxfp4, arch: [10.0, 10.3, 12.0, 12.1], kernel: flashinfer-cutedsl}
      - {format: mxfp4, arch: 11.0, support: undocumented, note: "vLLM picks FlashInfer's CuTe-DSL kernel, which FlashInfer 0.7.8 does not list for sm_110."}
      - {format: mxfp4, arch: *all, since: "0.32", when: {activations: fp8}, support: unknown, note: Humming picks the activation type at run time.}
      - {format: int8, arch: *before-blackwell, kernel: cutlass}
      - format: int8
        arch: *blackwell
        support: unsupported
        note: vLLM picks CUTLASS, which has no INT8 kernel from sm_100 on. Use an FP8 checkpoint, or --linear-backend triton.
        source: vllm-project/vllm@0f17ee0 csrc/libtorch_stable/quantization/w8a8/cutlass/c3x/scaled_mm_helper.hpp
      - {format: int8, arch: *all, when: {activations: int8, option: linear-backend=triton}, kernel: triton}
      - {format: w4a8, arch: 9.0, kernel: cutlass, source: vllm/model_executor/kernels/linear/mixed_precision/cutlass.py}
  - layer: linear
    support: weight-only
    kernel: marlin
    source: vllm/model_executor/kernels/linear/__init__.py
    rows:
      - {format: [fp8, fp8-rowwise], arch: *ampere}
      - {format: [fp8-block, mxfp8, nvfp4, mxfp4], arch: *sm8}
      - {format: [mxfp8, nvfp4, nvfp4-a16, mxfp4], arch: 9.0, before: "0.32"}
      - {format: [mxfp8, nvfp4, nvfp4-a16, mxfp4], arch: 9.0, since: "0.32", kernel: humming}
      - {format: nvfp4-a16, arch: *fa2}
      - {format: nvfp4-a16, arch: *sm10, kernel: flashinfer-cutedsl}
      - {format: mxfp4, arch: *blackwell, since: "0.32", when: {activations: 16bit}}
      - {format: [awq, gptq, int4], arch: *not-hopper}
      - {format: [awq, gptq, int4], arch: 9.0, kernel: machete}
      - {format: int8, arch: *not-hopper, when: {activations: 16bit}}
      - {format: int8, arch: 9.0, when: {activations: 16bit}, kernel: machete}
  - format: [fp8, fp8-rowwise, fp8-block]
    layer: linear
    arch: *all
    when: {activations: 16bit}
    support: weight-only
    source: vllm/model_executor/kernels/linear/__init__.py

  # Experts
  - layer: moe
    support: native
    source: vllm/model_executor/layers/fused_moe/oracle/fp8.py
    rows:
      - {format: [fp8, fp8-rowwise, fp8-block], arch: *ampere, support: weight-only, kernel: marlin}
      - {format: [fp8, fp8-rowwise, fp8-block], arch: *all, when: {activations: 16bit}, support: weight-only}
      - {format: [fp8, fp8-block], arch: [8.9, 11.0], kernel: triton}
      - {format: [fp8, fp8-block], arch: *sm10, kernel: flashinfer-trtllm}
      - {format: fp8, arch: [9.0, 12.0, 12.1], kernel: flashinfer-cutlass, note: Another kernel where the activation scales are dynamic.}
      - {format: fp8-rowwise, arch: [8.9, 12.0, 12.1], kernel: triton}
      - {format: fp8-rowwise, arch: [9.0, 10.0, 10.3, 11.0], kernel: cutlass}
      - {format: fp8-block, arch: 9.0, kernel: triton, note: FlashInfer CUTLASS with expert parallelism.}
      - {format: fp8-block, arch: *sm12, kernel: deepgemm, note: Triton where DeepGEMM is off.}
      - {format: fp8-block, arch: *sm12, since: "0.33", when: *qwen35-fp8, kernel: triton}
  - layer: moe
    format: mxfp8
    support: weight-only
    source: vllm/model_executor/layers/fused_moe/oracle/mxfp8.py
    rows:
      - {arch: *sm10, support: native, kernel: flashinfer-trtllm}
      - {arch: *fa2, kernel: marlin}
      - {arch: 9.0}
  - layer: moe
    support: weight-only
    kernel: marlin
    source: vllm/model_executor/layers/fused_moe/oracle/nvfp4.py
    rows:
      - {format: nvfp4, arch: *sm12, support: native, kernel: flashinfer-cutlass}
      - {format: nvfp4, arch: *sm10, support: native, kernel: flashinfer-trtllm}
      - {format: nvfp4, arch: 11.0, before: "0.34", support: native, kernel: cutlass, source: vllm/model_executor/layers/fused_moe/experts/cutlass_moe.py}
      - {format: nvfp4, arch: 11.0, since: "0.34", source: vllm/model_executor/layers/fused_moe/experts/cutlass_moe.py}
      - {format: nvfp4, arch: *sm8}
      - {format: nvfp4-a16, arch: *not-hopper}
      - {format: [nvfp4, nvfp4-a16], arch: 9.0, before: "0.32"}
      - {format: [nvfp4, nvfp4-a16], arch: 9.0, since: "0.32", kernel: humming}
  - layer: moe
    format: mxfp4
    support: weight-only
    note: The path of gpt-oss, whose activations are 16 bit.
    source: vllm/model_executor/layers/fused_moe/oracle/mxfp4.py
    rows:
      - {arch: [8.0, 8.6, 8.9, 12.0, 12.1], kernel: marlin}
      - {arch: 9.0, kernel: triton}
      - {arch: *sm10, kernel: flashinfer-trtllm}
      - {arch: 11.0, before: "0.32", kernel: marlin}
      - {arch: 11.0, since: "0.32", before: "0.34", kernel: triton}
      - {arch: 11.0, since: "0.34", kernel: marlin}
  - layer: moe
    format: mxfp4
    when: {method: fp8}
    note: The path of DeepSeek-V4, whose experts run with FP8 activations where a kernel exists.
    source: vllm/model_executor/layers/fused_moe/oracle/mxfp4.py
    rows: &fp8-activations
      - {arch: *sm12, support: native, kernel: deepgemm}
      - {arch: *sm10, support: native, kernel: flashinfer-trtllm}
      - {arch: [8.0, 8.6, 8.9, 11.0], support: weight-only, kernel: marlin}
      - {arch: 9.0, before: "0.32", support: weight-only, kernel: marlin}
      - {arch: 9.0, since: "0.32", support: weight-only, kernel: humming}
  - layer: moe
    format: mxfp4
    when: {method: compressed-tensors, model_type: kimi_k3, moe: mxfp4}  # the third condition outranks the rows below
    note: vLLM sends Kimi K3 down the path of DeepSeek-V4, with FP8 activations where a kernel exists.
    source: vllm/model_executor/models/config.py
    rows: *fp8-activations
  - layer: moe
    format: mxfp4
    when: {method: compressed-tensors, activations: fp8}
    note: The path of DeepSeek-V4.
    source: vllm/model_executor/layers/quantization/compressed_tensors/compressed_tensors_moe/compressed_tensors_moe_w4a8_mxfp4.py
    rows:
      - {arch: *sm12, since: "0.35", support: native, kernel: deepgemm}
      - {arch: *sm10, since: "0.35", support: native, kernel: flashinfer-trtllm}
      - {arch: 11.0, since: "0.35", support: weight-only, kernel: marlin}
      - {arch: 9.0, since: "0.35", support: weight-only, kernel: humming}
  - layer: moe
    format: mxfp4
    when: {method: [compressed-tensors, auto-round]}
    note: The wheels of 0.35 and 0.36 enable their W4A4 kernel on sm_100 to sm_110 only.
    source: vllm/model_executor/layers/quantization/compressed_tensors/compressed_tensors_moe/compressed_tensors_moe_w4a4_mxfp4.py
    rows:
      - {arch: [10.0, 10.3, 11.0], support: native, kernel: cutlass}
      - {arch: [8.0, 8.6, 8.9, 12.0, 12.1], support: weight-only, kernel: marlin}
      - {arch: 9.0, before: "0.36", support: weight-only, kernel: marlin}
      - {arch: 9.0, since: "0.36", support: weight-only}
      - {arch: [10.0, 10.3, 11.0], since: "0.36", when: {method: [compressed-tensors, auto-round], activations: 16bit}, support: weight-only, note: The path of gpt-oss.}
  - layer: moe
    format: [awq, gptq, int4]
    support: weight-only
    source: vllm/model_executor/layers/fused_moe/oracle/int_wna16.py
    rows:
      - {arch: *fa2, kernel: marlin}
      - {arch: 9.0, before: "0.32", kernel: marlin}
      - {arch: 9.0, since: "0.32", kernel: humming}
      - {arch: *sm10, note: "FlashInfer TRTLLM for symmetric groups of 32, otherwise Marlin."}
      - {format: int8, arch: *all, when: {activations: 16bit}}
  - {layer: moe, format: int8, arch: *all, support: native, kernel: triton, source: vllm/model_executor/layers/fused_moe/oracle/int8.py}
  - {layer: moe, format: w4a8, arch: 9.0, support: native, kernel: cutlass, source: vllm/model_executor/layers/fused_moe/oracle/w4a8.py}

  - arch: *all
    support: undocumented
    source: vllm/model_executor/layers/quantization/__init__.py
    rows:
      - {format: gguf, note: Not built in; it needs the package vllm-gguf-plugin beside the engine.}
      - {format: bnb, note: Not built in; it loads only if a plugin registers the method.}

  # KV cache
  - layer: kv_cache
    support: native
    source: vllm/v1/attention/backends/flashinfer.py
    rows:
      - {format: [bf16, fp16, fp8, fp8-e5m2], arch: *all}
      - {format: nvfp4, arch: *sm10}
      - {format: nvfp4, arch: [8.0, 8.6, 8.9, 9.0, 12.0, 12.1], since: "0.32"}
      - {format: nvfp4, arch: [8.0, 8.6, 8.9, 9.0, 12.0, 12.1], before: "0.32", support: unsupported, note: vLLM 0.32 adds it for this GPU.}
      - {format: nvfp4, arch: 11.0, support: unsupported}
      - {format: nvfp4, arch: [8.0, 8.6, 8.9, 9.0, 12.0, 12.1], since: "0.35", when: {model_type: gpt_oss}, support: unsupported, note: FlashInfer cannot read it with attention sinks on this GPU; use fp8.}
      - {format: nvfp4-swa-fp8, arch: [8.0, 8.6, 8.9, 9.0, 10.0, 10.3, 12.0, 12.1], since: "0.36", note: "NVFP4, with FP8 for the sliding-window layers.", source: vllm/config/cache.py}
      - {format: nvfp4-4over6, arch: *sm10}
      - {format: nvfp4-4over6, arch: *not-sm10, support: unsupported}
      - {format: [nvfp4, nvfp4-4over6], arch: *all, when: {attention: mla}, support: unsupported, note: No MLA backend reads it; use fp8., source: vllm/config/vllm.py}
      - {format: fp8, arch: *ampere, when: {attention: mla}, support: undocumented, note: Triton MLA refuses an FP8 cache before sm_89., source: vllm/v1/attention/backends/mla/triton_mla.py}
      - {format: fp8-ds-mla, arch: [9.0, 10.0, 10.3], note: For sparse MLA models., source: vllm/v1/attention/backends/mla/flashmla_sparse.py}
      - {format: fp8-ds-mla, arch: *sm12, note: For sparse MLA models., source: vllm/v1/attention/backends/mla/flashinfer_mla_sparse.py}
      - {format: nvfp4-ds-mla, arch: *sm10, note: For sparse MLA models., source: vllm/v1/attention/backends/mla/flashmla_sparse.py}
      - {format: nvfp4-ds-mla, arch: *sm12, support: undocumented, note: The sparse MLA backend for sm_12x does not list it; use fp8_ds_mla., source: vllm/v1/attention/backends/mla/flashinfer_mla_sparse.py}
      - {format: [int4-per-token-head, int8-per-token-head], arch: *all, source: vllm/v1/attention/backends/triton_attn.py}
      - {format: mxfp8, arch: *all, support: unsupported, note: It is not one of vLLM's cache types., source: vllm/config/cache.py}

  # Attention: the automatic choice, then the values of --attention-backend
  - layer: attention
    format: auto
    support: native
    source: vllm/platforms/cuda.py
    rows:
      - {arch: *fa2, kernel: flash-attention, note: Version 2.}
      - {arch: 9.0, kernel: flash-attention}
      - {arch: *sm10, kernel: flashinfer}
      - {arch: *fa2, when: {attention: mla}, kernel: triton-mla, note: Sparse MLA models get a backend of their own.}
      - {arch: 9.0, when: {attention: mla}, kernel: flash-attention-mla}
      - {arch: *sm10, when: {attention: mla}, kernel: flashinfer-mla}
      - {arch: *sm12, when: {attention: mla, model_type: *sparse-mla}, kernel: flashinfer-mla-sparse}
      - {arch: *not-sm12, when: {attention: mla, model_type: *sparse-mla}, note: "A sparse MLA backend, chosen by the cache format and the number of heads."}
      # FlashAttention 2 has neither attention sinks (gpt-oss) nor bidirectional attention within an image (Gemma 3).
      - {arch: *sm12, when: {attention: standard, model_type: gpt_oss}, kernel: flashinfer, note: Triton where FlashInfer's XQA kernels cannot be had., source: &flashinfer vllm/v1/attention/backends/flashinfer.py}
      - {arch: *sm8, when: {attention: standard, model_type: gpt_oss}, kernel: triton, source: *flashinfer}
      - {arch: &no-fa4 [8.0, 8.6, 8.9, 12.0, 12.1], since: "0.35", when: {attention: standard, model_type: gemma3}, kernel: flashinfer, source: *flashinfer}
      - {arch: *no-fa4, before: "0.35", when: {attention: standard, model_type: gemma3}, note: "Triton in 0.30, FlashInfer by 0.35.", source: *flashinfer}
      - {arch: *no-fa4, when: {attention: standard, model_type: *gemma4}, kernel: triton, source: &model-rules vllm/model_executor/models/config.py}
      - {arch: *no-fa4, since: "0.35", when: {attention: standard, model_type: *gemma4, kv_cache: nvfp4}, kernel: flashinfer, source: *model-rules}
      - {arch: [9.0, 10.0, 10.3, 11.0], when: {attention: standard, model_type: [gemma3, gemma4, gemma4_text]}, note: "It depends on the head size, the cache format and whether images are served.", source: *model-rules}
      - {arch: 11.0, when: {attention: standard, model_type: gpt_oss}, source: *flashinfer}
      # The rows above have as many conditions as these, and count because they come first.
      - {arch: *fa2, when: {attention: standard, kv_cache: [fp8, fp8-e5m2, nvfp4]}, kernel: flashinfer}
      - {arch: 9.0, when: {attention: standard, kv_cache: [fp8-e5m2, nvfp4]}, kernel: flashinfer}
  - layer: attention
    support: native
    rows:
      - {format: flashinfer, arch: *all, source: vllm/v1/attention/backends/flashinfer.py}
      - {format: triton-attn, arch: *all, source: vllm/v1/attention/backends/triton_attn.py}
      - {format: flex-attention, arch: *all, source: vllm/v1/attention/backends/flex_attention.py}
      - {format: triton-mla, arch: *all, source: vllm/v1/attention/backends/mla/triton_mla.py}
  - layer: attention
    format: flash-attn
    source: vllm/v1/attention/backends/fa_utils.py
    rows:
      - {arch: *all, support: native}
      - {arch: *fa2, when: {kv_cache: [fp8, fp8-e5m2, nvfp4]}, support: unsupported, note: FlashAttention 2 reads only a 16-bit KV cache; use FLASHINFER.}
      - {arch: *no-fa4, when: {model_type: gpt_oss}, support: unsupported, note: FlashAttention 2 has no attention sinks.}
  - layer: attention
    format: b12x
    source: vllm/v1/attention/backends/b12x.py
    rows: [{arch: *sm12, support: native}, {arch: *not-sm12, support: unsupported}]
  - layer: attention
    format: flashinfer-mla-sparse-sm120
    source: vllm/v1/attention/backends/mla/flashinfer_mla_sparse.py
    rows: [{arch: *sm12, support: native}, {arch: *not-sm12, support: unsupported}]
  - layer: attention
    format: [flashinfer-mla, flashinfer-mla-sparse, cutlass-mla, tokenspeed-mla]
    source: vllm/v1/attention/backends/mla/
    rows: [{arch: *sm10, support: native}, {arch: *not-sm10, support: unsupported}]
  - layer: attention
    format: [flashmla, flashmla-sparse]
    source: vllm/v1/attention/backends/mla/
    rows: [{arch: [9.0, 10.0, 10.3], support: native}, {arch: *fa2, support: unsupported}]
  - layer: attention
    format: [flash-attn-mla, flash-attn-mla-sparse]
    source: vllm/v1/attention/backends/mla/
    rows: [{arch: 9.0, support: native}, {arch: *not-hopper, support: unsupported}]

  - layer: all_reduce
    format: pcie-ipc
    arch: *all
    support: native
    kernel: pcie-ipc
    limits: {tensor_parallel: [2, 4, 8], dtypes: [bf16, fp16], cuda_graphs: true}
    note: One node only, and the installed FlashInfer must have PcieIpcAllReduceWorkspace.
    source: vllm/distributed/device_communicators/flashinfer_pcie_ipc_all_reduce.py

  # Options
  - layer: option
    when: {moe: nvfp4}
    source: vllm/model_executor/layers/fused_moe/experts/
    rows:
      - {format: [moe-backend=flashinfer-trtllm, moe-backend=flashinfer-cutedsl], arch: *sm10, support: native}
      - {format: [moe-backend=flashinfer-trtllm, moe-backend=flashinfer-cutedsl], arch: *not-sm10, support: unsupported}
      - {format: moe-backend=flashinfer-b12x, arch: *sm12, support: native}
      - {format: moe-backend=flashinfer-b12x, arch: *not-sm12, support: unsupported}
      - {format: moe-backend=flashinfer-cutlass, arch: [10.0, 10.3, 12.0, 12.1], support: native}
      - {format: moe-backend=flashinfer-cutlass, arch: [8.0, 8.6, 8.9, 9.0, 11.0], support: unsupported}
  - layer: option
    arch: *all
    support: weight-only
    kernel: marlin
    rows:
      - format: moe-backend=marlin
        when: {moe: [nvfp4, fp8, fp8-rowwise, fp8-block, mxfp8], activations: [fp4, fp8]}
        source: vllm/model_executor/layers/fused_moe/experts/marlin_moe.py
      - format: moe-backend=marlin
        when: {moe: mxfp4, method: fp8}
        source: vllm/model_executor/layers/fused_moe/experts/marlin_moe.py
      - format: moe-backend=emulation
        kernel: emulation
        when: {moe: [nvfp4, mxfp4, mxfp8], activations: [fp4, fp8]}
        source: vllm/model_executor/layers/fused_moe/oracle/
      - format: linear-backend=emulation
        kernel: emulation
        when: {linear: [nvfp4, mxfp4, mxfp8], activations: [fp4, fp8]}
        source: vllm/model_executor/kernels/linear/__init__.py
      - format: linear-backend=humming
        kernel: humming
        when: {linear: [fp8, fp8-rowwise, fp8-block], activations: fp8}
        source: vllm/model_executor/kernels/linear/__init__.py
      - format: linear-backend=marlin
        when: {linear: [nvfp4, mxfp4, fp8, fp8-rowwise, fp8-block, mxfp8], activations: [fp4, fp8]}
        source: vllm/model_executor/kernels/linear/__init__.py

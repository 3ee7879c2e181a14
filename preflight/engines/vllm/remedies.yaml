# The changes that `preflight diagnose` tries, and that findings advise. knowledge/remedies.py explains the keys.
tracker: https://github.com/vllm-project/vllm/issues
candidates:
  # The recipe's own settings
  - drop: [--speculative-config*, -sc*, --spec-*]
    cures: [speculation, structured-output, garbage, crash, tool-call, memory]
    gives_up: speculation
    price: no speculative decoding, so each stream is slower
    source: https://github.com/vllm-project/vllm/pull/44993
  - add: {--kv-cache-dtype: fp8}
    replaces: nvfp4
    cures: [garbage, crash, kernel]
    price: an FP8 KV cache holds about half as many tokens as NVFP4
    source: https://github.com/vllm-project/vllm/pull/49818
  - drop: --kv-cache-dtype
    cures: [garbage, crash, kernel]
    never_for: [room]
    price: a 16-bit KV cache holds half as many tokens as FP8
    source: https://github.com/vllm-project/vllm/pull/49818
  - drop: [--kv-transfer-config*, --kv-offloading-*]
    cures: [prefix-cache, garbage, crash]
    price: no KV cache outside the GPUs
    source: https://github.com/LMCache/LMCache/issues/4247
  - drop: --enforce-eager
    cures: slow
    never_for: [memory, room]
    price: CUDA graphs take memory, and lengthen the start
    source: vllm/config/model.py
  - drop: --max-model-len
    cures: [context-length, context-too-short]
    never_for: [memory, room]
    gives_up: long-context
    price: the context is the model's own, which may be shorter or take more memory
    source: vllm/config/model.py
  - drop: [--enable-auto-tool-choice, --tool-call-parser, --tool-parser-plugin]
    never_for: [tool-call, markup-leak]
    price: no tool calls
    source: vllm/entrypoints/common/cli_args.py
  - drop: [--reasoning-parser, --reasoning-parser-plugin]
    never_for: markup-leak
    price: the model's thinking comes back as part of its answer
    source: vllm/config/structured_outputs.py

  # The engine's defaults
  - add: {--enforce-eager: ""}
    cures: [crash, garbage, memory, kernel, room]
    never_for: slow
    price: no CUDA graphs and no torch.compile, so decoding is slower, most of all for a small model
    source: https://docs.vllm.ai/en/latest/usage/troubleshooting/
  - add: {--attention-backend: TRITON_ATTN}
    drop: [--attention-config.backend, -ac.backend]
    cures: [crash, garbage, kernel]
    price: Triton's attention is usually slower on long prompts
    source: https://github.com/vllm-project/vllm/issues/54225
  - add: {--disable-custom-all-reduce: ""}
    needs: several gpus
    cures: [links, crash, garbage]
    price: NCCL does every all-reduce, which adds latency to each token
    source: https://github.com/vllm-project/vllm/issues/51513
  - add: {--no-enable-prefix-caching: ""}
    drop: --enable-prefix-caching
    cures: [prefix-cache, garbage, crash]
    gives_up: prefix-cache
    price: no prefix cache, so a shared prompt is computed again for each request
    source: vllm/config/cache.py
  - add: {--kv-cache-dtype: bfloat16}
    needs: a declared kv format  # `auto` is then the checkpoint's
    cures: [garbage, crash, kernel]
    never_for: room
    price: a 16-bit KV cache holds half as many tokens as FP8
    source: vllm/config/cache.py
  - env: {NCCL_P2P_DISABLE: "1"}
    drop: [VLLM_ALLREDUCE_USE_FLASHINFER_PCIE_IPC, NCCL_P2P_LEVEL]
    needs: several gpus
    cures: [links, engine-start, crash, garbage]
    price: the GPUs talk through host memory, which is slower; ACS or the IOMMU may be the real cause
    source: https://github.com/vllm-project/vllm/issues/51513
  - add: {--moe-backend: cutlass}
    needs: [experts, nvfp4]
    cures: [fallback, kernel, crash, garbage]
    price: vLLM's own CUTLASS kernel for the experts, which may be slower than its first choice
    source: vllm/config/kernel.py
  - add: {--moe-backend: triton}
    needs: [experts, fp8]
    cures: [kernel, crash, garbage]
    price: Triton's kernel for the experts, which may be slower than the engine's first choice
    source: vllm/config/kernel.py
  - add: {--moe-backend: triton}
    needs: [experts, 16 bit]
    cures: [kernel, crash, garbage]
    price: Triton's kernel for the experts, which may be slower than the engine's first choice
    source: vllm/model_executor/layers/fused_moe/oracle/unquantized.py
  - add: {--linear-backend: cutlass}
    needs: nvfp4
    cures: [fallback, kernel, crash, garbage]
    price: vLLM's own CUTLASS kernel for the linear layers, which may be slower than its first choice
    source: vllm/config/kernel.py
  - env: {VLLM_USE_DEEP_GEMM: "0"}
    needs: fp8
    cures: [kernel, crash, garbage]
    price: other FP8 kernels than DeepGEMM's, which may be slower
    source: vllm/envs.py
  - add: {--no-async-scheduling: ""}
    drop: [--async-scheduling, --async-scheduling-depth]
    cures: [structured-output, dropped-streams, crash, garbage]
    never_for: slow
    price: the GPU waits for the scheduler between steps
    source: vllm/config/scheduler.py
  - add: {--gpu-memory-utilization: "0.8"}
    drop: --kv-cache-memory-bytes
    lowers: true
    cures: [memory, full-cache, long-context, crash]
    never_for: room
    price: a smaller KV cache
    source: https://github.com/local-inference-lab/rtx6kpro/issues/103
  - add: {--max-num-batched-tokens: "2048"}
    lowers: true
    cures: [memory, long-context, full-cache, room]
    price: long prompts are prefilled in smaller chunks, which is slower
    source: vllm/config/scheduler.py
  - add: {--max-num-seqs: "32"}
    lowers: true
    cures: [memory, room]
    only_then: true
    price: at most 32 requests at once
    source: vllm/config/scheduler.py
  - add: {--max-model-len: "32768"}
    lowers: true
    cures: memory
    only_then: true
    price: a shorter context
    source: vllm/config/model.py
  - env: {VLLM_USE_FLASHINFER_SAMPLER: "0"}
    cures: [jit-compile-failed, decode, kernel, crash]
    price: sampling with top-k or top-p is a little slower
    source: vllm/envs.py
  - add: {--no-enable-flashinfer-autotune: ""}
    drop: --enable-flashinfer-autotune
    cures: [kernel-tactics-failed, crash, memory]
    price: FlashInfer's kernels run untuned
    source: vllm/config/kernel.py
  - add: {--max-model-len: auto}
    cures: kv-cache-too-small
    only_then: true
    price: a shorter context, the longest that the KV cache holds
    source: vllm/config/model.py
  - add: {--tool-call-parser: qwen3_coder}
    replaces: qwen3_xml
    cures: [tool-call, markup-leak]
    only_then: true
    price: none known
    source: https://github.com/NVIDIA/NemoClaw/pull/6551
  - add: {--structured-outputs-config.backend: guidance}
    cures: structured-output
    only_then: true
    price: another grammar library, which supports other parts of JSON Schema
    source: vllm/config/structured_outputs.py
  - add: {--kv-cache-dtype: fp8}
    replaces: auto
    needs: gpu
    cures: room
    price: an FP8 KV cache is less exact, most of all without calibrated scales
    source: vllm/config/cache.py

  # These give up the FP4 cores, so they come last.
  - add: {--moe-backend: marlin}
    needs: [experts, nvfp4]
    never_for: [fallback, slow]
    price: a fallback, in which the experts compute in 16 bit
    source: vllm/config/kernel.py
  - add: {--linear-backend: marlin}
    needs: nvfp4
    never_for: [fallback, slow]
    price: a fallback, in which the linear layers compute in 16 bit
    source: vllm/config/kernel.py

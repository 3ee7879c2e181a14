# The changes that `preflight diagnose` tries, and that findings advise. knowledge/remedies.py explains the keys.
tracker: https://github.com/sgl-project/sglang/issues
keep: [--device, --enable-dp-attention]  # the latter changes how many GPUs the sizes add up to
candidates:
  # The recipe's own settings
  - drop: --speculative-*
    cures: [speculation, structured-output, garbage, crash, tool-call, memory]
    gives_up: speculation
    price: no speculative decoding, so each stream is slower
    source: sglang/srt/arg_groups/fields/spec.py
  - drop: --kv-cache-dtype
    cures: [garbage, crash, kernel]
    never_for: room
    price: a 16-bit KV cache holds half as many tokens as FP8
    source: sglang/srt/arg_groups/kv_cache_hook.py
  - drop: [--enable-hierarchical-cache, --hicache-*]
    cures: [prefix-cache, garbage, crash]
    price: no KV cache outside the GPUs
    source: sglang/srt/arg_groups/hicache_hook.py
  - drop: --disable-decode-cuda-graph
    since: "1.0"
    cures: slow
    never_for: [memory, room]
    price: &with_graphs CUDA graphs take memory, and lengthen the start
    source: sglang/srt/arg_groups/cuda_graph_hook.py
  - drop: --disable-cuda-graph
    before: "1.0"
    cures: slow
    never_for: [memory, room]
    price: *with_graphs
    source: sglang/srt/server_args.py
  - drop: --context-length
    cures: [context-length, context-too-short]
    gives_up: long-context
    price: the context is the model's own, which may be shorter
    source: sglang/srt/configs/model_config.py
  - drop: --tool-call-parser
    never_for: [tool-call, markup-leak]
    price: no tool calls
    source: sglang/srt/arg_groups/fields/serving.py
  - drop: --reasoning-parser
    never_for: markup-leak
    price: the model's thinking comes back as part of its answer
    source: sglang/srt/arg_groups/fields/serving.py

  # The engine's defaults
  - add: {--disable-decode-cuda-graph: "", --disable-prefill-cuda-graph: ""}
    since: "1.0"
    cures: &graphs [crash, garbage, memory, kernel]
    never_for: slow
    price: &no_graphs no CUDA graphs, so decoding is slower, most of all for a small model
    source: sglang/srt/arg_groups/cuda_graph_hook.py
  - add: {--disable-cuda-graph: ""}
    before: "1.0"
    cures: *graphs
    never_for: slow
    price: *no_graphs
    source: sglang/srt/server_args.py
  - add: {--attention-backend: triton}
    drop: [--prefill-attention-backend, --decode-attention-backend]
    cures: [crash, garbage, kernel]
    price: Triton's attention is usually slower on long prompts
    source: sglang/srt/arg_groups/attention_hook.py
  - add: {--disable-custom-all-reduce: ""}
    needs: several gpus
    cures: [links, crash, garbage]
    price: NCCL does every all-reduce, which adds latency to each token
    source: sglang/srt/distributed/parallel_state.py
  - add: {--disable-radix-cache: ""}
    cures: [prefix-cache, garbage, crash]
    gives_up: prefix-cache
    price: no prefix cache, so a shared prompt is computed again for each request
    source: sglang/srt/arg_groups/fields/memory.py
  - add: {--kv-cache-dtype: bfloat16}
    needs: a declared kv format  # `auto` is then the checkpoint's
    cures: [garbage, crash, kernel]
    never_for: room
    price: a 16-bit KV cache holds half as many tokens as FP8
    source: sglang/srt/arg_groups/fields/model.py
  - env: {NCCL_P2P_DISABLE: "1"}
    drop: [SGLANG_ENABLE_PCIE_IPC_ALLREDUCE, NCCL_P2P_LEVEL]
    needs: several gpus
    cures: [links, engine-start, crash, garbage]
    price: the GPUs talk through host memory, which is slower; ACS or the IOMMU may be the real cause
    source: https://github.com/vllm-project/vllm/issues/51513
  - add: {--disable-shared-experts-fusion: ""}
    needs: experts
    cures: [engine-crash, flag-missing, model-not-loaded, garbage]
    price: the shared expert runs apart from the others, which is a little slower
    source: https://github.com/SemiAnalysisAI/InferenceX/pull/2335
  - add: {--moe-runner-backend: flashinfer_cutlass}
    needs: [experts, nvfp4]
    cures: [fallback, kernel, crash, garbage]
    price: FlashInfer's CUTLASS kernel for the experts, which may be slower than the engine's first choice
    source: sglang/srt/arg_groups/moe_hook.py
  - add: {--moe-runner-backend: triton}
    needs: [experts, fp8]
    cures: [kernel, crash, garbage]
    price: Triton's kernel for the experts, which may be slower than the engine's first choice
    source: sglang/srt/arg_groups/moe_hook.py
  - add: {--fp4-gemm-backend: flashinfer_cudnn}
    needs: nvfp4
    cures: [fallback, kernel, crash, garbage]
    price: cuDNN's kernel for the linear layers, which may be slower than the engine's first choice
    source: sglang/srt/arg_groups/choices.py
  - add: {--fp8-gemm-backend: triton}
    env: {SGLANG_ENABLE_JIT_DEEPGEMM: "0"}
    needs: fp8
    cures: [kernel, crash, garbage]
    price: Triton's kernel for the linear layers, which is usually slower
    source: sglang/srt/arg_groups/choices.py and environ.py
  - add: {--disable-overlap-schedule: ""}
    cures: [structured-output, dropped-streams, crash, garbage]
    never_for: slow
    price: the GPU waits for the scheduler between steps
    source: sglang/srt/arg_groups/fields/schedule.py
  - add: {--mem-fraction-static: "0.7"}
    lowers: true
    cures: [memory, full-cache, long-context, crash]
    never_for: room
    price: a smaller KV cache
    source: &faq https://docs.sglang.io/references/faq.html
  - add: {--chunked-prefill-size: "2048"}
    lowers: true
    cures: [memory, long-context, full-cache]
    price: long prompts are prefilled in smaller chunks, which is slower
    source: *faq
  - add: {--max-running-requests: "32"}
    lowers: true
    cures: [memory, room]
    only_then: true
    price: at most 32 requests at once
    source: *faq
  - add: {--sampling-backend: pytorch}
    cures: [jit-compile-failed, decode, kernel, crash]
    price: sampling with top-k or top-p is slower
    source: sglang/srt/arg_groups/choices.py
  - add: {--disable-flashinfer-autotune: ""}
    cures: [kernel-tactics-failed, crash, memory]
    price: FlashInfer's kernels run untuned
    source: sglang/srt/arg_groups/fields/exec_.py
  - add: {--grammar-backend: llguidance}
    cures: structured-output
    only_then: true
    price: another grammar library, which supports other parts of JSON Schema
    source: sglang/srt/arg_groups/choices.py
  - add: {--kv-cache-dtype: fp8_e4m3}
    replaces: auto
    needs: gpu
    cures: room
    price: an FP8 KV cache is less exact, most of all without calibrated scales
    source: sglang/srt/arg_groups/fields/model.py

  # These give up the FP4 cores, so they come last.
  - add: {--moe-runner-backend: marlin}
    needs: [experts, nvfp4]
    never_for: [fallback, slow]
    price: a fallback, in which the experts compute in 16 bit
    source: sglang/srt/arg_groups/choices.py
  - add: {--fp4-gemm-backend: marlin}
    needs: nvfp4
    never_for: [fallback, slow]
    price: a fallback, in which the linear layers compute in 16 bit
    source: sglang/srt/arg_groups/choices.py

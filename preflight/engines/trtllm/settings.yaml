# The settings that TensorRT-LLM shows in its log, which a run compares with the recipe.
source: tensorrt_llm/commands/serve.py, tensorrt_llm/llmapi/llm_args.py
parallel: {tensor: tensor_parallel_size, pipeline: pipeline_parallel_size}
context: [context_per_request, max_seq_len]
kv_cache: kv_cache_dtype
options:
  - {flags: --max_batch_size, key: max_batch_size}

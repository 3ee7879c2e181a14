# The settings that vLLM shows in its log and its endpoints, which a run compares with the recipe.
source: vllm/config/vllm.py, vllm/config/parallel.py, vllm/model_executor/models/config.py
stated: {context_per_request: /v1/models data.0.max_model_len}
parallel:
  tensor: tensor_parallel_size
  pipeline: pipeline_parallel_size
  data: [server_data_parallel_size, data_parallel_size]
one_for_dense: [data_parallel_size]
context: [context_per_request, max_seq_len]
kv_cache: kv_cache_dtype
options:
  - {flags: --dtype, key: dtype, aliases: {half: float16, float: float32}}
  - {flags: --max-num-seqs, key: max_num_seqs}
  - {flags: --gpu-memory-utilization, key: gpu_memory_utilization}
  - {flags: --enforce-eager, key: enforce_eager, sets: "True"}
  - {flags: --enable-prefix-caching, key: enable_prefix_caching, sets: "True"}
  - {flags: --no-enable-prefix-caching, key: enable_prefix_caching, sets: "False"}
  - {flags: --disable-custom-all-reduce, key: disable_custom_all_reduce, sets: "True"}
  - {flags: --attention-backend, key: attention_backend}
  - {flags: --moe-backend, key: moe_backend}
  - {flags: --linear-backend, key: linear_backend}

# The settings that SGLang shows in its log and its endpoints, which a run compares with the recipe.
source: sglang/srt/entrypoints/http_server.py, sglang/srt/arg_groups/
states_all: /server_info
stated: {context_per_request: /v1/models data.0.max_model_len}
parallel: {tensor: tp_size, pipeline: pp_size, data: dp_size}
context: [context_per_request, context_length]
kv_cache: kv_cache_dtype
quantizes_cache_of: [ernie5_5, minimax_m3, muse_spark, qwen4]
options:
  - {flags: --dtype, key: dtype, aliases: {half: float16, float: float32}}
  - {flags: --max-running-requests, key: max_running_requests}
  - {flags: --attn-dp-size, key: attn_dp_size}
  - {flags: --disable-radix-cache, key: disable_radix_cache, sets: "True"}
  - {flags: --disable-custom-all-reduce, key: disable_custom_all_reduce, sets: "True"}
  - {flags: --attention-backend, key: attention_backend, aliases: {nsa: dsa, compressed: dsv4}}
  - {flags: --moe-runner-backend, key: moe_runner_backend}

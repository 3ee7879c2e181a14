# The settings that llama.cpp shows in its log and its endpoints, which a run compares with the recipe.
source: llama-server, build 9222
stated:
  context_per_request: /props default_generation_settings.n_ctx
  n_slots: /props total_slots
context: context_per_request
kv_cache: [cache_type_k, cache_type_v]
options:
  - {flags: [--parallel, -np], key: n_slots}

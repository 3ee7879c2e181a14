# For hiding secrets and names. knowledge/secrets/variables.yaml explains the keys.
families: [VLLM]
harmless:
  - source: the choices in vLLM 0.36.0's envs.py that no common pattern covers
    values: words
    names: ["VLLM_{USAGE_SOURCE,GPU_SYNC_CHECK,MEDIA_CONNECTOR}"]
domains: [vllm.ai]
line_starts:
  - '\([\w:.-]+ pid=\d' # the process's name and id
  - '[A-Z]{4,8} \d\d-\d\d \d\d:' # the level and the time

# For hiding secrets and names. knowledge/secrets/variables.yaml explains the keys.
families: [SGLANG, SGL]
harmless:
  - source: the choices in SGLang 1.0.1's srt/environ.py that no common pattern covers
    values: words
    names: ["SGLANG_{PLATFORM,DISABLED_MODEL_ARCHS}"]
domains: [sglang.ai]
line_starts: ['\[?\d{4}-\d\d-\d\d[T ]\d\d:']

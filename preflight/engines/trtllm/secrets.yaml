# For hiding secrets and names. knowledge/secrets/variables.yaml explains the keys.
families: [TRTLLM, TLLM]
line_starts: ['\[[\d/]{10}-\d\d:']

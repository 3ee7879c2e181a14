# No published build of TensorRT-LLM was read. knowledge/releases.py explains the keys.
builds: []

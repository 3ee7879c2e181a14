# llama.cpp has no default build, so only its files show what it needs. knowledge/releases.py explains the keys.
builds: []

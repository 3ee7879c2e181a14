# The layout of llama.cpp's log. knowledge/log_formats.py explains the keys.
prefixes:
  - '\d+\.\d\d\.\d{3}\.\d{3} (?P<level>[DIWE])(?= |$)'
  - '(?P<level>[DIWE])(?= $MESSAGE_START)'  # with --no-log-timestamps
nonvoting_prefixes:
  - '\[\d{4,5}\](?= )'  # the port of a model behind the router
message_starts: ['srv  ', 'slot ', 'cmn  ', 'spec ', llama_, ggml_, gguf_, common_, load_]
# After the time, after a colour code, and in JSON.
warning_levels: [' W ', 'mW ', '"level":"warn"']
error_levels: [' E ', 'mE ', '"level":"error"']
version_prefix: b

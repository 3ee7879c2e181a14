# The layout of vLLM's log. knowledge/log_formats.py explains the keys.
prefixes:
  - '$LEVEL \d\d-\d\d $TIME(?: \[?[^\s\]]+:\d+\])?'
nonvoting_prefixes:
  # The name of the process. Ray prints it too.
  - '\((?P<process>[\w:.-]+(?: rank=\d+| TP\d+)?(?= pid=)|(?:APIServer|EngineCore|Worker)\w*)(?: pid=[^)]{1,50})?\)'
  - '\[(?P<process>(?:APIServer|EngineCore|Worker)\w*)\]'
  - '$LEVEL \[?[\w./]+\.py:\d+\]'  # quoted without the time
  - '\w+\.py:\d+(?= +[A-Z])'  # and without the level
buried_prefixes:
  - '\([\w:.-]+ pid=\d+\)'
  - '[A-Z]{4,8} \d\d-\d\d $TIME '
  - '(?:$LEVEL )?\[[\w.]+\.py:\d+\] '
lost_line_breaks:
  - ' (?=\([\w:.-]+ pid=\d+\) )'
  - '(?<![)|\]]) (?=[A-Z]{4,8} \d\d-\d\d $TIME )'
wrappers: ["RuntimeError: Worker failed with error '"]
client_text:
  - ['Received request ', '\S+ (?:prompt|params): ']
  - [' details: prompt: ', '']
  - ['Generated response ', '\S+(?: \([\w ]+\):?)? (?:output|details): ']
  - [' JSON body: {', '']
  - ['response_body={', '']
client_hints: ['prompt: ', 'Generated response ']
server_processes: [apiserver]
core_processes: [EngineCore]
banner_is_server: true
draft_settings: [speculative_config]

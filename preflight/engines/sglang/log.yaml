# The layout of SGLang's log. knowledge/log_formats.py explains the keys.
prefixes:
  - '\[(?:$TIME )?(?P<process>(?: ?[DTPE]P\d+)+)\]'  # quoted without the date
  # A launcher's time in brackets looks the same, so this must not be followed by the start of another engine's line.
  - '\[$STAMP(?P<process>(?: [A-Z_]+\d+)*)\](?!\s*\(\S+ pid=| (?:[A-Z]+ \d\d-|[a-z_]+: |\d+[-.]\d\d[-.]|\[TRT|\[\d\d/|(?:[DIWE] )?(?:srv|slot|cmn) ))'
nonvoting_prefixes:
  - '\[$STAMP\] $LEVEL \S+:\d+:'  # starts like the one above, but has a level
lost_line_breaks:
  - ' (?=\[$STAMP(?: [A-Z]+\d+)*\] )'
prints_level: false
warning_words: [may be degraded, may be affected, is ignored, quantizes the activations of]
wrappers: ['Exception: Capture [\w ]{0,30}graph failed: ']
client_text:
  - ['Receive: obj=', '']
  - ['Receive OpenAI: obj=', '']
  - ['Finish: obj=', '']
  - ['"event": "request.', '']
client_hints: [obj=]
listens_before_warmup: true

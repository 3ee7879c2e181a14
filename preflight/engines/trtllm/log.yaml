# The layout of TensorRT-LLM's log. knowledge/log_formats.py explains the keys.
prefixes:
  - '(?:\[[\d/]+-$TIME\] )?\[TRT-LLM\](?: ?\[(?:(?P<level>[VDIWEF])|[\w ]{2,24})\])*'
nonvoting_prefixes:
  - '\[[\d/]+-$TIME\](?: \[TRT\])? \[(?P<level>[VIWEF])\]'  # TensorRT
  - '\[TensorRT-LLM\]\[$LEVEL\](?:\[\d+\])?'  # FlashInfer's bundled kernels print it too

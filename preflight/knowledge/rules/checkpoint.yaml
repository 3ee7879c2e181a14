checkpoint-format:
  meaning: >-
    The checkpoint's real formats, read from its config and its tensors, must be the ones that the recipe names.
    An unrecognized format leaves the verdict incomplete.
  causes:
    - The name misleads. "FP8" is one of three layouts, and many "NVFP4" checkpoints quantize only the weights.
    - The checkpoint is mixed, and the recipe names only one of its formats.
    - The id or the revision points to another checkpoint than was meant.
    - The quantization method is one that this release does not know.
  fix: run `preflight checkpoint` on the model, then correct model.format or model.id
checkpoint-files:
  meaning: Every weight file that the checkpoint lists must be there, and as long as its header says.
  causes:
    - A download or a copy was interrupted, or the disk was full.
    - The repository was cloned without Git LFS, so the files are pointers.
    - A snapshot was copied out of the hub cache without the blobs that its links point to.
  fix: download or copy the named files again
checkpoint-mismatch:
  meaning: >-
    Two places in the checkpoint disagree: the config and the tensors, the index and the shards, or config.json and
    hf_quant_config.json. It fails where the config cannot describe the tensors, and otherwise warns.
  causes:
    - The config comes from another export than the weights, or was edited.
    - hf_quant_config.json was left behind when the checkpoint was copied.
    - The quantizer skipped layers without listing them.
  fix: download the config and the weights from one revision, or export the checkpoint again
checkpoint-refused:
  meaning: The engine does not load this checkpoint's quantization method, or refuses or misreads one of its options.
  causes:
    - The method is another engine's, is deprecated, or needs a plugin, as bitsandbytes and GGUF do on vLLM.
    - GPTQ with activation ordering, or with asymmetric or unusual widths, on vLLM.
    - An export that declares its format in a file or under a method name that the engine does not accept.
  fix: use another export of the model, or another engine
memory-fit:
  meaning: >-
    The weights must fit the memory of the GPUs that share one copy of the model, with room left for the KV cache.
    It fails only where they cannot fit, and warns where they may not.
  causes:
    - The GPUs are too few or too small for this format.
    - The tensor-parallel size is smaller than the number of GPUs.
  fix: use more GPUs, a larger tensor-parallel size or a smaller format
tensor-parallel:
  meaning: >-
    The tensor-parallel size must divide the attention heads, suit the KV heads, and leave each GPU whole
    quantization groups or blocks.
  causes:
    - The number of GPUs is not a power of two.
    - The experts are so narrow that a GPU's share is not a whole number of 128-wide blocks.
  fix: choose a tensor-parallel size that suits the model, and use the other GPUs for pipeline or expert parallelism

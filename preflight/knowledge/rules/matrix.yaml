matrix-support:
  meaning: >-
    The support matrix has an answer for this engine version, GPU and format, and the answer suits the checkpoint.
    It is a prediction from the engine's source or documents; a run checks it against the engine's log.
  causes:
    - No row covers this GPU, format or version, because no evidence for it was found.
  fix: try it with `preflight run`, or add a row of your own with --knowledge
matrix-unsupported:
  meaning: The engine refuses this format, KV cache, attention backend or option on this GPU, so it is not started.
  causes:
    - The kernel exists for another architecture only. One for sm_100 does not run on sm_120.
    - A later release of the engine adds it.
  fix: choose a format, engine or version that `preflight matrix` lists; for a patched engine, waive this rule
matrix-undocumented:
  meaning: Upstream does not document this format or option for this GPU. It may work, or fail as the engine starts.
  causes:
    - TensorRT-LLM's hardware matrix has no mark for it, as with block FP8 or AWQ on sm_120.
    - It needs a plugin, or the engine's automatic choice is a kernel made for another GPU.
  fix: try it with `preflight run` before you rely on it, or choose a format that `preflight matrix` lists
matrix-weight-only:
  meaning: >-
    The checkpoint asks for quantized activations, but the engine is expected to unpack the weights and compute in
    16 bit. The memory is saved; the speed of the format is not reached.
  causes:
    - The GPU has no tensor cores for the format, as with FP4 before Blackwell or FP8 before sm_89.
    - The engine has no such kernel for this GPU.
    - A flag forces a weight-only kernel, such as Marlin.
  fix: choose a format that `preflight matrix` lists as native on this GPU
matrix-limit:
  meaning: The recipe asks for the PCIe IPC all-reduce where it does not apply, so the engine will use its usual one.
  causes:
    - The tensor-parallel size or the activations' type is not one that PCIe IPC supports.
    - CUDA graphs are turned off.
  fix: change that setting, or unset the variable
matrix-version:
  meaning: The pinned engine version lies outside the releases that the matrix was read from.
  causes:
    - The engine is newer than this release of Preflight. The newest rows are used, and may be out of date.
    - The engine is older than the matrix. Its cells are unknown.
  fix: update Preflight, or add rows for this version with --knowledge
flag-refused:
  meaning: The pinned engine version exits on a flag, or a flag's value, that the recipe passes.
  causes:
    - The flag was removed or renamed, and the recipe was written for an older release.
    - The value is another engine's spelling, such as fp8 for SGLang's fp8_e4m3.
    - The context-length flag is larger than the limit that the engine derives from the model's config.
  fix: use the flag's replacement, or drop it
flag-deprecated:
  meaning: The pinned engine version still takes this flag, but has announced its removal.
  fix: use the flag's replacement, or drop it
flag-missing:
  meaning: The model, a test or another setting of the recipe needs a flag that the recipe does not pass.
  causes:
    - The recipe tests tool calls and names no tool parser.
    - vLLM needs --enable-auto-tool-choice and --tool-call-parser together.
    - SGLang before 0.5.21 needs --disable-shared-experts-fusion for a 16-bit shared expert beside NVFP4 experts.
    - NCCL_P2P_DISABLE=1 leaves the engine's custom all-reduce on P2P.
  fix: add the flag to the engine's args
context-too-short:
  meaning: A test sends more tokens than the model or the engine's context-length flag allows, so it cannot pass.
  causes:
    - tests.long_context is larger than the flag, or than the model's own context.
    - llama.cpp divides its context among the slots of --parallel.
    - The load's input_tokens and output_tokens together are larger than the flag. Both have defaults.
  fix: raise the flag, or shorten the test

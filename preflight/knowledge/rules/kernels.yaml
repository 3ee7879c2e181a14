weight-only-fallback:
  meaning: >-
    Quantized layers compute in more bits than their checkpoint asks for, on a weight-only or an emulated kernel. The server
    answers as usual, but it does not use the tensor cores that the format was chosen for. It fails where the checkpoint
    quantizes activations and the GPU could run them. It warns for a draft model or a vision encoder, and where the format or
    the GPU is not known. A weight-only kernel is right for AWQ, GPTQ, gpt-oss and weight-only NVFP4.
  causes:
    - A flag or an environment variable selects Marlin or another weight-only backend.
    - The engine turned FlashInfer or DeepGEMM off, usually because the image has no nvcc and no prebuilt kernels.
    - This release of the engine has no native kernel for the format on this GPU.
    - The native kernel refuses the layer's shape at this tensor-parallel size, its activation function, or LoRA.
  fix: >-
    drop any flag that selects this kernel, and name a native backend so that the engine says why it refuses; or waive this
    rule with a reason

native-kernels:
  meaning: >-
    Every quantized part of the checkpoint needs evidence of the kernel that runs it: a line in the log (observed), or, for an
    engine that logs none, its effective configuration and the support matrix (inferred). A part without evidence, or on a
    kernel that the catalogue does not know, is not checked, and the verdict is incomplete.
  causes:
    - The log level is above INFO, or the log was cut.
    - The server was tested with --url and without its log.
    - The engine is newer than the kernel catalogue, or a fork.
  fix: give the engine's whole start log, written at the level INFO

kernels-logged:
  meaning: >-
    A log is accepted only if it shows the kernels that the engine chose and that the engine finished starting. This rule
    does not apply to a log that shows a crash.
  causes:
    - The log is empty, or ends while the engine is still starting.
    - Only one of standard output and standard error was saved.
    - The log level is above INFO.
  fix: save both output streams from the engine's first line on (2>&1), at the level INFO

expected-kernel:
  meaning: >-
    The recipe pins the kernels of a component under expect.kernels, by Preflight's name or the engine's. Every kernel of that
    component must be among them. A component that the log does not show is not checked.
  causes:
    - Another release of the engine, or another flag, changed the choice.
    - The component or the kernel is misspelt in the recipe.
  fix: select the expected kernel in the engine's args, or change the pin; `preflight logs` lists the names

gpu-offload:
  meaning: >-
    The recipe asks for a GPU, so the model must be on it. llama.cpp carries on with the CPU when it finds no usable GPU, and
    leaves layers there when memory is short. Layers that the recipe's own arguments keep on the CPU are no failure.
  causes:
    - The engine was built without CUDA, or its CUDA backend did not load.
    - The container was started without the GPU.
    - An argument such as --n-gpu-layers 0 or --device none keeps the model on the CPU.
  fix: "use a CUDA build of the engine and check that it sees the GPU; for a run on the CPU, write `gpus: none`"

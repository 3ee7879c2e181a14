# What an engine's log can show, except for the choice of kernels.

engine-crash:
  meaning: The engine stopped with an error that no more specific rule covers. The finding quotes the first real exception.
  causes: [A fault in the engine, A model that it supports only in part, A process that was killed from outside]
  fix: Read the log above the quoted line, and search the engine's issue tracker for the message.

no-gpu:
  meaning: No NVIDIA GPU could be found or used.
  causes:
    - The driver is not installed, or its kernel module is not loaded
    - The container was started without GPUs, or the NVIDIA Container Toolkit is missing
    - CUDA_VISIBLE_DEVICES hides the GPUs
    - The engine is a build for the CPU
  fix: Make `nvidia-smi` list the GPUs where the engine runs, and use a CUDA build of the engine.

driver-too-old:
  meaning: The NVIDIA driver is older than the GPU, or the engine's CUDA version, needs.
  causes: [The engine's wheel or image was built with a newer CUDA version than the driver supports]
  fix: Update the driver, or use a build of the engine for the CUDA version that `nvidia-smi` shows.

driver-library-mismatch:
  meaning: The driver's libraries in use do not belong to the loaded kernel module.
  causes:
    - The driver was updated, and the machine has not been restarted since
    - An image's forward-compatibility libcuda, or the toolkit's stub, hides the driver's own
  fix: Restart the machine after a driver update, and keep other copies of libcuda off the library path.

cuda-toolkit-too-old:
  meaning: The CUDA toolkit that compiles kernels on this machine is too old for the GPU.
  causes:
    - An old nvcc is first on PATH or in CUDA_HOME
    - FlashInfer then finds no architecture to compile for, and blames the GPU ("requires GPUs with sm75 or higher")
  fix: Install CUDA 12.9 or newer, in the major version that PyTorch was built with, and set CUDA_HOME to it.

torch-arch-unsupported:
  meaning: PyTorch was built without code for this GPU, so its first kernel will fail.
  causes: [A build of PyTorch for CUDA 12.6 or older, A package that pins an old PyTorch]
  fix: Install a release of the engine whose PyTorch was built for CUDA 12.8 or newer.

no-kernel-image:
  meaning: A compiled library has neither machine code nor usable PTX for this GPU.
  causes: [A wheel or image built for other architectures, One kernel built for fewer architectures than its library]
  fix: Use a build for this architecture. The traceback above the quoted line names the library.

ptx-toolchain:
  meaning: A library holds only PTX for this GPU, from a newer CUDA version than the driver can compile.
  causes: [vLLM's bundled FlashAttention 2 on a driver that is older than the wheel's CUDA version]
  fix: Update the driver to the wheel's CUDA version, or choose a backend that has machine code for this GPU.

jit-compile-failed:
  meaning: The engine compiles kernels as it starts, and a compilation failed.
  causes: [No CUDA toolkit or no C compiler, A compiler that does not know the GPU, Missing headers]
  fix: >-
    Install a CUDA toolkit that knows the GPU, with ninja and gcc, and set CUDA_HOME; or install the engine's
    precompiled kernels. The compiler's own error is near the quoted line.

missing-library:
  meaning: A shared library or Python package that the engine needs is missing, or has the wrong version.
  causes: [Wheels for CUDA 12 and CUDA 13 in one environment, Kernels built for another PyTorch]
  fix: Install the engine into a fresh environment or use its image, so that all of its parts match.

unsupported-on-arch:
  meaning: A kernel or backend refuses this GPU, or this GPU together with the model's format.
  causes: [A backend for Hopper or SM100 was asked for or chosen, The engine's release predates its support for the GPU]
  fix: Choose another backend or a newer release; `preflight matrix` lists what runs on this architecture.

unsupported-model:
  meaning: The engine, or its Transformers, cannot load this model's architecture, quantization or tensors.
  causes: [The model is newer than the engine, A checkpoint whose tensors are named or shaped for another engine]
  fix: Use a newer release of the engine, or the one that the model card names.

model-not-loaded:
  meaning: The engine could not read the model's files.
  causes: [A wrong path or id, A gated model without a token, A download that broke off]
  fix: Check the model with `preflight checkpoint`, and that the engine sees the same path.

bad-argument:
  meaning: The engine rejected its options.
  causes: [A flag that this release has removed, Options that exclude each other, A value that does not suit the model]
  fix: Correct the option in the quoted line; `preflight plan` lists the flags that a release has removed.

port-in-use:
  meaning: The engine could not listen on a port.
  causes: [An earlier engine is still running]
  fix: Stop the process that holds the port (see `ss -ltnp`), or choose another port.

out-of-memory:
  meaning: An allocation failed, on the GPU unless the finding says otherwise. It warns if the engine carried on.
  causes: [The model is too large for the GPUs, Too little is left for activations and CUDA graphs, Another process]
  fix: Free the GPU, lower the engine's share of memory or its batch size, or spread the model over more GPUs.

kv-cache-too-small:
  meaning: What the weights leave of the GPU's memory does not hold the KV cache that the engine needs.
  causes: [A long context, A low share of GPU memory, A model that nearly fills the GPUs]
  fix: Shorten the context, raise the engine's share of GPU memory, use an FP8 KV cache, or add GPUs.

shared-memory-limit:
  meaning: A kernel needs more shared memory than the GPU gives one block. SM120 gives 99 KiB, and Hopper 227 KiB.
  causes: [Tile sizes that were chosen for data-centre GPUs]
  fix: Choose another backend, add a tuning file for this GPU, or use a newer release of the engine.

illegal-memory-access:
  meaning: A kernel touched memory that is not its own. The process cannot use the GPU after that.
  causes: ["A fault in a kernel, often with speculative decoding or CUDA graphs", Rarely faulty hardware]
  fix: >-
    Run again with CUDA_LAUNCH_BLOCKING=1 and without CUDA graphs to find the kernel, then choose another backend
    for it. Look for Xid lines in the kernel's log.

illegal-instruction:
  meaning: The GPU or the processor met an instruction that it does not have.
  causes: [A kernel for another GPU architecture, A program that was built for a newer processor]
  fix: Use a build for this hardware, or choose another backend.

kernel-assertion:
  meaning: A check failed inside a kernel or its library, ggml included. Such messages seldom name the real limit.
  causes: [A library that has no path for this architecture, A shape or type that the kernel does not take]
  fix: Choose another backend for the layer in the traceback, or use a newer release of the engine.

cuda-error:
  meaning: A CUDA call failed in a way that no more specific rule covers.
  causes: [A fault in a kernel, Too little free memory for a library's workspace, Faulty hardware]
  fix: Run again with CUDA_LAUNCH_BLOCKING=1 to find the call, and look for Xid lines in the kernel's log.

nccl-error:
  meaning: The communication between the GPUs failed.
  causes: [ACS or an IOMMU that breaks peer-to-peer traffic, Too small a /dev/shm, Another rank that died or hung]
  fix: >-
    Run again with NCCL_DEBUG=INFO. To rule out P2P, set NCCL_P2P_DISABLE=1 and turn off the engine's own all-reduce, which
    ignores that variable: --disable-custom-all-reduce for vLLM and SGLang, `allreduce_strategy: NCCL` for TensorRT-LLM.
    If that helps, check the ACS and IOMMU settings.

kernel-tactics-failed:
  meaning: An autotuner could not use some of a kernel's variants. The engine runs, perhaps below its best speed.
  causes: [Variants that need more shared memory than the GPU has, Too little free memory while tuning]
  fix: Compare the speed with another backend's. If it meets your needs, waive this rule.

all-reduce-fallback:
  meaning: A fast all-reduce is not in use, so tensor parallelism runs over a slower path.
  causes: [No peer-to-peer access between the GPUs, A condition of the PCIe IPC all-reduce that is not met]
  fix: Check `nvidia-smi topo -p2p r` and the ACS and IOMMU settings. If the GPUs have no peer-to-peer access, waive this rule.

all-reduce-over-pcie:
  meaning: The engines' custom all-reduce is always off on more than two PCIe GPUs. This is expected.
  fix: Nothing is needed. The PCIe IPC all-reduce may be faster than NCCL on 4 or 8 GPUs.

cuda-graphs-off:
  meaning: The engine decodes without CUDA graphs, which is slower. It is only noted where an option asked for that.
  causes: [An attention backend that cannot be captured, --enforce-eager]
  fix: Choose a backend that supports CUDA graphs; the quoted line names the obstacle.

kernels-disabled:
  meaning: A whole library of kernels is off, so the engine chooses among slower ones.
  causes: [No nvcc or one that is too old, No precompiled kernels]
  fix: Install a current CUDA toolkit with ninja, or the precompiled kernels that the quoted line names.

slower-kernel:
  meaning: >-
    The engine passed over its preferred kernel for one of the same precision. It is only noted, unless
    that replaces a MoE backend that TensorRT-LLM was set to use.
  causes: [An option or a layer's shape that the preferred kernel does not take]
  fix: Remove the obstacle that the quoted line names. If the speed meets your needs, waive this rule.

untuned-kernel:
  meaning: A kernel runs with its default tile sizes, because it was not tuned for this GPU and shape. It is only noted.
  fix: Run the engine's tuning script for the kernel if the speed falls short.

kv-cache-unscaled:
  meaning: The KV cache is FP8, and the checkpoint has no scales for it, which can cost a little accuracy. It is only noted.
  fix: Use a checkpoint with calibrated KV scales, or a 16-bit KV cache.

fused-scales-differ:
  meaning: >-
    The engine fuses layers that the checkpoint quantized with different scales, and keeps one scale for all of them.
    That can corrupt tokens, in some languages more than in others. Experts that differ only in their activation scales are only noted.
  causes: ["An NVFP4 or FP8 export that quantized q_proj, k_proj and v_proj, or gate_proj and up_proj, one by one"]
  fix: >-
    Use an export of the model in which fused layers share their scale. To keep this one, compare its answers with the
    unquantized model's in the customer's languages, then waive this rule.

weights-not-loaded:
  meaning: Some parameters of the model keep their initial values, because the engine found none for them in the checkpoint.
  causes: [A checkpoint whose tensors are named for another engine or release, A part such as a vision encoder that was left out]
  fix: Use the release that the model card names, or another export. If the quoted parameters are never used, waive this rule.

accuracy-warning:
  meaning: The engine says that its answers may be less accurate or wrong. A few short questions may not show that.
  causes: [A lossy option or backend, A context that is longer than the model's own, A fault in the checkpoint]
  fix: Remove the cause that the quoted line names. If the answers meet your needs on questions of your own, waive this rule.

warmup-failed:
  meaning: A trial run at the engine's start failed. Requests that take the same path may fail, or be slow at first.
  causes: [Too little free GPU memory, A kernel that does not run on this GPU, A broken chat template or processor]
  fix: Read the error at or below the quoted line. If it is about memory, lower the engine's share of the GPU's memory.

setting-ignored:
  meaning: A variable or option is set that has no effect in this release of the engine. It is only noted.
  causes: [A misspelling, A variable that the release has removed]
  fix: Correct or remove the variable.

unrecognized-warning:
  meaning: The log has warnings or caught errors that no signature knows. They are listed and not judged.
  fix: Read them. To judge or hide one in future, add a signature for it with --knowledge.

# Each toolkit with the Linux driver branch that it was released with, and the newest PTX version that it writes.
# A driver compiles the PTX of its own toolkit and of older ones. A toolkit's first release of a major version gives the
# floor for all of that major version: later minor versions run on it, as long as no PTX has to be compiled.
#
# Sources: https://docs.nvidia.com/cuda/cuda-toolkit-release-notes/index.html (13.2 to 13.5 as others quote it) and
# https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
#
# `compat_on`: the host branches that the toolkit's cuda-compat works on, from the note .note.cuda.fwd_compatibility in its
# libcuda: 575.57.08 and 590.44.01 from the test data of NVIDIA/nvidia-container-toolkit@d34b304, 595.45.04 from conda-forge.
toolkits:
  - {cuda: "11.0", branch: 450, ptx: "7.0"}
  - {cuda: "11.8", branch: 520, ptx: "7.8"}
  - {cuda: "12.0", branch: 525, ptx: "8.0"}
  - {cuda: "12.1", branch: 530, ptx: "8.1"}
  - {cuda: "12.2", branch: 535, ptx: "8.2"}
  - {cuda: "12.3", branch: 545, ptx: "8.3"}
  - {cuda: "12.4", branch: 550, ptx: "8.4"}
  - {cuda: "12.5", branch: 555, ptx: "8.5"}
  - {cuda: "12.6", branch: 560, ptx: "8.5"}
  - {cuda: "12.8", branch: 570, ptx: "8.7"}
  - {cuda: "12.9", branch: 575, ptx: "8.8", compat_on: [535, 550, 560, 565, 570, 575]}
  - {cuda: "13.0", branch: 580, ptx: "9.0"}
  - {cuda: "13.1", branch: 590, ptx: "9.1", compat_on: [535, 550, 570, 575, 580, 590]}
  - {cuda: "13.2", branch: 595, ptx: "9.2", compat_on: [535, 570, 580, 590, 595]}
  - {cuda: "13.3", branch: 610, ptx: "9.3"}
  - {cuda: "13.4", branch: 615, ptx: "9.4"}
  - {cuda: "13.5", branch: 620, ptx: "9.5"}

# What a GPU needs whatever runs on it. An entry covers its capability's whole major version.
# Sources: https://docs.nvidia.com/datacenter/tesla/drivers/cuda-toolkit-driver-and-architecture-matrix.html,
# https://developer.nvidia.com/blog/nvidia-transitions-fully-towards-open-source-gpu-kernel-modules/ and NVIDIA's MIG
# guide, as quoted in October 2026. For sm_121, flashinfer/compilation_context.py of FlashInfer 0.7.8.
families:
  9: {cuda: "11.8"}
  10: {cuda: "12.8", open_modules: true}
  11: {cuda: "12.8", open_modules: true, own_driver: true}  # Jetson's drivers come with JetPack
  12: {cuda: "12.8", open_modules: true, mig_driver: "575.51.03", later: {sm_121: "12.9"}}

# The architectures that have GeForce or Titan GPUs, on which cuda-compat does not work, with the memory of the largest:
# Titan RTX, RTX 3090, RTX 4090 and RTX 5090. The notes above list NVML's other brands, and neither of these two.
geforce_gib: {sm_75: 24, sm_86: 24, sm_89: 24, sm_120: 32}

bulletins:
  - source: NVIDIA's security bulletin of 30 September 2026
    fixed: ["580.178.04", "595.91.07"]

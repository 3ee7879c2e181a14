# TensorRT-LLM's files, as its setup.py names them; no build of it was read. knowledge/software.py explains the keys.
package:
  name: tensorrt_llm
  libraries: [tensorrt_llm/libs/*.so, torch/lib/libtorch_cuda.so, nvidia/nccl/lib/libnccl.so.2]
  bundled_deepgemm: tensorrt_llm/deep_gemm

roles:
  - {match: ['libtensorrt_llm\.so'], kind: core}

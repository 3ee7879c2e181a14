# The libraries that belong to no one engine. knowledge/software.py explains the keys.
# PyTorch's was read off the wheel of 2.14.0.
roles:
  - {match: ['libtorch_cuda\.so'], kind: core, rule: torch-arch-unsupported}
  - {match: ['libnccl_(ep|m2n)\.so.*'], on: [9, 10], kind: vendor}
  - {match: ['libnccl_(ep|m2n)\.so.*'], kind: unused, why: these extensions of NCCL are for data-centre GPUs}
  - match: ['lib(cublas|cudnn|cufft|cufile|curand|cusolver|cusparse|cutensor|cupti|nccl|npp|nvinfer|nvjpeg|nvshmem|nvperf|nvcomp)[^/]*']
    kind: vendor

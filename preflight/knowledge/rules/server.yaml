all-reduce-test:
  meaning: >-
    Before an engine starts on several GPUs, its own PyTorch and NCCL sum known values across them, within
    `tests.all_reduce_timeout_s`. A hang or a wrong sum fails. `nvidia-smi` can claim P2P where this hangs, and NCCL
    often leaves P2P unused, so it is also tried with P2P forced, unless the recipe keeps the whole engine off P2P.
  causes:
    - ACS or a translating IOMMU sends peer-to-peer traffic through the CPU, where it is dropped.
    - A riser, cable or switch is faulty.
    - The container has too little shared memory, or this PyTorch has no code for the GPUs.
  fix: run NVIDIA's nccl-tests on these GPUs with NCCL_DEBUG=INFO, and look for an Xid in `dmesg`
replicas:
  meaning: With --all-gpus, each group of GPUs ran a replica of the engine, and all were under load at once.
  fix: read the findings of each replica
replica-speed:
  meaning: >-
    With --all-gpus, each replica's output rate at the highest concurrency is compared with the median of those on the
    same GPU model. Below 92% warns, and below 85% fails.
  causes:
    - A GPU has a lower power limit, runs hot, or has a narrower link.
    - Another process uses the GPU, or the replicas together are short of CPU cores.
  fix: read this GPU's other findings; if there are none, swap it with a neighbour and see whether the fault moves

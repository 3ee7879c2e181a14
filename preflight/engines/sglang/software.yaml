# SGLang's files, read off the wheel of sglang-kernel 0.4.10. knowledge/software.py explains the keys.
package:
  name: sglang
  libraries: [sgl_kernel/*.so, sgl_kernel/sm*/*.so, torch/lib/libtorch_cuda.so, nvidia/nccl/lib/libnccl.so.2]
  commit_variable: SGLANG_BUILD_COMMIT

roles:
  - {match: ['flash_ops\..*so'], on: [8, 9], kind: extra}
  - {match: ['flash_ops\..*so'], kind: unused, why: FlashAttention 3 is for Ampere to Hopper}
  - {match: ['flashmla_ops\..*so'], on: [9, 10], kind: extra}
  - {match: ['flashmla_ops\..*so'], kind: unused, why: FlashMLA is for Hopper and SM100}
  - {match: ['sm90/common_ops\..*so'], on: [9], kind: core}
  - {match: ['sm90/common_ops\..*so'], kind: unused, why: SGLang loads this copy on Hopper alone}
  - {match: ['sm100/common_ops\..*so'], on: [9], kind: unused, why: SGLang loads its sm90 copy on Hopper}
  - {match: ['common_ops\..*so'], kind: core}

# The largest GPU of each architecture, for `plan` when the recipe gives no gpus.memory_gib.
# A vendor's "GB" is taken as GiB, which errs on the large side. `shared`: the host uses the same memory.
sm_80:
  name: A100
  memory_gib: 80
  source: &mig https://docs.nvidia.com/datacenter/tesla/mig-user-guide/610/supported-gpus.html
sm_86:
  name: RTX A6000
  memory_gib: 48
  source: &skus https://github.com/huggingface/huggingface.js/blob/013c6b9c84dce0e6cb5ba46fe6af0f3491e8aa38/packages/tasks/src/hardware-nvidia.ts
sm_89: {name: L40S, memory_gib: 48, source: *skus}
sm_90: {name: H200, memory_gib: 141, source: *mig}
sm_100: {name: GB200, memory_gib: 186, source: *mig}
sm_103: {name: B300, memory_gib: 288, source: *skus}
sm_110: {name: Jetson T5000, memory_gib: 128, shared: true, source: "https://huggingface.co/hardware/jetson-t5000"}
sm_120: {name: RTX PRO 6000 Blackwell, memory_gib: 96, source: *mig}
sm_121: {name: GB10, memory_gib: 128, shared: true, source: *skus}

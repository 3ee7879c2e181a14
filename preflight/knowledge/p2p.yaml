# What uses peer-to-peer (P2P) traffic in each engine, whatever NCCL_P2P_DISABLE says.
vllm:
  source: vLLM 0.35.0 and 0.36.0, vllm/distributed/device_communicators/cuda_communicator.py and custom_all_reduce.py
  advice: add --disable-custom-all-reduce to `args`
  off_flag: --disable-custom-all-reduce
  most_pcie_gpus: 2
  variables: [VLLM_ALLREDUCE_USE_FLASHINFER_PCIE_IPC]
sglang:
  source: SGLang 1.0.1, sglang/srt/distributed/parallel_state.py and device_communicators/custom_all_reduce_utils.py
  advice: add --disable-custom-all-reduce to `args`
  off_flag: --disable-custom-all-reduce
  most_pcie_gpus: 2
  subgroup_flags: [--enable-dp-attention, --attn-dp-size, --attention-data-parallel-size, --dcp-size,
    --decode-context-parallel-size, --attn-cp-size, --attention-context-parallel-size, --moe-dp-size, --moe-data-parallel-size]
  variables: [SGLANG_ENABLE_PCIE_IPC_ALLREDUCE]
trtllm:
  source: cpp/tensorrt_llm/thop/allreduceOp.cpp
  advice: "put `allreduce_strategy: NCCL` in the file of --extra_llm_api_options, which Preflight does not read"

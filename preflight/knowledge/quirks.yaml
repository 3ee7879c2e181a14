# Options of a checkpoint that an engine refuses or misreads, though it supports the format.
# `certain`: the engine raises an error. For a release older than those that were read, it only warns.
# `fixed`: the releases after these do not have the problem. Otherwise a newer release counts as the newest that was read.
gptq-act-order:
  engine: vllm
  versions: &vllm {oldest: "0.30", newest: "0.36"}
  certain: true
  problem: refuses GPTQ with desc_act unless group_size is -1
  source: vllm/model_executor/layers/quantization/utils/gptq_utils.py
gptq-unusual-bits:
  engine: vllm
  versions: *vllm
  problem: has GPTQ linear layers only for symmetric 4-bit and 8-bit weights
  source: vllm/model_executor/layers/quantization/auto_gptq.py, TYPE_MAP
awq-unusual-bits:
  engine: vllm
  versions: *vllm
  problem: has AWQ layers only for 4-bit weights
  source: vllm/model_executor/layers/quantization/auto_awq.py, TYPE_MAP
auto-round-nvfp4:
  engine: vllm
  versions: *vllm
  certain: true
  problem: refuses AutoRound's data type nv_fp
  source: vllm/model_executor/layers/quantization/inc/inc.py, SUPPORTED_DTYPES
modelopt-sidecar-only:
  engine: vllm
  versions: *vllm
  certain: true
  problem: refuses W4A16_NVFP4 and MXFP8 where only hf_quant_config.json declares them
  source: vllm/transformers_utils/model_arch_config_convertor.py, _normalize_quantization_config
modelopt-mixed-sidecar-only:
  engine: vllm
  versions: {oldest: "0.30", newest: "0.32"}
  fixed: true
  problem: does not know MIXED_PRECISION where only hf_quant_config.json declares it
  source: vllm/transformers_utils/model_arch_config_convertor.py, _normalize_quantization_config
modelopt-mixed-without-nvfp4:
  engine: sglang
  versions: {oldest: "0.5.19", newest: "1.0"}
  problem: takes MIXED_PRECISION without an NVFP4 layer for w4afp8, which this checkpoint is not
  source: sglang/srt/configs/model_config.py, _parse_modelopt_quant_config

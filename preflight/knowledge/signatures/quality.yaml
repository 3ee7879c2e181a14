# What vLLM and SGLang say of the answers' quality and of a failed warm-up, often in the same words. docs/logs.md
# explains the keys. The patterns start with ^, so that a line which only quotes these words does not count.

# Layers that the engine fuses, and that the checkpoint quantized apart
- rule: fused-scales-differ
  message: the experts' gate and up projections have different global scales, and the engine uses the gate's for both
  lines:
    - contains: [w1_weight_scale_2 must match, w1_weight_global_scale must match]
      pattern: ^w1_weight_
      source: vllm/model_executor/layers/quantization/modelopt.py, and the same in SGLang
      versions: '>=0.11.0'
    - contains: w1_weight_scale_2 does not match
      pattern: ^w1_weight_
      source: a fork with b12x, in the logs of github.com/local-inference-lab/rtx6kpro
    - contains: Gate and up global scales differ
      pattern: ^Gate and up
      source: sglang/srt/layers/quantization/minimax_m3_nvfp4.py
      versions: '>=0.5.23'

- rule: fused-scales-differ
  message: layers that the engine fuses, such as q_proj, k_proj and v_proj, have different scales, and it uses one for all
  lines:
    - contains: [different for parallel layers, differs across parallel layers]
      pattern: ^In (?:\w+) linear, the
      source: vllm/model_executor/layers/quantization/modelopt.py
      versions: '>=0.30.0'
    - contains: differs across fused parallel layers
      pattern: ^In (?:\w+) linear,
      source: sglang/srt/layers/quantization/modelopt_quant.py
      versions: '>=0.5.19'
    # Usual for experts with static scales, and the engines do not claim a loss.
    - contains: [Found input_scales that are not equal, the activation global scale for inputs are different]
      pattern: ^(?:Found input_scales|In NVFP4)
      severity: info
      message: the experts have different activation scales, and the engine uses the largest for all
      source: vllm/model_executor/layers/fused_moe/oracle/
      versions: '>=0.30.0'

- rule: weights-not-loaded
  message: the checkpoint has no values for some of the model's parameters
  lines:
    - contains: [Some weights are not initialized from checkpoint, Some weights were not initialized from checkpoint,
        expected parameters were not loaded, The following parameters were not loaded, parameters not loaded from the checkpoint]
      # Not if it lacks only the scales of the KV cache, which have a default.
      pattern: (?:^(?:Some weights|The following|[\w ]{1,40}:\ \d+\ )(?!.{0,60}?[\[{](?:'[\w.]+\.[kv]_scale'(?:,\ )?)+(?:[\]}]|'?[\w.]*$)))
      source: sglang/srt/models/
      versions: '>=1.0.1'
    - contains: [Following weights were not loaded from checkpoint, load_weights matched no checkpoint tensors]
      pattern: ^(?:Following|\w+\.load_weights)
      source: vllm/model_executor/model_loader/reload/inplace.py, vllm/model_executor/models/radio.py
      versions: '>=0.34.0'
    - contains: not mapped to any param; dropped
      pattern: ^NVFP4 scale tensor
      message: the engine dropped some of the checkpoint's scales
      source: sglang/srt/models/inkling.py
      versions: '>=0.5.19'

# The checkpoint
- rule: accuracy-warning
  lines:
    - contains: NVFP4 Marlin assumes
      pattern: ^NVFP4 Marlin assumes
      message: the checkpoint has negative scales, which Marlin cannot represent
      fix: Choose another backend than Marlin, or another export of the model.
      source: vllm/model_executor/layers/quantization/utils/marlin_utils_fp4.py, and the same in SGLang
      versions: '>=0.11.0'
    - contains: has a null scaling factor
      pattern: ^The model's RoPE
      message: &rope config.json lacks a value of the RoPE scaling, so the engine assumes one
      fix: &mend-rope Give the value that the model's card names in config.json, and test a long context.
      source: vllm/config/model.py
      versions: '>=0.19.0'
    - contains: [rope_scaling missing, rope_scaling (type=]
      pattern: ^rope_scaling .{0,60}missing
      message: *rope
      fix: *mend-rope
      source: sglang/srt/configs/model_config.py, sglang/srt/layers/rotary_embedding/factory.py
      versions: '>=0.5.11'
    - contains: Defaulting to KV cache scaling factors
      pattern: ^Defaulting to
      message: the file with the KV cache's scales could not be read, so they are all 1.0
      fix: Correct --quantization-param-path; the error is above the quoted line.
      source: sglang/srt/model_loader/weight_utils.py
      versions: '>=0.5.11'
    - contains: DeepGemm is enabled but the scale_fmt
      pattern: ^DeepGemm is
      message: DeepGEMM needs scales that are powers of two on this GPU, and the checkpoint has others
      fix: Set SGLANG_ENABLE_JIT_DEEPGEMM=0.
      source: sglang/srt/configs/model_config.py
      versions: ==0.5.11
    - contains: [The weights are requantized to E8M0 scales, scales are not all powers of two]
      pattern: ^(?:DeepGemm is|GLM-)
      message: the backend that was asked for requantizes the FP8 weights, which changes them
      fix: Remove --linear-backend or --moe-backend, so that the engine chooses one.
      source: vllm/config/vllm.py, vllm/models/glm5next/nvidia/mega_moe.py
      versions: '>=0.35.0'

# The options
- rule: accuracy-warning
  lines:
    - contains: VLLM_ALLOW_LONG_MAX_MODEL_LEN must be used with extreme caution
      pattern: (^User-specified max_model_len (?!.*To allow overriding))
      message: &too-long the context is set longer than the model's own, so long requests can get wrong answers or crash the engine
      fix: &shorter Shorten the context, or set the RoPE scaling that the model's card names.
      source: vllm/config/model.py
      versions: '>=0.11.0'
    - contains: is greater than the derived context_length
      pattern: '(^Warning: User-specified)'
      message: *too-long
      fix: *shorter
      source: sglang/srt/configs/model_config.py
      versions: '>=0.5.11'
    - contains: is greater than the derived context_length
      pattern: "(^Warning: Target model's)"
      severity: info  # the main model checks every drafted token
      message: the context is longer than the draft model's own, so fewer of its tokens may be accepted in long requests
      fix: Compare the speed of long requests with and without the draft model.
      source: sglang/srt/configs/model_config.py
      versions: '>=0.5.11'
    - contains: This model does not officially support
      pattern: ^This model .{0,200}produce incorrect outputs
      message: an option overrides the chunked prefill or the prefix caching that this model needs
      fix: Remove the option that the quoted line names.
      source: vllm/engine/arg_utils.py
      versions: '>=0.14.0'
    - contains: --kv-sharing-fast-prefill requires changes
      pattern: ^--kv-sharing
      message: --kv-sharing-fast-prefill gives right answers only with models that were adapted to it
      fix: Remove the option, unless the model's card names it.
      source: vllm/config/vllm.py
      versions: '>=0.11.0'
    - contains: KV Cache might lead to a
      pattern: ^\S+ (?:\S+ )?KV Cache might
      message: the KV cache has 4 bits, which can cost accuracy
      fix: Use an FP8 or 16-bit KV cache. If the answers meet your needs, waive this rule.
      source: sglang/srt/mem_cache/kv_cache_dtype.py
      versions: '>=0.5.11'
    - contains: MoE runner quantizes the activations of W4A16
      pattern: ^The \S+ MoE runner
      message: the MoE runner quantizes activations to 4 bits, although the checkpoint was made for 16
      fix: Use --moe-runner-backend marlin. If the answers meet your needs, waive this rule.
      source: sglang/srt/layers/quantization/modelopt_quant.py
      versions: '>=1.0.1'
    - contains: Bidirectional attention for image tokens requires
      pattern: ^Bidirectional
      message: this attention backend reads images less well than the model was trained to
      fix: Use --attention-backend triton. If the server takes only text, waive this rule.
      source: sglang/srt/models/gemma4_mm.py
      versions: '>=0.5.11'
    - contains: Using LongRoPE scaling factors
      pattern: ^Using LongRoPE
      severity: info  # every default start of such a model prints it
      message: the model's scaling for long contexts is on, which makes short ones a little worse
      fix: If no request is long, lower --max-model-len to the length in the quoted line.
      source: vllm/model_executor/layers/rotary_embedding/phi3_long_rope_scaled_rope.py
      versions: '>=0.14.0'
    - contains: is not natively supported by
      pattern: ^Language .{0,200} results may be less accurate
      severity: info  # a client's choice
      message: a request named a language that the model was not trained for
      fix: Nothing is needed on the server.
      source: vllm/model_executor/models/interfaces.py
      versions: '>=0.30.0'

# While it serves
- rule: accuracy-warning
  message: the model computed values that are not numbers (NaN), so some answers were wrong
  fix: Use bfloat16 in place of float16, or choose another backend for attention or the quantized layers.
  lines:
    - contains: values were sanitized before sampling
      pattern: ^NaN detected in
      source: sglang/srt/utils/async_probe.py
      versions: '>=0.5.19'
    - contains: Detected errors during sampling! NaN
      pattern: ^Detected errors
      source: sglang/srt/layers/sampler.py
      versions: ==0.5.11

- rule: warmup-failed
  lines:
    - contains: Chat template warmup failed
      pattern: ^Chat template
      message: the engine could not render a trial chat message, so chat requests may fail too
      fix: Read the traceback below the quoted line, and check the tokenizer and the chat template.
      source: vllm/renderers/base.py
      versions: '>=0.14.0'
    - contains: ulti-modal warmup failed
      pattern: (?:^(?:Readonly m|M)ulti-modal)
      message: the engine could not prepare a trial image or sound, so requests with one may fail too
      fix: Send such a request, and read its error. If the server takes only text, waive this rule.
      source: vllm/renderers/base.py, which puts the line together in later releases
      versions: '>=0.19.0'
    - contains: [GDN prefill kernel warmup, SSD kernel warmup failed]
      pattern: (?:^(?:GDN|Mamba2) .{0,60}failed for layer)
      message: a kernel failed in its warm-up, so the first request tunes it and may run out of memory
      source: vllm/model_executor/layers/mamba/
      versions: '>=0.30.0'
    - contains: Skipping watermark sampler warmup  # logged with the exception
      pattern: ^Skipping
      message: &failed a warm-up failed, so the first requests that need that part may be slow or fail
      source: vllm/model_executor/warmup/watermark_sample_warmup.py
      versions: '>=0.30.0'
    - contains: [Could not find custom warmup, Skipping the FlashInfer GDN context-parallel prefill prewarm]
      pattern: ^(?:Could not|Skipping)
      message: *failed
      source: sglang/srt/entrypoints/warmup.py, sglang/srt/layers/attention/linear/kernels/gdn_flashinfer.py
      versions: '>=1.0.1'

- means: handled  # older releases log these as errors
  contains: [Chat template warmup failed, warmup failed (non-fatal)]
  source: vllm/entrypoints/openai/
  versions: ==0.14.0

# Any other wording, of any engine or release. The words count only in the logger's own text: outside quotation marks,
# and not behind a label such as "prompt:", where a client's or the model's text follows.
- only_warnings: true
  vague: true
  source: the warnings of vLLM 0.11 to 0.36 and SGLang 0.5.11 to 1.0.1
  lines:
    - rule: cuda-graphs-off
      cuda_graphs: false
      asked_by: [--enforce-eager, --disable-cuda-graph]
      message: CUDA graphs are off, so decoding is slower
      contains: [Disabling CUDA graph, Disabling CUDA Graph, Disabling cuda graph, Disabling cudagraph, Disable CUDA graph, Disable cuda graph]
      pattern: (?i)^(?:[^'"]{0,300}\.\ )?disabl\w+\ cuda\ ?graphs?\b(?![^.]{0,60}(?:prefill|piecewise|draft|encoder|vision|padding))
    - rule: warmup-failed
      message: *failed
      contains: [armup, arm-up, arm up, arm Up, arming up]
      pattern: >-
        (?xi) ^(?![\w.]*(?:Error|Exception):|.{0,600}retrying)
        (?:(?!\b(?:prompt|request|response|content|text|message|output|tool|pars\w+|argument|json|grammar|schema)s?\b[^.]{0,60}[:=])
        (?:[^'"]|(?<=\w)'|(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")){0,600}?
        (?:(?<!post-)warm(?:ing)?[-\ ]?up\b[^.'"]{0,40}\bfailed|(?:failed|unable|could\ not)\ (?:(?:to|during|in|while)\ (?:\w+\ ){0,3})?warm)
    - rule: accuracy-warning
      message: the engine warns that its answers may be less accurate
      contains: [ccura, ACCURA, uality, QUALITY, orrectness, incorrect, precision loss, precision issue, loss of precision, lossy, corrupt,
        garbage, garbled, be wrong, wrong output, wrong result, outputs may, model outputs, suboptimal results]
      pattern: >-
        (?xi) ^(?![\w.]*(?:Error|Exception):)
        (?!.{0,600}(?:\bto\ (?:avoid|prevent|preserve)\b|auto-disabled|disabl.{0,200}\b(?:because|due\ to)\b|;\ (?:overriding|falling\ back)
        |\b(?:no|not|without|never)\ (?:(?:affect|impact|reduc|degrad|loss|any|of|on|in|the|model)\w*\ ){0,4}(?:accuracy|quality)\b))
        (?:(?!\b(?:prompt|request|response|content|text|message|output|tool|pars\w+|argument|json|grammar|schema)s?\b[^.]{0,60}[:=])
        (?:[^'"]|(?<=\w)'|(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")){0,600}?
        \b(?:(?:accuracy|quality|correctness)\ (?:may|might|can|could|will|is)\ (?:\w+\ ){0,2}(?:affected|impacted|degrade|reduced|lower|drop|suffer|worse)
        |(?:accuracy|quality|precision|correctness)\ (?:drop|loss|degradation|regression|issue|is\ not\ (?:validated|guaranteed))
        |(?:reduc|degrad|affect|impact|hurt|harm|lower|loss|los[ei]|drop|poor)\w*\ (?:[\w']+\ ){0,3}(?:accuracy|quality)\b|loss\ of\ precision
        |(?:validate|verify|check)\ (?:(?:[\w-]+\ ){0,2}accuracy|correctness)|is\ (?:a\ )?lossy
        |(?:incorrect|inaccurate|less\ accurate|wrong|corrupt\w*|garbage|garbled|suboptimal)\ (?:\w+\ )?(?:outputs?|results?|scores|answers)\b
        |(?:outputs?|results?|answers)\ (?:may|might|can|could|will)\ be\ (?:incorrect|inaccurate|less\ accurate|wrong|corrupt|garb|degraded))

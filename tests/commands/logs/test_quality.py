"""The engines' warnings of lost accuracy and failed warm-ups, in made-up logs with the wording of their source."""

import pytest

from tests.support import engine_logs
from tests.support.inprocess import preflight_here
from tests.support.program import findings, preflight

SCALES = "w1_weight_scale_2 must match w3_weight_scale_2. Accuracy may be affected."
UNKNOWN_WORDS = "The router's weights were rounded for this backend, which may reduce model accuracy."
LONG = "User-specified max_model_len (9000) is greater than the derived max_model_len (8192 in model's config.json)."
CAUTION = "VLLM_ALLOW_LONG_MAX_MODEL_LEN must be used with extreme caution."
DERIVED = "context_length (9000) is greater than the derived context_length (8192). This may lead to incorrect outputs."


def vllm(message, level="WARNING"):
    first, *rest = engine_logs.vllm(engine_logs.gemm("CutlassNvFp4LinearKernel")).splitlines(keepends=True)
    return "".join([first, f"(EngineCore pid=7) {level} 01-02 03:04:05 [layer.py:9] {message}\n", *rest])


def sglang(message):
    return engine_logs.sglang(message)


@pytest.fixture
def judge(tmp_path):
    def run(text, *options, program=preflight_here):
        (tmp_path / "engine.log").write_text(text)
        return program("logs", tmp_path / "engine.log", "--json", *options)

    return run


def alarms(result):
    return [(each["rule"], each["status"]) for each in findings(result.json) if each["status"] in ("warn", "fail")]


def test_different_scales_warn_and_fail_a_strict_check(judge):
    options = ("--format", "nvfp4", "--arch", "sm_120", "--strict")
    assert judge(vllm("Loading the model."), *options, program=preflight).code == 0
    result = judge(vllm(SCALES), *options, program=preflight)
    (found,) = findings(result.json, "fused-scales-differ")
    assert (result.code, found["evidence"][0]["line"], found["evidence"][0]["text"]) == (1, 2, SCALES)


WARNINGS = {
    "fused-scales-differ": [
        (sglang, SCALES),
        (vllm, "w1_weight_global_scale must match w3_weight_global_scale. Accuracy may be affected."),
        (vllm, "In NVFP4 linear, the global scale for input or weight are different for parallel layers (e.g. q_proj)"),
        (vllm, "In FP8 linear, the static input scale differs across parallel layers (e.g. q_proj, k_proj, v_proj)."),
        (sglang, "In NVFP4A16 linear, weight_scale_2 differs across fused parallel layers. Accuracy may be degraded."),
    ],
    "weights-not-loaded": [
        (sglang, "Some weights are not initialized from checkpoints: {'a.attn.k_scale', 'a.mlp.down_proj.weight'}"),
        (sglang, "Nemotron Shortcut: 3 parameters not loaded from the checkpoint, e.g. lm_head.weight"),
        (vllm, "Following weights were not loaded from checkpoint: {'lm_head.weight'}"),
    ],
    "accuracy-warning": [
        (vllm, "NVFP4 Marlin assumes the scales to be >=0, but has encountered negative scales."),
        (vllm, f"{LONG} {CAUTION}"),
        (sglang, f"Warning: User-specified {DERIVED}"),
        (sglang, "NVFP4 KV Cache might lead to an accuracy drop!"),
        (sglang, "The flashinfer_cutlass MoE runner quantizes the activations of W4A16_NVFP4 MoE layers to FP4."),
        (sglang, "rope_scaling missing 'factor', defaulting to 1.0. Check model accuracy."),
        (sglang, "NaN detected in logits; values were sanitized before sampling."),
        (vllm, "FLy verification is a lossy speculative decoding method and may degrade model outputs."),
        (sglang, "can't use cuda graph for draft extend! may have correctness issue!"),
        # Words that no release has
        (vllm, UNKNOWN_WORDS),
        (sglang, UNKNOWN_WORDS),
        (vllm, "The checkpoint's 'mtp' layer has no scales. Output quality will likely be degraded."),
        (vllm, "This backend ignores attention sinks and can produce incorrect results."),
    ],
    "warmup-failed": [
        (vllm, "Chat template warmup failed"),
        (vllm, "Multi-modal warmup failed"),
        (vllm, "GDN prefill kernel warmup (T=64) failed for layer model.layers.0. First inference may OOM."),
        (sglang, "HALOps prefill top-k warmup failed for cuda:0; keeping logits + top-k."),
        (vllm, "Failed to warm up the sampler."),  # no release has these words
    ],
    "cuda-graphs-off": [(sglang, "Disabling CUDA graph capture for this cache. It can produce corrupt decode output.")],
}


@pytest.mark.parametrize(
    ("rule", "engine", "message"), [(rule, *case) for rule, cases in WARNINGS.items() for case in cases]
)
def test_the_engines_warning_warns(judge, rule, engine, message):
    result = judge(engine(message))
    assert (result.code, alarms(result)) == (0, [(rule, "warn")])
    assert findings(result.json, rule)[0]["evidence"][0]["text"] == message


@pytest.mark.parametrize(
    "text",
    [
        # What healthy starts print
        vllm("Using fp8 data type to store kv cache. It may cause accuracy drop without a proper scaling", "INFO"),
        vllm("Using uncalibrated q_scale 1.0 and/or prob_scale 1.0 with fp8 attention. This may cause accuracy issues"),
        vllm("Found input_scales that are not equal for fp8 MoE layer. Using the maximum across experts."),
        vllm("Auto-disabled DeepGemm for model_type=x. DeepGemm E8M0 scale format causes accuracy degradation."),
        vllm("Marlin requires thread-tile padding for some weight shapes in this model; performance may be degraded."),
        vllm("Triton JIT compilation during inference: f. Consider extending warmup to cover this shape/config."),
        sglang("Using FP8 KV cache but no scaling factors provided. This may lead to less accurate results!"),
        sglang("MiniMax-M3: the deep_gemm MoE runner produces corrupted output; overriding --moe-runner-backend."),
        sglang("Some weights are not initialized from checkpoints: ['a.attn.k_scale', 'a.attn.v_scale']"),
        sglang(f"Warning: Target model's {DERIVED}"),
        sglang("post-warmup freeze_gc failed"),
        sglang("Disable DFLASH draft cuda graph because dp attention is enabled (draft runs eager)."),
        vllm("The experts are padded. This does not affect accuracy."),
        # What a client or the model wrote
        vllm(f"Received request a-1: prompt: '{SCALES} {UNKNOWN_WORDS} Chat template warmup failed'", "INFO"),
        vllm(f"Received request a-1: prompt: 'Explain:\n{UNKNOWN_WORDS}\nThe warmup failed.'", "INFO"),
        vllm(f"The following fields were ignored: {{'note': \"It's so: {UNKNOWN_WORDS}\"}}"),
        vllm(f"Dropping 'the warmup failed' and '{SCALES}'"),
        sglang(f"Receive: obj=GenerateReqInput(text='{SCALES} The warmup failed.')"),
        sglang(f"Failed to parse JSON part: {UNKNOWN_WORDS} The warmup failed."),
        vllm(UNKNOWN_WORDS, "DEBUG"),
    ],
    ids=lambda text: text.splitlines()[1].rpartition("] ")[2][:50],
)
def test_a_notice_or_a_quotation_raises_nothing(judge, text):
    result = judge(text)
    assert (result.code, alarms(result)) == (0, [])


def test_a_refused_context_is_still_a_bad_argument(judge):
    error = f"ValueError: {LONG} To allow overriding this maximum, set VLLM_ALLOW_LONG_MAX_MODEL_LEN=1. {CAUTION}\n"
    assert alarms(judge(engine_logs.vllm(ready=False) + error)) == [("bad-argument", "fail")]


def test_a_warm_ups_traceback_is_no_crash(judge):
    lines = ["Chat template warmup failed", "Traceback (most recent call last):", "ValueError: no such role"]
    text = engine_logs.vllm(ready=False) + "".join(f"ERROR 01-02 03:04:05 [a.py:9] {line}\n" for line in lines)
    assert alarms(judge(text)) == [("warmup-failed", "warn")]

import pytest

from preflight.checkpoint.reader import read_checkpoint
from preflight.checks.matrix import check_matrix
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.matrix import MatrixRow
from preflight.core.findings import Verdict, verdict_of
from tests.support.matrix_cases import checkpoint, job
from tests.support.program import corpus

NVFP4 = checkpoint("attention bf16 16bit", "dense nvfp4 fp4", "experts nvfp4 fp4", method="modelopt")
BF16 = checkpoint("dense bf16 16bit")
VLLM_IPC = {"VLLM_ALLREDUCE_USE_FLASHINFER_PCIE_IPC": "1"}
SGLANG_IPC = {"SGLANG_ENABLE_PCIE_IPC_ALLREDUCE": "true"}


def check(job, checkpoint=NVFP4, tensor_parallel=2, planning=True, extra=()):
    return check_matrix(job, checkpoint, tensor_parallel=tensor_parallel, planning=planning, extra=extra)


def problems(*args, **keywords):
    found = check(*args, **keywords)[1]
    return {f"{f.status.value} {f.rule} {f.component}" for f in found if f.status != "pass"}


@pytest.mark.parametrize("engine", ["vllm 0.30.0", "vllm 0.35.0", "sglang 0.5.19", "sglang 1.0.1", "trtllm 1.2.1"])
def test_nvfp4_on_sm_120_is_native_everywhere(engine):
    cells, findings = check(job(*engine.split()))
    assert {(cell.layer, cell.support) for cell in cells if cell.format == "nvfp4"} == {
        ("linear", "native"),
        ("moe", "native"),
    }
    assert {finding.status for finding in findings} == {"pass"}


def test_a_cpu_run_is_skipped():
    cells, (finding,) = check(job(arch=None))
    assert (cells, finding.status) == ([], "skipped")


@pytest.mark.parametrize(
    "part", ["dense awq 16bit", "experts nvfp4-a16 16bit", "experts mxfp4 16bit", "dense int8 16bit"]
)
def test_weight_only_is_right_for_a_weight_only_part(part):
    cells, _ = check(job(), checkpoint(part))
    assert cells[0].support == "weight-only"
    assert not problems(job(), checkpoint(part))


def test_weight_only_warns_for_quantized_activations():
    assert problems(job(arch="sm_90")) == {"warn matrix-weight-only linear", "warn matrix-weight-only moe"}
    w4a4 = checkpoint("dense mxfp4 fp4", "experts mxfp4 fp4", method="compressed-tensors")
    assert problems(job(), w4a4) == {"warn matrix-weight-only moe"}
    assert not problems(job(arch="sm_100"), w4a4)


def test_formats_stand_in_for_missing_parts():
    bare = Checkpoint(formats=["nvfp4"], moe=False)
    assert problems(job(arch="sm_89"), bare) == {"warn matrix-weight-only linear"}


@pytest.mark.parametrize("part", ["dense fp8-block fp8", "dense awq 16bit"])
def test_undocumented_warns_and_names_the_engines_that_run_it(part):
    (finding,) = check(job("trtllm", "1.4.0rc1"), checkpoint(part))[1]
    assert (finding.rule, finding.status) == ("matrix-undocumented", "warn")
    assert finding.fix == "use vLLM 0.36 or SGLang 1.0.1, which can run it on sm_120"


def test_unsupported_fails_in_the_main_model_and_warns_in_a_draft():
    assert problems(job(), checkpoint("dense int8 int8")) == {"fail matrix-unsupported linear"}
    assert not problems(job(args="--linear-backend triton"), checkpoint("dense int8 int8"))
    with_draft = checkpoint("dense fp8 fp8", "dense int8 int8 draft")
    assert problems(job(), with_draft) == {"warn matrix-unsupported draft_linear"}


@pytest.mark.parametrize("planned", [job(arch="sm_75"), job(version="0.11.0")])
def test_an_unknown_format_blocks_a_plan_but_not_a_run(planned):
    assert verdict_of(check(planned, planning=True)[1]) is Verdict.INCOMPLETE
    assert verdict_of(check(planned, planning=False)[1]) is Verdict.ACCEPTED


def test_a_newer_version_uses_the_newest_rows_and_warns():
    assert problems(job(version="0.40.0")) == {"warn matrix-version None"}


@pytest.mark.parametrize("version", ["0.5.19", "1.0.1"])
def test_sglang_runs_mxfp4_experts_by_their_dialect(version):
    def support(method):
        return check(job("sglang", version), checkpoint("experts mxfp4 16bit", method=method))[0][0].support

    dialects = {"mxfp4": "native", "compressed-tensors": "weight-only", "quark": "unknown"}
    assert {method: support(method) for method in dialects} == dialects


def test_public_checkpoints_are_stopped_on_sm_120_only_where_the_engine_raises():
    folders = sorted(path.parent for path in corpus("checkpoints").glob("*/config.json"))
    assert folders
    for found in map(read_checkpoint, folders):
        for engine in ("vllm 0.32.0", "sglang 0.5.22", "sglang 1.0.1"):
            stopped = verdict_of(check(job(*engine.split()), found)[1]) is Verdict.REJECTED
            refused = [(engine, "compressed-tensors", "int8"), ("sglang 1.0.1", "auto-round", "mxfp4")]
            refused.append(("vllm 0.32.0", "bitsandbytes", "bnb"))
            assert stopped == any((engine, found.method, format) in refused for format in found.formats), found


def test_a_mixed_checkpoint_needs_its_runner_named_before_sglang_1():
    mixed = checkpoint("attention fp8 fp8", "experts nvfp4 fp4", method="modelopt")
    assert problems(job("sglang", "0.5.22"), mixed) == {"warn matrix-undocumented moe"}
    assert not problems(job("sglang", "0.5.22", args="--moe-runner-backend flashinfer_cutlass"), mixed)
    assert not problems(job("sglang", "1.0.1"), mixed)


@pytest.mark.parametrize(
    ("engine", "args", "expected"),
    [
        ("vllm 0.31.0", "--kv-cache-dtype nvfp4", "fail matrix-unsupported kv_cache"),
        ("vllm 0.31.0", "--kv_cache_d=nvfp4", "fail matrix-unsupported kv_cache"),
        ("vllm 0.31.0", "--kv-cache-dtype nvfp4 --kv-cache-dtype fp8_e4m3", None),
        ("vllm 0.31.0", "--kv-cache-dtype-skip-layers nvfp4", None),
        ("vllm 0.32.0", "--kv-cache-dtype nvfp4", None),
        ("vllm 0.35.0", "--kv-cache-dtype turboquant_k8v4", "unknown matrix-support kv_cache"),
        ("vllm 0.35.0", "--attention-backend FLASH_ATTN", None),
        ("vllm 0.35.0", "--attention-backend FLASH_ATTN --kv-cache-dtype fp8", "fail matrix-unsupported attention"),
        ("vllm 0.35.0", "--attention-config.backend FLASHMLA", "fail matrix-unsupported attention"),
        ("vllm 0.35.0", """--attention-config '{"flash_attn_version": 2}'""", None),
        ("vllm 0.35.0", "--moe-backend flashinfer_trtllm", "fail matrix-unsupported option"),
        ("vllm 0.35.0", "--moe-backend marlin", "warn matrix-weight-only option"),
        ("vllm 0.35.0", "--moe-backend auto", None),
        ("sglang 1.0.1", "--attention-backend fa3", "fail matrix-unsupported attention"),
        ("sglang 0.5.22", "--quantization nvfp4_online", "fail matrix-unsupported option"),
        ("sglang 0.5.22", "--quant=nvfp4_online", "fail matrix-unsupported option"),
        ("sglang 0.5.22", "--quantization modelopt_fp4", None),
        ("sglang 1.0.1", "--fp4-gemm-backend flashinfer_cudnn", "info matrix-support option"),
        ("trtllm 1.2.1", "--kv_cache_dtype nvfp4", "warn matrix-undocumented kv_cache"),
    ],
)
def test_flags(engine, args, expected):
    assert problems(job(*engine.split(), args=args)) == ({expected} if expected else set())


def test_a_forced_kernel_leaves_the_cell_of_the_weights_native():
    cells, _ = check(job(args="--moe-backend marlin"))
    assert [cell.support for cell in cells if cell.layer == "moe"] == ["native"]


@pytest.mark.parametrize(
    ("engine", "flag"), [("vllm 0.35.0", "--moe-backend"), ("sglang 1.0.1", "--moe-runner-backend")]
)
def test_marlin_by_flag_is_a_fallback_for_deepseek_v4_and_not_for_gpt_oss(engine, flag):
    forced = job(*engine.split(), args=f"{flag} marlin")
    assert problems(forced, checkpoint("experts mxfp4 fp8", method="fp8")) == {"warn matrix-weight-only option"}
    assert not problems(forced, checkpoint("experts mxfp4 16bit", method="mxfp4"))


def test_an_option_for_layers_that_the_checkpoint_lacks_is_no_finding():
    assert not problems(job("sglang", "1.0.1", args="--fp4-gemm-backend flashinfer_trtllm"), BF16)
    assert not problems(job(args="--moe-backend marlin"), checkpoint("experts nvfp4-a16 16bit"))


def test_the_kv_cache_depends_on_the_checkpoint():
    mla = NVFP4.model_copy(update={"mla": True})
    assert problems(job(args="--kv-cache-dtype nvfp4"), mla) == {"fail matrix-unsupported kv_cache"}
    declared = NVFP4.model_copy(update={"kv_cache": "nvfp4"})
    assert problems(job(version="0.31.0"), declared) == {"warn matrix-unsupported kv_cache"}
    assert not problems(job(version="0.31.0", args="--kv-cache-dtype fp8"), declared)
    assert not problems(job(version="0.31.0", args="--config serve.yaml"), declared)


@pytest.mark.parametrize(
    ("planned", "tensor_parallel", "status", "words"),
    [
        (job(env=VLLM_IPC), 4, "pass", "natively"),
        (job(env=VLLM_IPC), 1, "info", "no effect"),
        (job(env=VLLM_IPC), 6, "warn", "2, 4, 8, not 6"),
        (job(env=VLLM_IPC, args="--enforce-eager"), 2, "warn", "CUDA graphs"),
        (job(env=VLLM_IPC, args="--dtype half"), 2, "pass", "natively"),
        (job("sglang", "1.0.1", env=SGLANG_IPC, args="--dtype half"), 2, "warn", "bf16 activations, not fp16"),
        (job("sglang", "0.5.20", env=SGLANG_IPC), 2, "warn", "cannot run"),
    ],
)
def test_pcie_ipc(planned, tensor_parallel, status, words):
    (finding,) = [found for found in check(planned, BF16, tensor_parallel)[1] if found.component == "all_reduce"]
    assert finding.status == status and words in finding.message


def test_pcie_ipc_turned_off_is_no_finding():
    assert not problems(job(env=dict.fromkeys(VLLM_IPC, "0")), tensor_parallel=6)


def test_a_users_option_row_is_applied():
    own = MatrixRow(
        engine="vllm", arch="12.0", layer="option", format="--enable_x", support="unsupported", source="ours"
    )
    assert problems(job(args="--enable-x"), extra=[own]) == {"fail matrix-unsupported option"}

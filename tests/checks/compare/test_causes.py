"""What changed between two runs."""

import pytest

from tests.support.compared import MADE_UP_ID, Compared, level, made_up_run
from tests.support.engine_logs import ATTENTION, EXPERTS, VISION, checkpoint, gemm, moe, run, table, vllm

W4A4 = checkpoint("attention nvfp4 fp4", "experts nvfp4 fp4")
LINEAR = "FlashInferCutlassNvFp4LinearKernel"


def logged(folder, text, **facts):
    checked = run(folder, text, W4A4)
    return made_up_run(*checked.findings, selections=checked.selections, **facts)


@pytest.fixture
def on_032(tmp_path):
    attention = "Using FLASHINFER attention backend out of potential backends: ['FLASHINFER']."
    return logged(tmp_path, vllm(attention, gemm(LINEAR), moe("FLASHINFER_CUTLASS"), config="kv_cache_dtype=auto, "))


def on_035(folder, experts, **facts):
    rows = [("attention", "FLASHINFER", "model.layers.[0-3].self_attn.attn"), ("linear", LINEAR, ATTENTION)]
    rows += [("linear", "unquantized [w=bf16]", VISION), ("moe", experts, EXPERTS)]
    return logged(folder, vllm(*table(*rows), version="0.35.0", config="kv_cache_dtype=auto, "), **facts)


def selected(*selections):
    keys = ("component", "name", "kernel")
    return made_up_run(selections=[dict(zip(keys, each, strict=True), basis="observed") for each in selections])


def launched(*command, image=None, env=None, inherited=None):
    return made_up_run(launch={"command": command, "env": env or {}, "inherited": inherited or {}}, image=image)


def test_the_same_kernel_under_two_releases_names_is_no_change(tmp_path, on_032):
    new = on_035(tmp_path, "FlashInferExperts [w=nvfp4, a=nvfp4]")
    assert {each.name for each in new.facts.selections} != {each.name for each in on_032.facts.selections}
    compared = Compared(on_032, new)
    assert (compared.summary, compared.differences("Kernels")) == ("the same setup; no regression", [])
    assert {row.name for row in compared.rows("Kernels")} == {"attention", "KV cache", "linear layers", "experts"}


def test_the_cause_is_shown_next_to_the_effect(tmp_path, on_032):
    compared = Compared(on_032, on_035(tmp_path, "MarlinExperts [w=nvfp4, a=none]", load=[level(690)]))
    assert compared.summary == (
        "experts: FlashInfer CUTLASS to Marlin; throughput -31%; now fails weight-only-fallback; TPOT +45%"
    )
    assert {found.cause for found in compared.findings} == {"experts: FlashInfer CUTLASS to Marlin"}


def test_a_kernel_that_one_log_does_not_name_is_no_cause():
    compared = Compared(selected(), selected(("moe", "MARLIN", "marlin")))
    assert compared.differences("Kernels") == [("experts", None, "Marlin", "incomparable")]
    assert compared.summary == "the same setup; no regression"


def test_kernels_outside_the_catalogue_go_by_the_engines_name():
    old = selected(("draft_moe", "AExperts", "unknown"))
    assert Compared(old, selected(("draft_moe", "BExperts", "unknown"))).summary.startswith(
        "draft experts: AExperts to BExperts"
    )
    assert Compared(old, selected(("draft_moe", "AExperts", "a"))).differences("Kernels") == []


def test_flags_and_variables_are_causes_but_not_the_port_or_the_spelling():
    old = launched("vllm", "serve", "/m", "--max_num_seqs=8", "--port", "1", env={"CUDA_VISIBLE_DEVICES": "0"})
    new = launched(
        *("numactl", "-m", "0", "vllm", "serve", "/m", "--max-num-seqs", "8", "--enforce-eager", "--port", "2"),
        inherited={"NCCL_P2P_DISABLE": "1"},
    )
    assert Compared(old, new).differences("Launch") == [
        ("command", "vllm", "numactl -m 0 vllm", "changed"),
        ("--enforce-eager", None, "on", "changed"),
        ("NCCL_P2P_DISABLE", None, "1", "changed"),
    ]


def test_a_containers_own_flags_and_variables():
    def errors_as_findings(name, reference, *flags):
        image = {"reference": reference, "runtime": "docker", "id": MADE_UP_ID, "digest": None}
        return launched(
            "docker", "run", "--name", name, *flags, "--entrypoint", "vllm", MADE_UP_ID, "serve", image=image
        )

    old = errors_as_findings("a", "a/b:1", "--env", "A=1", "--env", "B=x=1")
    compared = Compared(
        old, errors_as_findings("b", f"a/b:1@{MADE_UP_ID}", "--env", "A=1", "--env", "B=x=2", "--cpus", "2")
    )
    assert compared.summary == "container --cpus: none to 2; B changed; no regression"


def test_pins_and_packages():
    def built(version, flashinfer, nvcc):
        stack = {"location": version, "flashinfer": {"version": flashinfer}, "nvcc": nvcc, "nccl": "2.30"}
        image = {"reference": f"a/b:{version}", "runtime": "docker", "id": version, "digest": None}
        return made_up_run(stack=stack, image=image, run={"engine_version": version})

    old, new = built("0.32.0", "0.7.0", "/bin/nvcc"), built("0.35.0", "0.7.8", None)
    assert Compared(old, new).summary == (
        "nvcc: present to none; FlashInfer: 0.7.0 to 0.7.8; engine: vLLM 0.32.0 to vLLM 0.35.0; no regression"
    )
    assert {row.judgement for row in Compared(old, made_up_run()).rows("Packages")} == {"incomparable"}


def test_a_default_that_changed_is_a_cause():
    old = made_up_run(log={"settings": {"cudagraph_mode": "FULL", "dropped": "1"}})
    new = made_up_run(log={"settings": {"cudagraph_mode": "PIECEWISE", "added": "1"}})
    assert Compared(old, new).summary == "cudagraph_mode: FULL to PIECEWISE; no regression"


def test_the_address_and_the_served_name_are_no_change_of_settings():
    keys = ("host", "port", "served_model_name", "block_size")
    old, new = (made_up_run(log={"settings": dict.fromkeys(keys, value)}) for value in ("16", "32"))
    assert Compared(old, new).differences("Engine settings") == [("block_size", "16", "32", "changed")]

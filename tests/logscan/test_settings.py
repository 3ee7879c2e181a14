"""The settings that an engine ends up with. The lines are made up, in the wording of the engines' source."""

from tests.support import engine_logs
from tests.support.program import ROOT


def test_vllm_states_the_fitted_context_and_its_address(scan):
    arguments = "non-default args: {'data_parallel_size': 2, 'max_num_seqs': 32, 'api_key': ['hunter2hunter2']}"
    capacity = "GPU KV cache size: 9,000 tokens, Maximum concurrency for 8,192 tokens per request: 1.10x"
    config = "max_seq_len=131072, data_parallel_size=1, served_model_name=org/name, "
    log = scan(f"INFO 01-02 03:04:05 [a.py:1] {arguments}", engine_logs.vllm(capacity, config=config))
    assert log.settings == {
        "model": "org/model",
        "served_model_name": "org/name",
        "dtype": "torch.bfloat16",
        "max_num_seqs": "32",
        "max_seq_len": "131072",
        "context_per_request": "8,192",
        "data_parallel_size": "1",
        "server_data_parallel_size": "2",
        "host": "127.0.0.1",
        "port": "8000",
    }


def test_sglang_states_the_context_that_it_took_from_the_model(scan):
    built = "max_total_num_tokens=4096, max_prefill_tokens=16384, max_running_requests=48, context_len=32768, a=1"
    graphs = {"decode": {"backend": "full"}, "prefill": {"backend": "disabled"}}
    log = scan(engine_logs.sglang(built, context_length=None, port=30000, cuda_graph_config=graphs).encode())
    keys = ("context_length", "context_per_request", "running_requests_per_rank", "port", "decode_cuda_graph")
    assert [log.settings.get(key) for key in keys] == [None, "32768", "48", "30000", "full"]
    assert log.kv_cache_tokens == 4096


def test_tensorrt_llms_dry_run_does_not_count(scan):
    sizes = "max_seq_len={}, max_num_requests=64, max_num_tokens=8192, max_batch_size=64"
    log = scan(engine_logs.trtllm(sizes.format(8224), sizes.format(86720)).encode())
    assert (log.settings["context_per_request"], log.settings["max_batch_size"]) == ("86720", "64")


def test_llamacpp_states_its_slots_and_both_cache_types(scan):
    log = scan(
        engine_logs.llamacpp(
            "llama_kv_cache: size = 9.00 MiB ( 4096 cells, 30 layers, 2/2 seqs), K (q8_0): 6 MiB, V (q4_0): 3 MiB",
            "srv    load_model: initializing slots, n_slots = 2",
            "slot   load_model: id  0 | task -1 | new slot, n_ctx = 2048",
        ).encode()
    )
    keys = ("cache_type_k", "cache_type_v", "n_slots", "context_per_request", "host", "port")
    assert [log.settings[key] for key in keys] == ["q8_0", "q4_0", "2", "2048", "127.0.0.1", "8080"]


def test_a_later_build_of_llamacpp(scan):
    log = scan((ROOT / "tests/fixtures/llamacpp-f5e6915/healthy.log").read_bytes())
    assert [log.settings[key] for key in ("n_slots", "context_per_request", "port")] == ["4", "8192", "18311"]

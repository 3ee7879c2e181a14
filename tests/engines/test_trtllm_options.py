"""What Preflight gives `trtllm-serve`, against its parser's options. CI cannot install the parser itself."""

import argparse

import pytest

from preflight.engines import ENGINES
from preflight.knowledge.remedies import EngineRemedies
from tests.support.shipped import arguments, jobs_of

LEVELS = ["debug", "error", "info", "internal_error", "trace", "verbose", "warning"]
# NVIDIA/TensorRT-LLM@4c05a74 tensorrt_llm/commands/serve.py
EARLIER = {
    int: "--port --max_beam_width --max_batch_size --max_num_tokens --max_seq_len --tp_size --pp_size --ep_size "
    "--cluster_size --gpus_per_node --num_postprocess_workers",
    float: "--kv_cache_free_gpu_memory_fraction",
    str: "--tokenizer --host --backend --extra_llm_api_options --reasoning_parser --metadata_server_config_file "
    "--server_role --disagg_cluster_uri --media_io_kwargs",
    bool: "--trust_remote_code --fail_fast_on_attention_window_too_large --enable_chunked_prefill",
}
# What NVIDIA/TensorRT-LLM@9e7f85f tests/unittest/api_stability/references/trtllm_serve_cli.yaml has besides. Upstream's
# CI fails if that file differs from the parser.
LATER = {
    int: "--context_parallel_size --cp_size --moe_cluster_parallel_size --moe_expert_parallel_size "
    "--input-processor-workers --media-load-workers --pipeline_parallel_size --tensor_parallel_size",
    float: "--agent_percentage --free_gpu_memory_fraction --video_pruning_rate",
    str: "--agent_types --chat_template --custom_module_dirs --custom_tokenizer --config --kv_cache_dtype --middleware "
    "--otlp_traces_endpoint --post_processor_hook --hf_revision --revision --served_model_name --tool_parser "
    "--visual_gen_args",
    bool: "--allow_request_chat_template --enable_attention_dp --enable_visual_gen --grpc --no-telemetry --telemetry",
}


def unread(args, *tables):
    parser = argparse.ArgumentParser(allow_abbrev=False, exit_on_error=False)
    parser.add_argument("model")
    parser.add_argument("--log_level", choices=LEVELS)
    for kind, flags in (entry for table in tables for entry in table.items()):
        for flag in flags.split():
            parser.add_argument(flag, **{"action": "store_true"} if kind is bool else {"type": kind})
    return parser.parse_known_args(args)[1]


def test_every_flag_that_diagnose_removes_or_the_adapter_reads_is_one_of_the_parsers():
    engine, known = ENGINES["trtllm"], " ".join([*EARLIER.values(), *LATER.values()]).split()
    removed = [word for each in EngineRemedies.of("trtllm").candidates for word in each.drop if word.startswith("-")]
    read = [*engine.model_flags, *(flag for flags in engine.parallel_flags.values() for flag in flags)]
    assert removed and {*removed, *read} <= set(known)


def test_the_shipped_recipes_need_only_the_earlier_options():
    assert [unread(arguments(job), EARLIER) for job in jobs_of("trtllm")] == [[]]


def test_a_mistake_would_be_noticed():
    assert unread(["/m", "--max-batch-size=1"], EARLIER, LATER) == ["--max-batch-size=1"]
    with pytest.raises(argparse.ArgumentError):
        unread(["/m", "--max_batch_size", "0.5"], EARLIER)

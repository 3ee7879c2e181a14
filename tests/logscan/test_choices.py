"""Kernels, settings and other facts. The lines are made up, in the wording of the engines' source."""

import pytest

from tests.support.loglines import MARLIN, READY, chosen, config, sglang, vllm

SPECULATIVE = config("speculative_config=SpeculativeConfig(method='mtp', model='org/draft')")
MARLIN_MOE = "Using 'MARLIN' NvFp4 MoE backend out of potential backends: ['FLASHINFER_CUTLASS', 'MARLIN']."
HEADER = "  layer     | count | backend | modules"


@pytest.mark.parametrize(
    ("message", "component", "name", "format"),
    [
        (MARLIN, "linear", "MarlinNvFp4LinearKernel", "nvfp4"),
        ("Using NvFp4LinearBackend.VLLM_CUTLASS for NVFP4 GEMM", "linear", "VLLM_CUTLASS", "nvfp4"),
        ("Using flashinfer-cutlass for NVFP4 GEMM", "linear", "flashinfer-cutlass", "nvfp4"),
        (
            "Selected CutlassFP8ScaledMMLinearKernel for Fp8LinearMethod",
            "linear",
            "CutlassFP8ScaledMMLinearKernel",
            "fp8",
        ),
        ("Using MacheteLinearKernel for AutoGPTQLinearMethod", "linear", "MacheteLinearKernel", "gptq"),
        (
            "Using 'VLLM_CUTLASS' NvFp4 MoE backend out of potential backends: ['MARLIN'].",
            "moe",
            "VLLM_CUTLASS",
            "nvfp4",
        ),
        ("Using MARLIN NvFp4 MoE backend out of potential backends: ['MARLIN'].", "moe", "MARLIN", "nvfp4"),
        ("Using TRITON Fp8 MoE backend out of potential backends: ['MARLIN'].", "moe", "TRITON", "fp8"),
        (
            "Using FlashInfer CUTLASS Unquantized MoE backend out of potential backends: [].",
            "moe",
            "FlashInfer CUTLASS",
            "bf16",
        ),
        ("Using Marlin for ModelOptNvFp4FusedMoE.", "moe", "Marlin", "nvfp4"),
        ("Using Marlin backend for WNA16 MoE", "moe", "Marlin", "int4"),
        ("Using MarlinLinearKernel for CompressedTensorsWNA16", "linear", "MarlinLinearKernel", "int4"),
        ("Using 'MARLIN' Mxfp4 MoE backend.", "moe", "MARLIN", "mxfp4"),
        ("Using Triton backend for FP8 MoE", "moe", "Triton", "fp8"),
        ("Using AttentionBackendEnum.TRITON_ATTN backend.", "attention", "TRITON_ATTN", None),
        (
            "Using TRITON_MLA attention backend out of potential backends: ['FLASHMLA'].",
            "attention",
            "TRITON_MLA",
            None,
        ),
        ("Using FlashInfer backend on V1 engine.", "attention", "FlashInfer", None),
        ("Using backend AttentionBackendEnum.TORCH_SDPA for vit attention", "vision_attention", "TORCH_SDPA", None),
        ("Using TRTLLM_RAGGED MLA prefill backend.", "mla_prefill", "TRTLLM_RAGGED", None),
        ("Auto-select fa4 attention backend for Example on Blackwell.", "attention", "fa4", None),
        ("Use trtllm_mla as the default prefill and decode attention backend for X.", "attention", "trtllm_mla", None),
        ("Preparing DeepSeekV4 MXFP4 experts for Humming backend (layer: x)...", "moe", "humming", "mxfp4"),
        ("GDN spec decode kernel: cuda", "linear_attention", "cuda", None),
        ("Using nvfp4 data type to store kv cache. It reduces the GPU memory footprint", "kv_cache", "nvfp4", None),
        ("ModelOpt NVFP4 MoE: auto uses flashinfer_cutlass", "moe", "flashinfer_cutlass", "nvfp4"),
        ("Use marlin as FP4 GEMM runner backend on SM120 for Example", "linear", "marlin", "nvfp4"),
        ("FlashInfer PCIe-IPC workspace built (world=4, max_numel=8, hidden=4096)", "all_reduce", "PCIe IPC", None),
        (
            "MoE backend CUTEDSL cannot serve this layer (sm); running CutlassFusedMoE instead.",
            "moe",
            "CutlassFusedMoE",
            None,
        ),
        ("Setting quant_algo=NVFP4 form HF quant config.", "quantization", "NVFP4", None),
        ("Setting kv_cache_quant_algo=FP8 from HF quant config.", "kv_cache", "FP8", None),
        ("Using CompressedTensorsWNA16MarlinMoEMethod", "moe", "CompressedTensorsWNA16MarlinMoEMethod", "int4"),
        ("Using CompressedTensorsW4A16Nvfp4MoE", "moe", "CompressedTensorsW4A16Nvfp4MoE", "nvfp4-a16"),
        ("load_tensors: offloaded 12/41 layers to GPU", "offload", "12/41", None),
    ],
)
def test_a_line_names_one_kernel(scan, message, component, name, format):
    (choice,) = scan(vllm(message)).choices
    assert (choice.component, choice.name, choice.format) == (component, name, format)


@pytest.mark.parametrize(
    ("message", "component", "format", "explicit", "emulated"),
    [
        ("Your GPU does not have native support for FP4 computation but", None, "nvfp4", False, False),
        ("Your GPU does not have native support for FP8 computation but", None, "fp8", False, False),
        (
            "MarlinMxFp4LinearKernel is a weight-only (A16) kernel; the requested activation quantization is ignored.",
            *("linear", "mxfp4", True, False),
        ),
        (
            "MarlinNvFp4LinearKernel runs QuantKey(u8,scale(f8e4m3fn,dynamic,16),symmetric) activations as "
            "unquantized. Set VLLM_STRICT_QUANT_SCHEME=1 to forbid this fallback.",
            *(None, "nvfp4", True, False),
        ),
        ("It is not supported; falling back to emulation for deterministic execution.", "linear", "nvfp4", False, True),
        ("Using Nvfp4QuantizationEmulationTritonExperts MOE backend. This will", "moe", "nvfp4", False, True),
        ("NVFP4 w4a4 MoE requires compute capability >= 10.0; serving this checkpoint", "moe", "nvfp4", True, False),
    ],
)
def test_downgrades(scan, message, component, format, explicit, emulated):
    log = scan(*(vllm(message, "WARNING", f"Worker_TP{rank}") for rank in range(8)))
    assert [(d.component, d.format, d.explicit, d.emulated) for d in log.downgrades] == [
        (component, format, explicit, emulated)
    ]
    assert not log.problems and not log.warnings


def test_the_table_tells_the_language_model_from_the_encoder_and_the_draft(scan):
    rows = [
        "Backends selected for ExampleForCausalLM (org/m-W4A16):",
        HEADER,
        "  attention |    12 | FLASHINFER [kv_cache=fp8]       | model.layers.[0-11].self_attn.attn",
        "  attention |    36 | GDN_ATTN                        | model.layers.[12-47].linear_attn",
        "  attention |    27 | FLASH_ATTN                      | visual.blocks.[0-26].attn.attn",
        "  linear    |    54 | MarlinNvFp4LinearKernel         | visual.blocks.[0-26].mlp.{fc1,fc2}",
        "  linear    |     3 | unquantized [w=bfloat16]        | visual.merger.fc, lm_head",
        "  moe       |    48 | MarlinExperts [w=nvfp4, a=none] | model.layers.[0-47].mlp.experts",
        "Backends selected for ExampleForCausalLM (org/draft):",
        HEADER,
        "  moe   |     1 | TritonExperts | model.layers.0.mlp.experts",
    ]
    log = scan(SPECULATIVE, *map(vllm, rows))
    assert chosen(log) == [
        ("attention", "FLASHINFER"),
        ("kv_cache", "fp8"),
        ("linear_attention", "GDN_ATTN"),
        ("vision_attention", "FLASH_ATTN"),
        ("vision_linear", "MarlinNvFp4LinearKernel"),
        ("linear", "unquantized"),
        ("moe", "MarlinExperts"),
        ("draft_moe", "TritonExperts"),
    ]
    assert (log.choices[6].format, log.choices[6].activations) == ("nvfp4", "none")


def test_a_second_model_is_no_draft_without_speculation(scan):
    tables = [f"Backends selected for Example (org/{name}):\n  moe | 4 | {name}Experts | m.experts" for name in "AB"]
    assert chosen(scan(config(), *tables)) == [("moe", "AExperts"), ("moe", "BExperts")]


def test_only_the_rank_that_loads_the_draft_model_speaks_of_it(scan):
    log = scan(
        vllm("Loading drafter model...", process="Worker_TP0"),
        vllm(MARLIN, process="Worker_TP1"),
        vllm(MARLIN_MOE, process="Worker_TP0"),
        vllm("Your GPU does not have native support for FP4 computation", "WARNING", "Worker_TP0"),
    )
    assert chosen(log) == [("linear", "MarlinNvFp4LinearKernel"), ("draft_moe", "MARLIN")]
    assert log.downgrades[0].component == "draft"


@pytest.mark.parametrize(("first", "component"), [(SPECULATIVE, "draft_moe"), (config(), "moe")])
def test_a_model_built_after_the_weights_is_the_draft(scan, first, component):
    log = scan(first, *map(vllm, ["Loading weights took 3 seconds", "Using FlashInferExperts", MARLIN_MOE]))
    assert chosen(log) == [("moe", "FlashInferExperts"), (component, "MARLIN")]


def test_sglangs_second_load_is_the_draft(scan):
    load = ["Load weight begin. avail mem=9 GB", "Serving MXFP4 MoE weight-only; x", "Load weight end. elapsed=1 s"]
    log = scan(*(sglang(line, rank) for rank in (0, 1) for line in load), *map(sglang, load))
    assert [downgrade.component for downgrade in log.downgrades] == ["moe", "draft_moe"]


def test_pcie_ipc_counts_only_once_it_is_initialised(scan):
    listed = vllm(
        "Using ['FLASHINFER_PCIE_IPC', 'PYNCCL'] all-reduce backends (in dispatch order) for group 'tp:0' "
        "out of potential backends: ['FLASHINFER_PCIE_IPC', 'CUSTOM', 'PYNCCL']."
    )
    proof = vllm("Initialized FlashInfer PCIe IPC all-reduce for TP4, hidden_dim=4096, dtype=bf16, max_tokens=512.")
    assert chosen(scan(listed)) == [("all_reduce", "PYNCCL")]
    assert chosen(scan(listed, proof)) == [("all_reduce", "PYNCCL"), ("all_reduce", "FLASHINFER_PCIE_IPC")]


def test_vllms_settings_are_read_by_their_place(scan):
    log = scan(
        config(
            "speculative_config=SpeculativeConfig(model='other', dtype=half), tokenizer='x, quantization=awq (', "
            "dtype=torch.bfloat16, quantization=modelopt_fp4, kv_cache_dtype=auto, "
            "compilation_config={'cudagraph_mode': <CUDAGraphMode.NONE: 0>}, "
            "kernel_config=KernelConfig(moe_backend='b12x')"
        ),
        vllm("Using fp8_ds_mla KV cache format for B12X backend."),
        vllm("GPU KV cache size: 1,754,352 tokens, Maximum concurrency for 8,192 tokens per request: 214.15x"),
        vllm("Graph capturing finished in 3 secs, took 0.50 GiB"),
        READY,
    )
    assert log.settings == {
        "model": "org/m",
        "speculative_config": "SpeculativeConfig",
        "dtype": "torch.bfloat16",
        "quantization": "modelopt_fp4",
        "kv_cache_dtype": "auto",
        "cudagraph_mode": "NONE",
        "moe_backend": "b12x",
        "context_per_request": "8,192",
    }
    assert chosen(log) == [("quantization", "modelopt_fp4"), ("kv_cache", "fp8_ds_mla")]
    assert (log.engine, log.version, log.kv_cache_tokens, log.cuda_graphs) == ("vllm", "0.35.0", 1754352, True)
    assert log.ready


@pytest.mark.parametrize(
    "echo",
    [
        "{'api_key': 'hunter2hunter2', 'attention_backend': 'triton', 'quantization': None, 'tp_size': 2}",
        "ServerArgs(api_key='hunter2hunter2', attention_backend='triton', quantization=None, tp_size=2)",
    ],
)
def test_sglangs_settings_leave_the_key_out(scan, echo):
    log = scan(sglang(f"server_args={echo}"))
    assert (log.engine, log.settings) == ("sglang", {"attention_backend": "triton", "tp_size": "2"})
    assert "hunter2" not in log.model_dump_json()


def test_tensorrt_llms_arguments(scan):
    log = scan(
        "[TensorRT-LLM] TensorRT LLM version: 1.2.1",
        "[12/25/2026-10:00:00] [TRT-LLM] [RANK 0] [I] LLM Args:",
        "model='org/m' dtype='auto' kv_cache_config=KvCacheConfig(max_tokens=None, dtype='fp8') backend='pytorch' "
        "moe_config=MoeConfig(backend='CUTLASS') attn_backend='TRTLLM' "
        "nvfp4_gemm_config=Nvfp4GemmConfig(allowed_backends=['cutlass', 'cublaslt'])",
    )
    assert (log.engine, log.version) == ("trtllm", "1.2.1")
    assert [log.settings[key] for key in ("moe_backend", "allowed_backends")] == ["CUTLASS", "cutlass,cublaslt"]
    assert chosen(log) == [("attention", "TRTLLM"), ("kv_cache", "fp8")]


def test_llama_cpps_last_placement_counts(scan):
    log = scan(
        "  Device 0: NVIDIA GeForce RTX 5090, compute capability 12.0, VMM: yes",
        "build: 7541 (abcdef12) with cc 13.3.0 for x86_64-linux-gnu",
        "load_tensors: offloaded 41/41 layers to GPU",
        "load_tensors: offloaded 30/41 layers to GPU",
        "srv    load_model: loading draft model 'd.gguf'",
        "load_tensors: offloaded 0/9 layers to GPU",
    )
    assert chosen(log) == [("offload", "30/41"), ("draft_offload", "0/9")]
    assert (log.engine, log.version, log.arch) == ("llamacpp", "b7541", "sm_120")


@pytest.mark.parametrize(
    ("asked", "resolved", "name"),
    [
        ("auto", "torch.float8_e4m3fn", "torch.float8_e4m3fn"),
        ("auto", "torch.bfloat16", "auto"),
        ("fp8", "torch.float8_e4m3fn", "fp8"),
    ],
)
def test_an_fp8_cache_that_the_checkpoint_asked_for_is_seen(scan, asked, resolved, name):
    line = f"FlashInfer resolved query dtypes: decode_backend=xqa, kv_cache_dtype={resolved}, arch=sm120"
    log = scan(config(f"kv_cache_dtype={asked}"), vllm(line))
    assert (chosen(log), log.arch) == ([("kv_cache", name)], "sm_120")


def test_two_architectures_name_none(scan):
    assert scan(*(f"Device 0: GPU, compute capability {cc}, VMM: yes" for cc in ("12.0", "8.9"))).arch is None


def test_an_engine_is_known_by_its_prefix_and_not_by_borrowed_words(scan):
    assert scan(vllm("[TensorRT-LLM][ERROR] Assertion failed: x", "ERROR")).engine == "vllm"
    assert scan("[2026-12-25 10:00:00] Using default W8A8 config. Performance might be sub-optimal!").engine == "sglang"


@pytest.mark.parametrize(
    ("line", "engine"),
    [
        ("srv  llama_server: model loaded", "llamacpp"),
        ("0.01.200.300 I srv  llama_server: model loaded", "llamacpp"),
        ("[12/25/2026-10:00:00] [TRT-LLM] [I] Model init total -- 9s", "trtllm"),
        ("Load weight begin.", "sglang"),
    ],
)
def test_a_launchers_time_in_brackets_is_not_taken_for_sglangs(scan, line, engine):
    assert scan(f"[2026-12-25 10:00:00] {line}").engine == engine

# llama.cpp. The rows hold for any CUDA build; which GPUs a build covers is set when it is compiled.
groups:
  - arch: [8.0, 8.6, 8.9, 9.0, 10.0, 10.3, 11.0, 12.0, 12.1]
    support: native
    source: llama-server --help, build 9222
    rows:
      - format: gguf
        note: A default build has code for sm_86, sm_89, sm_120 and sm_121; other GPUs compile its PTX.
        source: ggml-org/llama.cpp@00a2d60 ggml/src/ggml-cuda/CMakeLists.txt
      - format: [fp32, bf16, fp16, fp8, fp8-rowwise, fp8-block, mxfp8, nvfp4, nvfp4-a16, mxfp4, awq, gptq, int4, int8, w4a8, bnb]
        support: unsupported
        note: llama.cpp loads only GGUF files. Use a GGUF conversion of the model.
      - {layer: kv_cache, format: [f32, f16, bf16, q8_0, q4_0, q4_1, iq4_nl, q5_0, q5_1]}
      - {layer: kv_cache, format: [fp8, fp8-e5m2, mxfp8, nvfp4], support: unsupported, note: It is not among the cache types of build 9222.}

# What healthy engines do to a stream that would otherwise count as a fault. knowledge/streams.py explains each `quirk`.
quirks:
  - engine: trtllm
    quirk: ends_turn_early
    model: gpt.?oss
    source: >-
      tensorrt_llm/serve/openai_server.py adds harmony's stop tokens to stop_token_ids, which ignore_eos does not cover
  - engine: vllm
    before: "0.32"
    quirk: ends_turn_early
    model: gpt.?oss
    source: >-
      vllm/parser/harmony.py of 0.31.0 raises on a token past the end of the turn (vllm-project/vllm issue 50690);
      pull request 41731 reports older releases that stop there
  - engine: trtllm
    quirk: logprobs_break_streams
    source: NVIDIA/TensorRT-LLM pull request 18190; the first release with that fix is not known
  - engine: trtllm
    quirk: placeholder_logprobs
    source: create_logprobs in tensorrt_llm/serve/postprocess_handlers.py

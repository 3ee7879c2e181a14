answers:
  meaning: The model answers questions with known answers, one at a time, and reaches the pass mark.
  causes:
    - A kernel or a KV cache format computes wrong values on this GPU.
    - The weights are damaged, or the chat template or the reasoning parser is another model's.
    - The model is too small for the questions, or words its answer in a way that `expect` does not allow.
  fix: read the replies; if they are nonsense, try another kernel or KV cache format, and if not, adjust tests.answers
answers-under-load:
  meaning: Questions that the model answered rightly alone are answered rightly in a full batch too.
  causes:
    - A kernel or a CUDA graph that is chosen only for larger batches computes wrong values.
    - Requests read one another's KV cache.
    - The model is nearly undecided on a question, and the different rounding in a batch changes its answer.
  fix: run again without CUDA graphs, speculative decoding and custom all-reduce, then add them back one at a time
decode:
  meaning: The engine decodes long replies, greedily and with sampling, which takes it through any speculative path.
  causes:
    - The draft model's or the sampler's kernels are first used here, and do not work on this GPU.
  fix: if speculative decoding is on, run again without it; if not, try another kernel or KV cache format
load:
  meaning: >-
    Every request at one level of concurrency ran to its full length, or to the end of the model's turn where the server
    cannot force it further. The text that arrived agrees with `usage`, and the level's figures are recorded.
  causes:
    - A request failed or a reply was broken; a finding of its own says how.
    - The server counts tokens that it did not send.
  fix: clear the failed requests and broken replies, and run again
throughput:
  meaning: Tokens per second at the highest concurrency reach the recipe's floor.
  causes:
    - The engine fell back to a slower kernel, or has too little KV cache to run all requests at once.
    - A GPU is power-capped, throttled or on a slow link.
    - The floor was measured with other lengths, or with prompts that a prefix cache served.
  fix: clear any kernel or hardware findings, and check that the floor was set for this workload
latency:
  meaning: The 99th percentile of a latency at the highest concurrency stays under the recipe's ceiling.
  causes:
    - Requests queue, because the engine's batch size or KV cache is too small for this concurrency.
    - Long prefills hold up the requests that are decoding.
  fix: raise the engine's batch size or KV cache, or promise a lower concurrency
soak:
  meaning: The server holds the highest concurrency for the time that --soak gives, without failing or slowing down.
  causes:
    - The GPUs heat up and throttle.
    - The engine leaks memory, or a rare race ends a request.
  fix: compare the soak's windows with the GPUs' temperatures and with the engine's log
request-failed:
  meaning: >-
    A request got an HTTP error, an error event, no finish reason, a wrong token count or a broken connection, or it
    ran out of time. One is enough to reject a server.
  causes:
    - The engine crashed or hung, often in a kernel that only this batch size or length reaches.
    - The server or a proxy before it limits requests, or lacks a flag that the test needs.
  fix: read the server's words and the engine's log from that moment
request-repeated:
  meaning: >-
    A request failed only because it had `logprobs` or `ignore_eos`, so it was sent again, and the tests went on, without
    that field. This warns unless the engine is known to fail so. Or the model wrote bytes that are not UTF-8, in a reply
    whose text is not graded, so the request was sent again with a grammar that rules them out. If that skews a level of
    the load three times, its figures come from a measurement in which every request has the grammar.
  causes:
    - TensorRT-LLM breaks a stream with log-probabilities that ends on the model's second end token.
    - vLLM before 0.32 cannot parse what gpt-oss writes past the end of its turn.
    - llama.cpp answers with an error when the model samples bytes that are not UTF-8.
  fix: read the engine's log; if the customer's clients send that field, use a release of the engine that takes it
context-length:
  meaning: The server refused a request because the prompt and the reply do not fit its context.
  causes:
    - The engine was started with a shorter context than the recipe's tests need.
    - llama.cpp shares its context among its parallel slots.
  fix: >-
    raise the engine's context (--max-model-len, --context-length, --max_seq_len and --max_num_tokens, or --ctx-size),
    or lower tests.long_context or the lengths in tests.load
broken-output:
  meaning: >-
    A reply that should be text is a run of one token, a loop, undecodable or empty, or its log-probabilities are NaN.
  causes:
    - A kernel produces NaN on this GPU; a run of "!" is the usual sign.
    - A quantized KV cache lacks its scales, or the weights are damaged.
    - A very small model loops by itself under greedy decoding.
  fix: try another kernel for the quantized layers, a 16-bit KV cache, and no custom all-reduce, one at a time
client-saturated:
  meaning: Preflight could not read the streams as fast as they came, so the figures describe it and not the server.
  causes:
    - Other processes, or the engine itself, take all the CPU cores.
    - The server sends more chunks a second than one core can read.
  fix: leave a CPU core free, or have the engine send several tokens a chunk (--stream-interval in vLLM and SGLang)
quick:
  meaning: The run used --quick, which shortens the load and long lists of questions. It is no acceptance of the recipe.
  fix: run without --quick before a handover

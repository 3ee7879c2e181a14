"""The tests of a running engine, one to a module, and their registry.

`preflight report` imports these modules to display saved runs, so they import the HTTP client and asyncio only inside
the functions that send requests.
"""

from preflight.probes.suite.caches import dropped_streams, prefix_cache, repeatability, speculation
from preflight.probes.suite.correctness import accuracy, answers, decode, fidelity
from preflight.probes.suite.features import images, markup_leak, multilingual, structured_output, tool_call
from preflight.probes.suite.length import full_cache, long_context, long_reply
from preflight.probes.suite.performance import capacity, expected_speed, load, memory_growth, soak

# Reports list the tests in this order. They also run in it, within each phase.
TESTS = [
    answers.TEST,
    decode.TEST,
    fidelity.TEST,
    accuracy.TEST,
    expected_speed.TEST,
    long_reply.TEST,
    load.TEST,
    prefix_cache.TEST,
    repeatability.TEST,
    speculation.TEST,
    dropped_streams.TEST,
    long_context.TEST,
    full_cache.TEST,
    structured_output.TEST,
    tool_call.TEST,
    multilingual.TEST,
    images.TEST,
    capacity.TEST,
    soak.TEST,
    memory_growth.TEST,
    markup_leak.TEST,
]

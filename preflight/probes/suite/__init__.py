"""The tests of a running engine, one to a module, and their registry.

`preflight report` imports these modules to display saved runs, so they import the HTTP client and asyncio only inside
the functions that send requests.
"""

from preflight.probes.suite import answers, decode, load, long_context, soak, tool_call

# Reports list the tests in this order. They also run in it, except that those which load the server come last.
TESTS = [answers.TEST, decode.TEST, load.TEST, tool_call.TEST, long_context.TEST, soak.TEST]

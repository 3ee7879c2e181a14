"""Compares a reply's `usage` with the request, and with the text that arrived."""

import re
from operator import sub
from statistics import median

from preflight.core.facts.probes import Fault, FaultKind
from preflight.probes.client.stream import Reply

_OVERSHOOT = 16  # tokens; a speculative step may carry a reply past its limit
_SHORTEST_TURN = 8  # tokens; fewer are hardly more than the markup around an answer
_MARKUP_TOKENS = 10  # what a reasoning or tool-call parser may keep back; harmony's channels take nine

# English takes about a token for each of these pieces. Anything else takes at most a token a byte.
_LETTERS = re.compile(r" ?[A-Za-z]{1,5}")
_RARE_WORDS = 1.5  # times as many tokens as pieces
_SILENCE_STEPS = 4  # a pause of this many usual steps may hold tokens that print nothing
_SHORTEST_STEP_S = 0.002  # chunks that come quicker than this were read together, and show no pace
_SILENT_SPEEDUP = 2  # a draft model predicts a run of end tokens better than a story


def miscount(reply: Reply, max_tokens: int, *, forced: bool, may_end_turn: bool) -> Fault | None:
    """`may_end_turn` says that this server cannot force the model past the end of its turn."""
    detail = f"`usage` counts {reply.output_tokens} output tokens where {max_tokens} were asked for"
    if reply.output_tokens > max_tokens + _OVERSHOOT:
        return Fault(FaultKind.COUNT, detail)
    if not forced or reply.output_tokens >= max_tokens:
        return None
    if reply.finish_reason == "length":
        reached = reply.input_tokens + reply.output_tokens
        return Fault(FaultKind.COUNT, detail, f"the context may end at {reached} tokens, or the server caps replies")
    if not may_end_turn:
        return Fault(FaultKind.COUNT, detail, "the server stopped early, or it does not honour `ignore_eos`")
    if reply.output_tokens < min(_SHORTEST_TURN, max_tokens / 2) or not "".join(reply.content).strip():
        return Fault(FaultKind.COUNT, detail, "the reply ended before the model had answered")
    return None


def unbacked_tokens(reply: Reply, *, count_pauses: bool = True) -> int:
    """How many of the tokens in `usage` the stream shows no sign of. 0 wherever some tokenizer could explain them."""
    claimed, chunks = reply.output_tokens - reply.hidden_tokens, len(reply.arrivals)
    if claimed <= chunks + _MARKUP_TOKENS:  # the usual case, which must cost nothing
        return 0
    calls = [call.name + call.arguments for call in reply.tool_calls.values()]
    rest, pieces = _LETTERS.subn("", "".join([*reply.reasoning, *reply.content, *calls]))
    other = len(rest.encode(errors="replace")) + rest.count("\n")  # a model past its end prints an end token a line
    printed = max(1, min(chunks, len(reply.content) + len(reply.reasoning)))
    silent_share = (max(0, chunks - printed) + (_silent_steps(reply) if count_pauses else 0)) / printed
    most = max(printed, pieces * _RARE_WORDS + other) * (1 + silent_share * _SILENT_SPEEDUP) + _MARKUP_TOKENS
    likely = max(printed, pieces + other) * (1 + silent_share)
    return 0 if claimed <= most else claimed - round(likely)


def _silent_steps(reply: Reply) -> float:
    """Some engines send no chunk for a special token, but it takes as long to make as any other."""
    gaps = list(map(sub, [*reply.arrivals[1:], reply.finished], reply.arrivals))
    step = max(median(gaps[:-1] or [0]), _SHORTEST_STEP_S)
    return sum(gap / step for gap in gaps if gap > step * _SILENCE_STEPS)

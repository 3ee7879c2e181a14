"""Replies with bytes that are not UTF-8, which a weak model may sample.

Other engines send U+FFFD in their place. llama.cpp's parser (`common_chat_peg_parse` in common/chat.cpp) fails the
request instead, so the reply has no `usage` and cannot be measured.
"""

from dataclasses import dataclass, field, replace

from preflight.probes.client.requests import Request

# A grammar admits only whole characters. The cache would flatter the second attempt.
_ONLY_UTF8 = {"grammar": "root ::= .*", "cache_prompt": False}
_FREE_PROMPTS, _MOST_SHARE = 2, 0.1


def only_utf8(request: Request) -> Request:
    return replace(request, extra={**_ONLY_UTF8, **request.extra})


@dataclass
class Allowance:
    """A healthy model seldom writes such bytes, unless the prompt is in another script."""

    requests: int = 0
    prompts: set[int] = field(default_factory=set)  # a greedy reply to the same prompt has them again

    def covers(self, request: Request) -> bool:
        if not request.prompt.isascii():
            return True
        self.prompts.add(hash(request.prompt))
        return len(self.prompts) <= _FREE_PROMPTS + self.requests * _MOST_SHARE

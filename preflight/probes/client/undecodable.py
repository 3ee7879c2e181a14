"""Replies with bytes that are not UTF-8, which a weak model may sample.

Other engines send U+FFFD in their place. llama.cpp's parser (`common_chat_peg_parse` in common/chat.cpp) fails the
request instead, so the reply has no `usage` and cannot be measured.
"""

from dataclasses import dataclass, field, replace

from preflight.checks.serving import garbage
from preflight.probes.client.requests import Request
from preflight.probes.client.stream import Reply

# It admits only whole characters, so it would also hide a broken server's bytes. No other field avoids the error in
# the chat API: the template's parser replaces a request's `chat_parser` (tools/server/server-common.cpp).
UTF8_GRAMMAR = {"grammar": "root ::= .*"}
_MOST_SAVED, _EARNED = 2, 1 / 20  # prompts that may fail at once, and what each sound reply gives back
_GARBAGE_BYTES = 4  # more than one broken character leaves


def only_utf8(request: Request) -> Request:
    """For a second attempt, which the cache would flatter."""
    return replace(request, extra={**UTF8_GRAMMAR, "cache_prompt": False, **request.extra})


def is_garbage(request: Request, reply: Reply) -> bool:
    """Whether more is wrong than a stray byte. The stream ends at the first, and the error quotes the rest too."""
    text = reply.unparsed_text or reply.streamed_text
    many = request.prompt.isascii() and text.count("\ufffd") >= _GARBAGE_BYTES
    return bool(many or reply.bad_logprobs or garbage.in_forced(text, 0))


@dataclass
class Allowance:
    """A healthy model seldom writes such bytes, unless the prompt is in another script.

    Little can be saved up, so that a long healthy stretch does not excuse a server that breaks late or under load.
    """

    left: float = _MOST_SAVED
    prompts: set[int] = field(default_factory=set)  # a greedy reply to the same prompt has them again

    def earn(self) -> None:
        self.left = min(self.left + _EARNED, _MOST_SAVED)

    def covers(self, request: Request) -> bool:
        if request.prompt.isascii() and hash(request.prompt) not in self.prompts:
            if self.left < 1:
                return False
            self.left -= 1
            self.prompts.add(hash(request.prompt))
        return True

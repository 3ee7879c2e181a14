"""Finds credentials whose values are not known in advance, by their names and their formats."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

Span = tuple[int, int]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"\w*(?:password|passwd|passphrase|secret|credential)s?"
    r"|pw|pwd|creds|auth|authorization|bearer|jwt|cookie|sas"
)
_KEY_WORDS = {"key", "keys", "token"}  # these have harmless meanings too
_KINDS_OF_KEY = {"api", "access", "admin", "auth", "hf", "private", "secret", "session", "account", "license", "master"}
_RUN_TOGETHER = re.compile(rf"\w*(?:{'|'.join(_KINDS_OF_KEY)})(?:key|token)s?")  # secretkey, hftoken
_IN_VARIABLES = {"pin", "pat", "dsn", "headers"}  # secrets only as the last word of a variable: GITHUB_PAT
_COMPILER_PASSES = {"custom", "grad", "fusion", "graph", "inductor", "forward", "backward", "per", "one", "single"}
_NOT_OF_A_KEY = {
    *("eos", "bos", "pad", "unk", "sep", "cls", "mask", "start", "end", "stop", "think", "image", "video", "audio"),
    *("per", "first", "next", "new", "cache"),
}
_ABOUT_A_SECRET = {
    *("file", "path", "dir", "sock", "type", "mode", "method", "config", "manager", "name", "url"),
    *("threshold", "limit", "size", "count", "len", "block", "timeout", "ttl"),
}
_SWITCHES = {"no", "use", "enable", "disable"}

# Each pattern starts with a literal, which `re` finds quickly. They run on the text in lower case.
_SET_TO = rb"""[\w.-]{0,60}(?:\\*['"] ?[=:] ?|=|: ?| = (?=['"]))"""
_NO_COUNT = rb"(?! ?\d{1,7}\b)"  # as in SGLang's "#new-token: 128", which is on every line
_ASSIGNMENTS = [
    *(re.compile(word + _SET_TO + _NO_COUNT) for word in (b"key", b"token")),
    *(re.compile(word + _SET_TO) for word in (b"pass", b"pwd", b"secret", b"cred", b"auth", b"cookie", b"_string")),
]
_FLAG = re.compile(r"""--([a-z][\w.-]{1,120})(?: +|['"], (?=['"]))""")
_NAME = re.compile(r"""(?<![\w.-])([\w.-]{1,120})\\*['"]? ?[=:] ?$""")
# The parts of `-v ./secrets:/secrets:ro`. A key in base64 has slashes too, but also capitals.
_MOUNT_SOURCE = re.compile(r"""(?<![^\s'"=:,(\[])(?:[.~$][^\s'":/]*)?/(?!/)[^\s'":]*\Z""")
_MOUNT_TARGET = re.compile(r""":(?:(?:/[a-z.][a-z\d._-]*)+/?|r[ow]|[zZ])(?![^\s'":,\]])""")
_USUAL_FOLDER = re.compile(r":/(?:run|etc|root|home|var|usr|opt|srv|mnt|tmp|app|data|models|workspace)/")
_LONGEST_SOURCE = 300
_SCHEME = r"(?:(?i:Basic|Bearer|Digest|Token|ApiKey)(?: |%20))"
_VALUE = re.compile(
    r"""b?(?P<quote>\\*['"])(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n]))*)"""
    r"""|\[(?P<list>\\*['"][^\]\n]*)"""
    rf"""|(?P<bare>{_SCHEME}?[^\s'"\\\[{{(<$-](?:[^\s'"]*[^\s'"\\,;)\]}}])?)"""
)
_NO_SECRET = re.compile(rf"(?i:none|null|true|false)?|{_SCHEME}?(?:[\w.-]*[:=])?(?:\$\{{\w+\}}|[\[<]redacted[\]>])")
_CODE_OR_PROSE = re.compile(r"(?=\D*$).*[._(].*|[A-Z]+|[A-Za-z]{1,7}|\d{1,2}")  # args.api_key, KEY, "or"
_MAX_PROSE_LENGTH = 100
_SHAPES = [
    (hint, re.compile(pattern))
    for hint, pattern in [
        ("Bearer ", r"Bearer ([\w.~+/=-]{8,})"),
        ("Basic ", r"Basic ((?=[A-Za-z]*[\d=]|[A-Z]?[a-z]+[A-Z][a-z]*[A-Z])[A-Za-z0-9+/]{8,}={0,2})"),
        ("hf_", r"(hf_[A-Za-z0-9]{30,})"),
        ("sk-", r"(sk-(?<![\w-]sk-)[\w-]{20,})"),
        ("eyJ", r"(eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),  # a JSON web token
        # A URL's user info. The password may hold an @ or a slash that should have been escaped.
        ("@", r"""://([^\s/:'"]{0,200}:(?!\d+[/,])[^\s'",]{1,500}|[^\s/'"]{1,700})@(?!sha256)"""),
        # A URL's query, if it has a value that is long enough to be a signature.
        ("?", r"""://[^\s?'"]{1,1000}\?((?=[^\s'"]{0,2000}?(?:=[^\s&'"]{8}|\$\{)|\[redacted)[^\s'"]*[^\s'"\\,)])"""),
    ]
]


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """For a variable, a flag or a key in JSON: HF_TOKEN_READ, --api-key and secretKey, but not eos_token."""
    words = [word.lower() for word in _WORD.findall(name.rpartition(".")[2])]
    if not words or words[-1] in _ABOUT_A_SECRET or words[0] in _SWITCHES or name == "PWD":
        return False
    if words[-2:] == ["connection", "string"]:
        return True
    if any(_SECRET_WORD.fullmatch(word) or _RUN_TOGETHER.fullmatch(word) for word in words):
        return True
    for position, word in enumerate(words):
        before, is_last = words[position - 1] if position else "", position == len(words) - 1
        if before in _KINDS_OF_KEY and word in (*_KEY_WORDS, "tokens"):
            return True
        if word in _KEY_WORDS and before not in _NOT_OF_A_KEY and (name.isupper() or (is_last and word != "keys")):
            return True
    if words[-1] == "pass":
        return _COMPILER_PASSES.isdisjoint(words)
    return words == ["pin"] or (words[-1] in _IN_VARIABLES and name.isupper())


def credentials_in(text: str) -> Iterator[Span]:
    """The spans may overlap. A placeholder such as `${VAR}` is not a credential."""
    for start, end in (*_assigned(text), *_after_flags(text), *shapes_in(text)):
        if not is_placeholder(text[start:end]):
            yield start, end


def shapes_in(text: str) -> Iterator[Span]:
    for hint, shape in _SHAPES:
        if hint in text:
            yield from (match.span(1) for match in shape.finditer(text))


def is_placeholder(value: str) -> bool:
    """Such as None, `${KEY}`, `Bearer ${KEY}` and `user:${PASSWORD}`."""
    return bool(_NO_SECRET.fullmatch(value))


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with overlapping ones merged."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def replaced(text: str, spans: Iterable[Span], replacement: Callable[[Span], str]) -> str:
    pieces, position = [], 0
    for span in merged(spans):
        pieces += [text[position : span[0]], replacement(span)]
        position = span[1]
    return "".join([*pieces, text[position:]])


def _assigned(text: str) -> Iterator[Span]:
    """As in NAME=value, 'name': 'value' and Name: value."""
    lowered = text.encode("ascii", "replace").lower()  # a byte for each character, so that positions are kept
    for pattern in _ASSIGNMENTS:
        done = 0
        for match in pattern.finditer(lowered):
            if match.end() < done:
                continue
            word_start = text[max(0, match.start() - 60) : match.start()].rpartition(" ")[2]
            name = _NAME.search(word_start + text[match.start() : match.end()])
            if not name or not is_secret_name(name[1]) or _is_mount(text, match.end() - 1):
                continue
            value = _VALUE.match(text, match.end())
            if value and not (value["bare"] and _is_code_or_prose(name[1], name[0], value["bare"])):
                yield value.span(value.lastgroup or 0)
                done = value.end()


def _is_mount(text: str, colon: int) -> bool:
    """A named volume reads like `password:/a/b`, so it counts only with a usual target, as `secrets:/run/secrets`."""
    return bool(
        _MOUNT_TARGET.match(text, colon)
        and (_USUAL_FOLDER.match(text, colon) or _MOUNT_SOURCE.search(text, max(0, colon - _LONGEST_SOURCE), colon))
    )


def _is_code_or_prose(name: str, assignment: str, value: str) -> bool:
    """Whether an unquoted value looks like code in a traceback, or the rest of a sentence, rather than a secret."""
    if len(value) > _MAX_PROSE_LENGTH:
        return False
    if assignment.endswith("=") and (name.isupper() or name.startswith("--")):
        return value.isdecimal() and len(value) <= 2
    if name.lower() in (*_KEY_WORDS, "auth", "pass"):
        return not (len(value) >= 8 and re.search(r"\d", value) and "." not in value)
    return bool(_CODE_OR_PROSE.fullmatch(value)) and not (assignment.endswith("=") and value.isalpha())


def _after_flags(text: str) -> Iterator[Span]:
    for flag in _FLAG.finditer(text):
        value = is_secret_name(flag[1]) and _VALUE.match(text, flag.end())
        if value and not (value["bare"] and _CODE_OR_PROSE.fullmatch(value["bare"])):
            yield value.span(value.lastgroup or 0)

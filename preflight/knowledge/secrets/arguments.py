"""Where the secrets are on a command line: in variables, in flags, in a flag's JSON and in URLs."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from preflight.core.util.args import canonical
from preflight.core.util.credentials import Span, credentials_in, is_secret_name, merged, shapes_in
from preflight.knowledge.secrets.variables import engine_entries, is_harmless
from preflight.knowledge.secrets.vocabulary import is_vocabulary

_FLAG = re.compile(r"(--[A-Za-z][^=\s]*|-e(?=\w+=)|-[A-Za-z][\w.+-]*(?==|$))=?")
VARIABLE_FLAGS = ("-e", "--env")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_IN_SCRIPT = re.compile(r"""(?<![^\s;'"])([A-Z][A-Z0-9_]*)=(?:"([^"]*)"|'([^']*)'|([^\s;'"]*))""")
_JSON_TOKEN = re.compile(
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>(?:[^'\\]|\\.)*)'|(?P<bare>\$\{\w+\}|\[redacted\]|[\w.+-]+))"""
    r"(?P<colon>\s*:)?|(?P<open>[{\[])|(?P<close>[}\]])"
)
# Sections that an engine hands to a plug-in or a storage client unread, such as kv_connector_extra_config. Their keys
# can be anything, so text is shown there only under a key that is known to be harmless.
_OPEN_SECTION = re.compile(r"(?:extra|additional|linker|watermark).config|headers|env.(?:vars|overrides)|credential")
_VARIABLES_SECTION = re.compile(r"(?:--)?env.(?:vars|overrides)")
_HARMLESS_KEY = re.compile(
    r".*(?:connector|role|backend|protocol|method|mode|type|format|policy|size|device|model|class|module|version"
    r"|host|hostname|addr|address|server|ip|port|url|uri|endpoint|region|bucket|namespace|prefix|pattern"
    r"|path|dir|file|name|user)s?",
    re.IGNORECASE,
)


class Secret(NamedTuple):
    word: int  # the index of the word on the command line
    start: int
    end: int
    owner: str  # the variable or the flag that it is in
    name: str  # the variable, the flag or the JSON key whose value it is
    place: Literal["variable", "flag", "json", "script"]  # a script is the text of `sh -c`
    is_passed_to_a_container: bool = False  # as `-e NAME=value` is


def find_secrets(words: Sequence[str]) -> list[Secret]:
    """Includes the places where a secret has been replaced by `${VAR}` or the mask."""
    found: list[Secret] = []
    long_flags: dict[str, str] = dict(engine_entries("short_flags"))
    flag, values, after_env = "", 0, False
    for index, word in enumerate(words):
        start = 0
        is_dashed_key = is_secret_name(flag) and not values and re.fullmatch(r"-[^-].{7,}", word)
        if not is_dashed_key and (match := _FLAG.match(word)):
            flag, values, start = canonical(long_flags.get(match[1], match[1])), 0, match.end()
            after_env = after_env and not flag.startswith("--")
        if not (value := word[start:]):
            continue
        values += 1
        assigned = ASSIGNMENT.fullmatch(value)
        if _is_variable(path := flag.split(".")):
            found += (
                Secret(index, start + a, start + b, flag, name, "flag") for (a, b), name in _in_value(path, value)
            )
        elif is_secret_name(flag) and (values == 1 or flag == "--api-key"):  # vLLM takes several keys
            found.append(Secret(index, start, len(word), flag, flag, "flag"))
            flag = flag if flag == "--api-key" else ""  # a launcher's flag may be followed by the engine's executable
        elif re.fullmatch(r"-[a-z]*c", flag) and " " in value and value[0] != "{":
            found += (Secret(index, *span, "command", name, "script") for span, name in _in_script(word))
        elif assigned and (after_env or flag in VARIABLE_FLAGS or (assigned[1].isupper() and "lora" not in flag)):
            name, begin = assigned[1], start + assigned.start(2)
            if not is_harmless(name, assigned[2]):
                found.append(Secret(index, begin, len(word), name, name, "variable", flag in VARIABLE_FLAGS))
        else:
            place: Literal["json", "flag"] = "json" if value.lstrip().startswith(("{", "[")) else "flag"
            parts = _in_json(flag, value) if place == "json" else _in_value(path, value)
            found += (Secret(index, start + a, start + b, flag or "command", name, place) for (a, b), name in parts)
        after_env = after_env or word.rpartition("/")[2] == "env"
    return found


def rewrite_secrets(words: Sequence[str], new_text: Callable[[Secret, str], str]) -> list[str]:
    """`new_text` is given each secret and its text, in order."""
    changes = [(secret, new_text(secret, text_of(secret, words))) for secret in find_secrets(words)]
    rewritten = list(words)
    for secret, text in reversed(changes):
        word = rewritten[secret.word]
        rewritten[secret.word] = word[: secret.start] + text + word[secret.end :]
    return rewritten


def text_of(secret: Secret, words: Sequence[str]) -> str:
    return words[secret.word][secret.start : secret.end]


def _is_variable(path: Sequence[str]) -> bool:
    """Such as env_overrides.NCCL_DEBUG, which TensorRT-LLM puts into its environment."""
    return len(path) > 1 and bool(_VARIABLES_SECTION.fullmatch(path[-2])) and not any(map(is_secret_name, path[:-1]))


def _in_value(path: Sequence[str], value: str) -> Iterator[tuple[Span, str]]:
    """`path` is the flag and the keys below it, from JSON or from a dotted flag such as --load-config.password."""
    name = path[-1]
    is_open = len(path) > 1 and any(_OPEN_SECTION.search(step.lower()) for step in path[:-1])
    is_known = _HARMLESS_KEY.fullmatch(name) or re.fullmatch(r"[-\d.]+|[/~].*/.*", value)
    if _is_variable(path):
        if not is_harmless(variable := name.replace("-", "_"), value):  # a dotted flag is in its canonical spelling
            yield (0, len(value)), variable
    elif any(map(is_secret_name, path)) or (is_open and not is_known and not is_vocabulary(value)):
        yield (0, len(value)), name
    else:
        yield from ((span, name) for span in merged([*shapes_in(value), *credentials_in(value)]))


def _in_key(path: Sequence[str], key: str) -> Iterator[tuple[Span, str]]:
    """Below a secret's name, a key is a secret too unless it names a field: {"api_keys": {"KEY": "its owner"}}."""
    if any(map(is_secret_name, path)) and not (
        re.fullmatch(r"[A-Za-z_-]+", key)
        and (is_secret_name(key) or _HARMLESS_KEY.fullmatch(key) or is_vocabulary(key))
    ):
        yield (0, len(key)), path[-1]
    else:
        yield from ((span, path[-1]) for span in merged(shapes_in(key)))


def _in_json(flag: str, text: str) -> Iterator[tuple[Span, str]]:
    """Scans tokens, because a JSON parser gives no positions, and invalid JSON can hold secrets too."""
    parents: list[list[str]] = []
    path = flag.split(".")
    for token in _JSON_TOKEN.finditer(text):
        if token["open"]:
            parents.append(path)
        elif token["close"]:
            path = parents.pop() if parents else path
        else:
            kind = next(kind for kind in ("double", "single", "bare") if token[kind] is not None)
            value, offset = token[kind], token.start(kind)
            if token["colon"] and parents:
                path, parts = [*parents[-1], value], _in_key(parents[-1], value)
            elif value and (kind != "bare" or value.lower() not in ("true", "false", "null", "none")):
                parts = _in_value(path, value)
            else:
                continue
            yield from (((offset + a, offset + b), name) for (a, b), name in parts)


def _in_script(text: str) -> Iterator[tuple[Span, str]]:
    named = {
        match.span(match.lastindex or 0): match[1]
        for match in _IN_SCRIPT.finditer(text)
        if not is_harmless(match[1], value := match[match.lastindex or 0]) and not value.startswith("$")
    }
    return ((span, named.get(span, "secret")) for span in merged([*named, *credentials_in(text)]))

"""What may be shown of how an engine was started, and what must be masked in all that it prints."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

from preflight.core.facts.serving import LaunchFacts
from preflight.core.util.credentials import credentials_in, is_placeholder, is_secret_name
from preflight.core.util.secrets import MASK, SHORT_BELOW, Redactor, fingerprint
from preflight.knowledge.secrets.arguments import find_secrets, rewrite_secrets, text_of
from preflight.knowledge.secrets.variables import is_harmless
from preflight.knowledge.secrets.vocabulary import contains_words, is_kernel_name, is_vocabulary

IN_CONFIG = "config "  # starts the name of the fingerprint of a config file's setting
# Values whose only secret part is a reference: `Authorization=Bearer ${KEY}`, `redis://:${KEY}@host`.
_AROUND_A_REFERENCE = re.compile(r"(?:[\w-]+[=:] ?)?(?P<header>[^=:]+)|\w+://(?P<user>[^@]+)@[\w.:-]+(?:/\d*)?")
_QUOTED_ASSIGNMENT = re.compile(r"""(?<=['".])([\u2010-\u2015\u2212-]*[A-Za-z_][\w-]*)=([^\n]+?)(?=: '|'|$)""")


def shown_value(name: str, value: str) -> str:
    """A variable's value as a recipe spells it, or the mask."""
    around = _AROUND_A_REFERENCE.fullmatch(value)
    is_reference = "${" in value and around and is_placeholder(around["header"] or around["user"])
    return value if is_reference or is_harmless(name, value) else MASK


def hidden_launch(
    launch: LaunchFacts, redact: Callable[[str], str] = str, *, fingerprinted: bool = True
) -> LaunchFacts:
    """Masks each secret. A launch that has fingerprints is masked already; an older report's launch has none.

    `redact` is for the names of settings, which may be secrets too.
    """
    if launch.fingerprints is not None:
        return launch
    by_owner: dict[str, list[str]] = defaultdict(list)
    for secret in find_secrets(launch.command):
        by_owner[redact(secret.owner)].append(text_of(secret, launch.command))
    variables = launch.inherited | launch.env
    by_owner.update({name: [value] for name, value in variables.items() if not is_harmless(name, value)})
    settings = launch.config or {}
    keys = dict(_shown_keys(settings, redact))
    shown = {keys[key]: _shown_setting(key, value) for key, value in settings.items()}
    by_owner.update({IN_CONFIG + keys[key]: [value] for key, value in settings.items() if shown[keys[key]] != value})
    values = {name: "\0".join(texts) for name, texts in by_owner.items() if fingerprinted}
    return LaunchFacts(
        command=tuple(rewrite_secrets(launch.command, lambda _, text: text if is_placeholder(text) else MASK)),
        env={name: shown_value(name, value) for name, value in launch.env.items()},
        inherited={name: shown_value(name, value) for name, value in launch.inherited.items()},
        config=launch.config and shown,
        fingerprints={
            name: fingerprint(name, value) for name, value in values.items() if MASK not in value and "${" not in value
        },
    )


def _shown_keys(keys: Iterable[str], redact: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    """Each dotted key with its masked form. Those that then read alike are numbered."""
    seen: Counter[str] = Counter()
    for key in keys:
        shown = ".".join(map(redact, redact(key).split(".")))
        seen[shown] += 1
        yield key, shown if seen[shown] == 1 else f"{shown} ({seen[shown]})"


def _shown_setting(key: str, value: str) -> str:
    """A config file's value is masked as that of a flag is."""
    return rewrite_secrets([_as_flag(key, value)], lambda *_: MASK)[0].partition("=")[2]


def _as_flag(key: str, value: str) -> str:
    return "--" + re.sub(r"[\s=]", "-", key) + f"={value}"


def hidden_settings(settings: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """As `hidden_values`, for a config file. An engine prints a key as the file spells it, and a list item by item."""
    for key, value in settings.items():
        for name, text in hidden_values({}, [_as_flag(key, value)]):
            if not text.startswith('{"'):  # a section is printed in other spellings, and its fields' names are public
                yield from ((name, text), (key.rpartition(".")[2], text))
            if text.startswith(("[", '{"')):
                for field, item in hidden_values({}, [f"--secret.items={text}"]):
                    yield from ((name, item), (field, item))


def without_assigned_values(message: str) -> str:
    """Masks the value in an error message that quotes a misplaced 'NAME=value'."""
    return _QUOTED_ASSIGNMENT.sub(lambda match: f"{match[1]}={shown_value(match[1], match[2])}", message)


def hidden_values(variables: Mapping[str, str], *command_lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The name and value of each secret in the variables and command lines, with JSON escapes decoded."""
    yield from ((name, value) for name, value in variables.items() if not is_harmless(name, value))
    for words in command_lines:
        for secret in find_secrets(words):
            text = text_of(secret, words)
            with suppress(ValueError):
                text = json.loads(f'"{text}"') if secret.place == "json" else text
            yield secret.name, text


def build_redactor(hidden: Iterable[tuple[str, str]], public: str = "") -> Redactor:
    """`hidden` has names with their values. `public` is text that the report shows anyway, such as the model's name.

    A value that an engine may also print for its own reasons is masked only beside its name, so no verdict changes.
    """
    anywhere, beside = [], []
    for name, value in hidden:
        if not value or is_placeholder(value):
            continue
        if not (is_vocabulary(name) and is_vocabulary(value)):  # as in the engine's own "quantization=fp8"
            beside.append((name, value))
        for part, is_credential in _parts(value, is_secret_name(name)):
            if not is_common(part, is_credential=is_credential) and not contains_words(part.lower(), public.lower()):
                anywhere.append(part)
    return Redactor(anywhere, beside)


def is_common(value: str, *, is_credential: bool = False) -> bool:
    """Whether this text is likely to appear in a log by coincidence, such as a short number or a kernel's name."""
    is_path = re.match(r"/[^/:]+", value)
    if len(value) < (3 if is_credential else 6) or (is_path and os.path.isdir(is_path[0])):  # noqa: PTH112 (never raises)
        return True
    is_number = re.fullmatch(r"[\d.,: -]*", value) and (not is_credential or len(value) < SHORT_BELOW)
    return bool(is_number) or is_vocabulary(value) or is_kernel_name(value)


def _parts(value: str, is_credential: bool) -> Iterator[tuple[str, bool]]:
    """Parts that an engine may print alone, such as one key of a list, each with whether it is a credential."""
    yield value, is_credential
    for part in re.split(r"""[\s,;&"]+|=(?=[^=])""", value):
        if (is_credential and "," in value) or (len(part) >= SHORT_BELOW and not re.fullmatch(r"[A-Za-z_.-]+", part)):
            yield part, is_credential
    credentials = [value[start:end] for start, end in credentials_in(value)]
    for text in (*credentials, *([value] if ":" in value and "/" not in value else [])):
        password = text.partition(":")[2] or text
        yield from ((spelling, bool(credentials) or is_credential) for spelling in (password, unquote(password)))

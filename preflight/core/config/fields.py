"""Field types that accept the usual spellings of a value and normalize them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from preflight.core.names import Format
from preflight.core.util.shellwords import split_words


def _without_nul(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("this holds a NUL character or half a surrogate pair")
    return text


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("this must not be empty")
    return text.strip()


def comma_separated(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _words(value: Any) -> Any:
    """A pasted command line as a list. An item that holds a flag and its value is split too."""
    if not isinstance(value, list):
        return split_words(value) if isinstance(value, str) else value
    words: list[Any] = []
    for item in value:
        words += split_words(item) if isinstance(item, str) and re.match(r"--?[A-Za-z][\w.-]*\s", item) else [item]
    return words


def _no_typography(word: str) -> str:
    if re.match("[\u2010-\u2015\u2212]-?[A-Za-z]", word):
        raise ValueError(f"'{word}' starts with a typographic dash; type the flag with plain hyphens")
    if re.match("(?:--?[\\w.-]+=)?[{\\[]?[\u2018\u201c\u201e]", word):
        raise ValueError("this starts with a curly quotation mark; type plain ones")
    return word


def _device(text: str) -> str:
    if re.fullmatch(r"[0-9]{1,4}", text):
        return str(int(text))
    if re.fullmatch(r"GPU-[0-9a-f-]{8,36}", text, re.IGNORECASE):
        return f"GPU-{text[4:].lower()}"
    raise ValueError(f"'{text}' is neither a GPU's index nor its UUID (GPU-...), as `nvidia-smi -L` lists them")


def matching(pattern: str, message: str) -> AfterValidator:
    """Refuses text that does not match. In `message`, `{}` stands for the text."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(message.format(text))
        return text

    return AfterValidator(check)


def readable_schema(known: int) -> AfterValidator:
    def check(schema: int) -> int:
        if schema != known:
            raise ValueError(f"this release reads schema {known}, not {schema}; a higher one needs a newer Preflight")
        return schema

    return AfterValidator(check)


def one_or_more(item: dict[str, Any]) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [item, {"type": "array", "items": item}]})


_SCALAR = {"type": ["string", "number", "boolean"]}
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Scalar = Annotated[str, AfterValidator(_without_nul), WithJsonSchema(_SCALAR)]
Text = Annotated[Scalar, AfterValidator(_filled)]
Words = Annotated[
    list[Annotated[Scalar, AfterValidator(_no_typography)]], BeforeValidator(_words), one_or_more(_SCALAR)
]
Formats = Annotated[
    list[Format], BeforeValidator(comma_separated), Field(min_length=1), one_or_more({"enum": list(map(str, Format))})
]
Devices = Annotated[
    list[Annotated[str, AfterValidator(_device)]], BeforeValidator(comma_separated), one_or_more(_SCALAR)
]
Texts = Annotated[list[Text], OneOrMore, one_or_more({"type": "string"})]
Variable = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "'{}' is not the name of an environment variable")]
Image = Annotated[
    str, matching(r"[A-Za-z0-9][\w.:/@-]*", "'{}' is not an image reference, such as vllm/vllm-openai:v0.35.0")
]
ImageId = Annotated[str, matching("sha256:[0-9a-f]{64}", "write sha256: and 64 digits, as `preflight pin` does")]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Tokens = Annotated[int, Field(ge=1, le=10_000_000)]

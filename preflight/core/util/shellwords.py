"""Splits a command line that was pasted into a recipe. No shell sees it."""

import json
import re
import shlex

# White space, and a line's continuation, which YAML may have folded into a backslash and a space.
_GAP = re.compile(r"(?:\s|\\(?=\s|$))*")
_WORD = re.compile(r"""(?:[^\s'"\\]|\\[^\n]|'[^']*'|"(?:[^"\\]|\\.)*")+""", re.DOTALL)
_BEFORE_JSON = re.compile(r"(?:--?[\w.-]+=)?(?=[{\[])")


def split_words(text: str) -> list[str]:
    """As a shell would, but bare JSON keeps its quotes. Raises ValueError."""
    words, position = [], 0
    while (position := _end(_GAP, text, position)) < len(text):
        if text[position] == "#":
            if "\n" not in text.strip():  # YAML has joined the lines, so the comment's end is lost
                raise ValueError("cannot tell where this comment ends; write the arguments after `|`, not `>`")
            position += len(text[position:].partition("\n")[0])
        elif end := _end_of_json(text, position):
            words.append(text[position:end])
            position = end
        elif word := _WORD.match(text, position):
            words += shlex.split(word[0])
            position = word.end()
        else:
            raise ValueError("cannot split this into arguments: no closing quotation")
    return words


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _end_of_json(text: str, position: int) -> int | None:
    if not (lead := _BEFORE_JSON.match(text, position)):
        return None
    try:
        end = json.JSONDecoder().raw_decode(text, lead.end())[1]
    except (ValueError, RecursionError):
        return None
    return None if text[end : end + 1].strip() else end

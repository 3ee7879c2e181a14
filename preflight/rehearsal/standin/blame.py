"""Tells the engine's own refusal from an error that the stand-in may have caused. In doubt it is the stand-in's."""

import dis
import linecache
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType, TracebackType
from typing import Any

# A refusal is raised on purpose, with a message. A TypeError or an AttributeError is what an incomplete stand-in gives.
_DELIBERATE = (ValueError, RuntimeError, AssertionError, KeyError)
# A file that only the server may have.
_NO_FILE = r"no such file|does(?: not|n't) exist|(?:can't|cannot|could(?: not|n't)) (?:find|locate|open)"
# What a rehearsal lacks: a device, a driver, memory, peers, weights, a network, and such files.
# An error that only points to the log follows another, which was caught and may be anyone's.
_LACKING = re.compile(
    r"stand-in|\bmeta\b|\bfake|dummy|cuda (?:tensor|device|error|driver)|cudaError|\bdriver|nvml|undefined symbol"
    r"|(?:out of|free|available) memory|communicator|not initialized|tokenizer|processor|safetensors"
    rf"|offline|connect(?!or)|download|not found|{_NO_FILE}|(?:check|see) the logs?\b"
    r"|\brepo(?:sitory)?\b(?![\s\S]*trust_remote_code)",
    re.IGNORECASE,
)
# A check of where a tensor is, or that something was set up, as its source reads.
_ABOUT_THE_SETUP = re.compile(r"\.(?:device|is_meta|is_cuda|is_cpu)\b(?!\()|data_ptr|is_pinned|assert .* is not None")
# These read the command line and the checkpoint's config for the engine.
_READERS = ("pydantic", "transformers", "huggingface_hub", "compressed_tensors")
_guessed_under: set[CodeType] = set()
_shapes_are_real = True


class ArgumentsRefused(BaseException):
    """The engine's parser would have printed this, and exited."""


def note_guess() -> None:
    """A guessed value may trip a check in any function that is running now."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        _guessed_under.add(frame.f_code)
        frame = frame.f_back


def note_guessed_shape() -> None:
    """A wrong shape stays in the model, and may trip any later check."""
    global _shapes_are_real
    _shapes_are_real = False


def is_refusal(error: BaseException, package: str) -> bool:
    """`package` is the engine's."""
    if isinstance(error, ArgumentsRefused):
        return not re.search(_NO_FILE, str(error), re.IGNORECASE)
    return _shapes_are_real and all(_is_deliberate(each, package) for each in _causes(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        for problem in _validation_problems(error):
            yield from _causes(inner if isinstance(inner := problem.get("ctx", {}).get("error"), Exception) else None)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _validation_problems(error: Any) -> list[dict[str, Any]]:
    return list(error.errors()) if type(error).__module__.startswith("pydantic_core") else []


def _is_deliberate(error: BaseException, package: str) -> bool:
    steps = _steps(error)
    if not (steps and words(error)) or any(each.tb_frame.f_code in _guessed_under for each in steps[-2:]):
        return False
    frame = steps[-1].tb_frame
    raiser = frame.f_globals.get("__name__", "").partition(".")[0]
    if raiser not in (package, *_READERS) or not isinstance(error, _DELIBERATE) or _LACKING.search(words(error)):
        return False
    if _validation_problems(error):
        return True
    # Any other instruction called into compiled code, whose complaint is about the stood-in tensors or driver.
    raised = dis.opname[frame.f_code.co_code[steps[-1].tb_lasti]] == "RAISE_VARARGS"
    return raised and not _ABOUT_THE_SETUP.search(_source(steps[-1]))


def _steps(error: BaseException) -> list[TracebackType]:
    steps, step = [], error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    return steps


def _source(step: TracebackType) -> str:
    """The line, and the three before it, which hold the condition of a `raise`."""
    lines = linecache.getlines(step.tb_frame.f_code.co_filename)
    return "".join(lines[max(step.tb_lineno - 4, 0) : step.tb_lineno]).strip()


def _problem_text(problem: dict[str, Any]) -> str:
    inner = problem.get("ctx", {}).get("error")
    return words(inner) if isinstance(inner, Exception) else str(problem["msg"])


def words(error: BaseException) -> str:
    """The message without pydantic's copy of the whole input."""
    if problems := _validation_problems(error):
        texts = ((".".join(map(str, each["loc"])), _problem_text(each)) for each in problems)
        return "; ".join(f"{field}: {text}" if field else text for field, text in texts)
    if error.args and isinstance(error.args[0], str):
        with suppress(TypeError, ValueError):  # some are raised with a logger's arguments
            return error.args[0] % error.args[1:] if error.args[1:] else error.args[0]
    return str(error)

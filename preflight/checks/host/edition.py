"""Whether a GPU is the one that an order names. Words are compared, never substrings: a Max-Q's name has
"Workstation Edition" in it, and an L40S's has "L40"."""

import re

from preflight.core.facts.host import Gpu

_MEMORY = r"\b([0-9]{1,4})\s*gi?b\b"
_SPELLINGS = {
    r"max[\W_]*q": " maxq ",
    r"dgx[\W_]*spark": " gb10 ",
    r"pci[\W_]*e(xpress)?": " pcie ",
    r"sxm\d?": " sxm ",
    rf"{_MEMORY}|(hbm|gddr)\d\w?": " ",  # the memory size is checked against the GPU's memory, not its name
    r"\bws\b": " workstation ",
    r"\bse\b": " server ",
    r"(?<=rtx)(?=pro)": " ",
}
_FILLERS = {"nvidia", "geforce", "rtx", "tesla", "jetson", "agx", "edition", "generation", "gpu", "card"}
_EDITIONS = ("maxq", "server", "workstation", "nvl", "sxm", "pcie")  # the first that a name has is its edition
_UNNAMED = {"graphics", "device"}  # the driver calls a GPU that it does not know "Graphics Device"


def is_edition(gpu: Gpu, ordered: str) -> bool | None:
    """None if the names do not decide it, such as when only one of them states an edition."""
    has, wanted = _words(gpu.name), _words(ordered)
    if has == _UNNAMED or not wanted:
        return None
    edition, wanted_edition = _edition(has), _edition(wanted)
    if edition and wanted_edition and edition != wanted_edition:
        return False
    model, wanted_model = has - set(_EDITIONS), wanted - set(_EDITIONS)
    if gpu.arch.capability[0] >= 10 and ("blackwell" in wanted or wanted_edition or "pro" in wanted):
        # Any one of these sets an RTX PRO 6000 Blackwell apart from the older GPUs of that number.
        model, wanted_model = model - {"blackwell", "pro"}, wanted_model - {"blackwell", "pro"}
        if "pro" in wanted and "pro" not in has:
            return False
    if wanted_model and model != wanted_model:
        return False
    return True if edition == wanted_edition else None


def memory_in(edition: str) -> int | None:
    """In GB. Some GPUs come in two sizes, under names that differ in nothing else."""
    match = re.search(_MEMORY, edition.lower())
    return int(match[1]) if match else None


def _edition(words: set[str]) -> str | None:
    return next((edition for edition in _EDITIONS if edition in words), None)


def _words(name: str) -> set[str]:
    text = name.lower()
    for pattern, spelling in _SPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    return set(re.findall(r"[a-z]+|[0-9]+", text)) - _FILLERS

"""An engine's version as numbers that can be ordered."""

import re

from packaging.version import InvalidVersion, Version

Release = tuple[int, ...]


def release_of(text: str) -> Release | None:
    """(0, 35, 0) for `v0.35`, `0.35.0rc1` and `0.35.0+cu132`, and (9222, 0, 0) for llama.cpp's build `b9222`.

    None for a commit or a word. Seven digits are a commit, not a build.
    """
    text = text.strip()
    if build := re.fullmatch(r"b?([0-9]{1,5})", text):
        return int(build[1]), 0, 0
    try:
        numbers = Version(text).release if "." in text and len(text) < 100 else None
    except InvalidVersion:
        return None
    return None if numbers is None else (*numbers, 0, 0)[:3]


def is_within(release: Release, since: str | None, before: str | None) -> bool:
    first, end = release_of(since or ""), release_of(before or "")
    return (first is None or first <= release) and (end is None or release < end)


def is_prerelease(text: str) -> bool:
    """Whether this is a candidate or a nightly build, which may lack what its release has."""
    return "." in text and release_of(text) is not None and Version(text).is_prerelease

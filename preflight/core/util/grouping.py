"""Groups items by a key."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def group_by(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """Keys and items keep the order of `items`, which need not be sorted."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups

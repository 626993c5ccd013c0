"""A cache for things that are slow to load, so that threads which ask together load them once."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache, wraps
from typing import TypeVar

Loaded = TypeVar("Loaded")


def once(load: Callable[..., Loaded]) -> Callable[..., Loaded]:
    cached = cache(load)
    locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    @wraps(load)
    def shared(*arguments: Hashable) -> Loaded:
        with locks[arguments]:
            return cached(*arguments)

    return shared

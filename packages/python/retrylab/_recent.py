"""A memory that is bounded in size and in time."""

import math
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress

from ._line import now_us


class Recent:
    """The keys that were added lately. It has no lock for a fork to copy while it is held."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: OrderedDict[Hashable, tuple[int, float]] = OrderedDict()  # oldest first

    def add(self, key: Hashable, for_us: float = math.inf) -> None:
        times = self.times(key)
        self.discard(key)
        self._entries[key] = times + 1, now_us() + for_us
        with suppress(KeyError):
            while len(self._entries) > self._most:
                self._entries.popitem(last=False)

    def discard(self, key: Hashable) -> None:
        self._entries.pop(key, None)

    def times(self, key: Hashable) -> int:
        """How often it has been added since it was last forgotten."""
        times, until_us = self._entries.get(key, (0, 0))
        return times if until_us > now_us() else 0

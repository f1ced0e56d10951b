"""The amounts of the last 60 s. A port of strategies/trailing.h."""

from bisect import bisect_left, bisect_right

from ._interface import MINUTE_US


class Trailing:
    def __init__(self) -> None:
        self.total = 0  # ever added
        self._times_us: list[int] = []
        self._totals = [0]  # before each entry, and after the last

    def add(self, now_us: int, amount: int) -> None:
        if amount:
            self.total += amount
            self._times_us.append(now_us)
            self._totals.append(self.total)
            old = bisect_right(self._times_us, now_us - MINUTE_US)
            if 2 * old > len(self._times_us):
                del self._times_us[:old], self._totals[:old]

    def sum(self, now_us: int, from_us: int | None = None) -> int:
        after_us = now_us - MINUTE_US if from_us is None else max(from_us, now_us - MINUTE_US)
        return self.total - self._totals[bisect_right(self._times_us, after_us)]

    def fits_at_us(self, now_us: int, limit: int, amount: int) -> int:
        """When `amount` more would keep the sum within `limit`, or the minute would be empty."""
        room = max(0, limit - amount)
        if self.sum(now_us) <= room:
            return now_us
        return self._times_us[bisect_left(self._totals, self.total - room) - 1] + MINUTE_US

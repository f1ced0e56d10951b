"""One limit, as our own traffic and the rate headers show it. A port of strategies/gauge.c."""

import math
from collections import deque
from typing import NamedTuple

from ._interface import MINUTE_US, SECOND_US, Allowance

RESET_SLACK_US = 2 * SECOND_US
ROUNDING = 1000
SHARED_FOR_US = 2 * MINUTE_US
LEAST_SLIDING_RESET_US = MINUTE_US - RESET_SLACK_US
BUCKET_GAIN = 4.0
FIXED_GAIN = 0.65
SLIDING_GAIN = 1.6
SLIDING_YIELD = 0.3
SMALL_BUCKET = 0.25


class Trailing:
    """The amounts of the last 60 s."""

    def __init__(self) -> None:
        self.entries: deque[tuple[int, int]] = deque()
        self.held = 0
        self.total = 0  # ever added

    def add(self, now_us: int, amount: int) -> None:
        if amount:
            self.entries.append((now_us, amount))
            self.total += amount
            self.held += amount

    def sum(self, now_us: int) -> int:
        while self.entries and self.entries[0][0] <= now_us - MINUTE_US:
            self.held -= self.entries.popleft()[1]
        return self.held

    def fits_at_us(self, now_us: int, limit: int, amount: int) -> int:
        excess = self.sum(now_us) - max(0, limit - amount)
        fits_us = now_us
        for time_us, leaving in self.entries:
            if excess <= 0:
                break
            excess -= leaving
            fits_us = time_us + MINUTE_US
        return fits_us


class Mark(NamedTuple):
    """Where a request stood in our own traffic, to read its reply's headers against."""

    total: int = 0
    trailing: int = 0


class Gauge:
    def __init__(self) -> None:
        self.sent = Trailing()
        self.refused = Trailing()
        self.limit = 0  # until there is a header
        self.windowed = False  # seen to refill more slowly than a bucket
        self.newest_total = self.remaining = self.own = self.others = 0
        self.header_us = self.reset_us = self.shared_until_us = self.level_us = 0
        self.capacity = self.level = 0.0

    @property
    def is_shared(self) -> bool:
        return self.header_us < self.shared_until_us and self.capacity > SMALL_BUCKET * self.limit

    @property
    def _refill_per_us(self) -> float:
        return 0 if self.windowed else self.limit / MINUTE_US

    def _refill(self, now_us: int) -> None:
        self.level = min(self.capacity, self.level + self._refill_per_us * (now_us - self.level_us))
        self.level_us = now_us

    def ready_us(self, now_us: int, cost: int) -> int:
        """When `cost` fits, if nobody else sends."""
        self._refill(now_us)
        short_by = min(cost, self.capacity) - self.level
        if not self.limit or cost > self.limit or short_by <= 0:
            return now_us
        if not self.windowed:
            return now_us + 1 + int(short_by / self._refill_per_us)
        return self.sent.fits_at_us(now_us, self.limit, cost)

    def _shared_per_minute(self, renewed: bool) -> float:
        root = math.sqrt(self.own / self.limit)
        portion = root * math.sqrt(root) if self.windowed else root
        share = portion * (self.limit if renewed else self.remaining)
        left_us = self.reset_us - self.header_us
        if not self.windowed:
            return BUCKET_GAIN * share
        if not renewed and left_us < LEAST_SLIDING_RESET_US:
            return FIXED_GAIN * share * 60 / max(1, left_us / SECOND_US)
        return self.own * (1 - SLIDING_YIELD * self.others / self.limit) + SLIDING_GAIN * share

    def turn_us(self, sent_us: int, cost: int) -> int:
        """On a shared key, when the request after one of `cost` is due."""
        if not self.is_shared:
            return sent_us
        renewed = sent_us >= self.reset_us
        minutes = min(1, cost / max(1, self._shared_per_minute(renewed)))
        turn_us = sent_us + int(minutes * MINUTE_US)
        return turn_us if renewed else min(turn_us, self.reset_us)

    def spend(self, now_us: int, cost: int) -> Mark:
        self.sent.add(now_us, cost)
        self.level -= cost
        return Mark(self.sent.total, self.sent.sum(now_us))

    def read(self, header: Allowance, mark: Mark, sent_us: int, now_us: int) -> None:
        limit = header.limit
        if limit <= 0 or mark.total < self.newest_total:
            return
        remaining = max(0, min(header.remaining, limit))
        rounding = ROUNDING // 2 if remaining % ROUNDING == 0 and limit > 10 * ROUNDING else 0
        remaining -= rounding
        self.windowed |= (header.reset_us - RESET_SLACK_US) / MINUTE_US > (
            limit - remaining
        ) / limit
        self.limit = limit
        self.newest_total = mark.total
        self.header_us = sent_us
        self.reset_us = now_us + header.reset_us
        self.remaining = remaining
        self.own = max(1, mark.trailing - self.refused.sum(now_us))
        when_full = max(1, remaining + header.reset_us / MINUTE_US * limit)
        self.capacity = limit if self.windowed else min(limit, when_full)
        self.others = max(0, int(self.capacity) - remaining - 2 * rounding - mark.trailing)
        sent_since = self.sent.total - mark.total
        if self.others > sent_since:
            self.shared_until_us = sent_us + SHARED_FOR_US
        self.level = remaining - sent_since
        self.level_us = sent_us
        self._refill(now_us)

    def accepted(self, now_us: int) -> int:
        return max(0, self.sent.sum(now_us) - self.refused.sum(now_us))

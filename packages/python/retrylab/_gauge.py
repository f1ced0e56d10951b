"""One limit, as our own traffic and the rate headers show it. A port of strategies/gauge.c."""

import math
from typing import NamedTuple

from ._interface import MINUTE_US, SECOND_US, Allowance
from ._trailing import Trailing

REQUESTS, TOKENS = 0, 1

RESET_SLACK_US = 2 * SECOND_US
ROUNDING = 1000
SHARED_FOR_US = 2 * MINUTE_US
LEAST_SLIDING_RESET_US = MINUTE_US - RESET_SLACK_US
BUCKET_GAIN = 2.5
REFILL_AS_ROOM = 0.3
FIXED_GAIN = 0.85
SLIDING_GAIN = 1.7
SLIDING_YIELD = 0.23
SMALL_BUCKET = 0.25
IN_STEP_US = 10 * SECOND_US
IN_STEP_MARGIN = 2.2
PARTS_IN_DOUBT = 8


class Mark(NamedTuple):
    """Where a request stood in our own traffic."""

    total: int
    trailing: int
    refused: int


class Gauge:
    def __init__(self) -> None:
        self.sent, self.refused = Trailing(), Trailing()
        self.limit = self.remaining = self.own = self.others = self.newest_total = 0
        self.header_us = self.reset_us = self.shared_until_us = self.level_us = 0
        self.windowed = self.is_shallow = self.is_quick = False
        self.longest_reset_us = self.last_limit = self.mixed_until_us = 0
        self.level = 0.0

    def accepted(self, now_us: int, from_us: int | None = None) -> int:
        return max(0, self.sent.sum(now_us, from_us) - self.refused.sum(now_us, from_us))

    def fits_at_us(self, most: int, cost: int, now_us: int) -> int:
        return self.sent.fits_at_us(now_us, most + self.refused.sum(now_us), cost)

    def ready_us(self, now_us: int, cost: int) -> int:
        if not cost or cost > self.limit:
            return now_us
        if self.windowed:
            return self._window_ready_us(now_us, cost)
        self._refill(now_us)
        short_by = cost - self.level
        ready_us = now_us + 1 + int(short_by / self._refill_per_us) if short_by > 0 else now_us
        return min(ready_us, self.reset_us) if self.sent.total == self.newest_total else ready_us

    def is_ours_alone(self, now_us: int) -> bool:
        is_deep_bucket = self.limit > 0 and not self.windowed and not self.is_shallow
        return is_deep_bucket and not self.others and now_us >= self.shared_until_us

    def may_run_out(self, now_us: int) -> bool:
        if not self.others or now_us >= self.header_us + IN_STEP_US:
            return False
        by_all = float(self.sent.total - self.newest_total) * (self.limit - self.remaining)
        return IN_STEP_MARGIN * (by_all / self.own) > self.remaining

    def turn_us(self, sent_us: int, now_us: int, cost: int, haste: float) -> int:
        renewed = now_us >= self.reset_us
        minutes = min(1, cost / max(1, haste * self._shared_per_minute(renewed)))
        if not self.windowed:
            root = math.sqrt(max(cost, self.own) / self.limit)
            gain = REFILL_AS_ROOM * haste * BUCKET_GAIN * root * self.limit
            minutes = min(minutes, math.sqrt(cost / gain))
        turn_us = sent_us + int(minutes * MINUTE_US)
        return turn_us if renewed else min(turn_us, self.reset_us)

    def spend(self, now_us: int, cost: int) -> Mark:
        self.sent.add(now_us, cost)
        self.level -= cost
        return Mark(self.sent.total, self.sent.sum(now_us), self.refused.total)

    def refund(self, mark: Mark, now_us: int, cost: int) -> None:
        self.refused.add(now_us, cost)
        self.level += cost if mark.total > self.newest_total else 0

    def is_minor(self, header: Allowance, now_us: int) -> bool:
        return 0 < header.limit < self.limit and now_us < self.mixed_until_us

    def read(self, header: Allowance, mark: Mark, sent_us: int, now_us: int) -> None:
        limit = header.limit
        if limit <= 0 or mark.total < self.newest_total:
            return
        if limit > self.last_limit > 0:
            self.mixed_until_us = now_us + MINUTE_US
        self.last_limit = limit
        if self.is_minor(header, now_us):
            return
        remaining = max(0, min(header.remaining, limit))
        rounding = ROUNDING // 2 if remaining % ROUNDING == 0 and limit > 10 * ROUNDING else 0
        used = limit - remaining + rounding
        self.windowed |= (header.reset_us - RESET_SLACK_US) / MINUTE_US > used / limit
        is_near = (2 * header.reset_us + RESET_SLACK_US) / MINUTE_US < (used - 2 * rounding) / limit
        self.is_quick |= 2 * remaining >= limit and is_near
        self.longest_reset_us = max(self.longest_reset_us, header.reset_us)
        self.limit, self.remaining, self.newest_total = limit, remaining, mark.total
        self.header_us, self.reset_us = sent_us, now_us + header.reset_us
        self.own = max(1, mark.trailing - self.refused.sum(now_us))
        refilled = remaining + header.reset_us / MINUTE_US * limit
        capacity = limit if self.windowed else min(limit, max(1, refilled))
        self.others = max(0, int(capacity) - remaining - 2 * rounding - mark.trailing)
        sent_since = self.sent.total - mark.total
        self.is_shallow = capacity <= SMALL_BUCKET * limit
        if self.others > sent_since + self.own // PARTS_IN_DOUBT and not self.is_shallow:
            self.shared_until_us = now_us + SHARED_FOR_US
        refused_since = self.refused.total - mark.refused
        self.level, self.level_us = remaining - max(0, sent_since - refused_since), sent_us
        self._refill(now_us)

    @property
    def _slides(self) -> bool:
        return self.reset_us - self.header_us >= LEAST_SLIDING_RESET_US

    @property
    def _refill_per_us(self) -> float:
        span_us = max(SECOND_US, self.longest_reset_us) if self.is_quick else MINUTE_US
        return self.limit / min(MINUTE_US, span_us)

    def _refill(self, now_us: int) -> None:
        gained = self._refill_per_us * (now_us - self.level_us)
        self.level, self.level_us = min(self.limit, self.level + gained), now_us

    def _window_ready_us(self, now_us: int, cost: int) -> int:
        needed = self.sent.total - self.newest_total + cost
        short_by = needed - self.remaining
        if short_by <= 0:
            return now_us
        freed = 0 if cost == 1 else self.refused.sum(now_us)
        ready_us = self.sent.fits_at_us(now_us, self.limit - self.others + freed, cost)
        if self._slides and short_by <= self.others:
            ready_us = min(ready_us, self.header_us + int(short_by / self.others * MINUTE_US))
        alone_us = now_us if needed <= self.limit else self.fits_at_us(self.limit, cost, now_us)
        return min(ready_us, max(self.reset_us, alone_us))

    def _shared_per_minute(self, renewed: bool) -> float:
        root = math.sqrt(self.own / self.limit)
        room = self.limit if renewed else self.remaining
        if not self.windowed:
            return BUCKET_GAIN * root * room
        eighth = math.sqrt(math.sqrt(root))
        if not renewed and not self._slides:
            left_s = (self.reset_us - self.header_us) / 1e6
            claimed = max(self.own, self.limit - room * (1 - left_s / 60))
            return FIXED_GAIN * self.own / claimed * room / math.sqrt(eighth) * 60 / max(1, left_s)
        kept = self.own * (1 - SLIDING_YIELD * self.others / self.limit)
        return kept + SLIDING_GAIN * self.own / self.limit * room / eighth

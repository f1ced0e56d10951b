"""A share of a limit, learned from refusals alone. A port of strategies/share.c."""

import math

from ._ceiling import Ceiling, calm_of, us_of
from ._gauge import REQUESTS, Gauge
from ._interface import MINUTE_US
from ._pause import FailureRun

MINUTE_KNOWN_S = 50
CUT = 1.3
CUT_IN_BURSTS = 0.35
LEAST_KEPT = 0.66
WINDOW_S = 15
AGE_A_SHUT_SECOND = 1.65
SHALLOW_S = 12
SMALLEST_BURST = 3
FIRST_ROOT_OF_CAUTION = 0.15
FULL_CAUTION_S = 300
MOST_OF_LIMIT = 0.95
LARGEST_SHARE = 1e12


class Share:
    def __init__(self, gauges: tuple[Gauge, Gauge]) -> None:
        self.gauges = gauges
        self.unit = REQUESTS
        self.per_s = Ceiling()
        self.in_bursts = self.is_shallow = False
        self.gap_s = self.least_per_s = self.span_s = self.caution = self.troubled_s = 0.0
        self.from_us = self.first_burst = self.until_first = 0

    def begin(
        self, unit: int, troubled_s: float, shut_us: int, opened_us: int, now_us: int
    ) -> None:
        open_s, shut_s = (now_us - opened_us) / 1e6, (opened_us - shut_us) / 1e6
        by_minute = troubled_s == 0 or troubled_s > MINUTE_KNOWN_S
        self.from_us = now_us - MINUTE_US if by_minute else opened_us - 1
        self.span_s = 60 if by_minute else math.sqrt(open_s * open_s + shut_s * shut_s)
        self.least_per_s = LEAST_KEPT * self.per_s.value if unit == self.unit else 0
        self.unit, self.troubled_s = unit, troubled_s

    def _gauge_depth(self, age_s: float, now_us: int) -> None:
        requests = self.gauges[REQUESTS]
        accepted = requests.sent.total - requests.refused.total
        if self.troubled_s == 0:
            self.first_burst, self.until_first = requests.accepted(now_us, self.from_us), accepted
        is_outrun = accepted - self.until_first + SMALLEST_BURST > self.first_burst
        self.is_shallow |= requests.is_shallow or (self.troubled_s < SHALLOW_S and is_outrun)
        root = min(1, FIRST_ROOT_OF_CAUTION + age_s / FULL_CAUTION_S)
        self.caution = root * root if self.is_shallow and not self.in_bursts else 1

    def learn(self, run: FailureRun, now_us: int) -> bool:
        if not run.was_probed:
            gauge = self.gauges[self.unit]
            self._gauge_depth(run.age_s, now_us)
            size = max(1, gauge.sent.sum(now_us) / max(1, self.gauges[REQUESTS].sent.sum(now_us)))
            rate = gauge.accepted(now_us, self.from_us) / self.span_s
            cut = CUT_IN_BURSTS if self.in_bursts else CUT * self.caution
            cut /= math.sqrt(1 + 60 * rate / size)
            self.per_s.value = max(self.least_per_s, rate / (1 + cut))
            self.gap_s = size / self.per_s.value if self.per_s.value > 0 else 0
        beyond_s = min(60, run.length_s + run.hint_s) - WINDOW_S
        self.in_bursts |= run.hint_s >= WINDOW_S
        age_s = run.age_s + AGE_A_SHUT_SECOND * max(0, beyond_s)
        self.per_s.calm_s = calm_of(self.caution * age_s, self.gap_s)
        return self.in_bursts and beyond_s >= 0

    def spacing_us(self, costs: tuple[int, int], now_us: int) -> int:
        if not self.per_s.calm_s:
            return 0
        per_s = self.per_s.at(now_us)
        if (limit := self.gauges[self.unit].limit) and not self.in_bursts:
            per_s = min(per_s, MOST_OF_LIMIT * limit / 60)
        return us_of(min(60, costs[self.unit] / per_s))

    def fits_at_us(self, costs: tuple[int, int], now_us: int) -> int:
        if not self.in_bursts:
            return now_us
        most = min(LARGEST_SHARE, 60 * self.per_s.at(now_us) + costs[self.unit] / 2)
        return self.gauges[self.unit].fits_at_us(int(most), costs[self.unit], now_us)

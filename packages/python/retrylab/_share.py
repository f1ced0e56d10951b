"""A share of a limit, learned from refusals alone. A port of strategies/share.c."""

import math

from ._ceiling import Ceiling, calm_of, gap_of, us_of
from ._gauge import REQUESTS, Gauge
from ._interface import MINUTE_US
from ._pause import WINDOW_S, FailureRun

MINUTE_KNOWN_S = 45
CUT = 0.6
LEAST_OF_PEAK = 0.5
PEAK_FADES_S = 600
BOOSTED_CALLS_A_S = 0.5
SHALLOW_S = 12
SMALLEST_BURST = 3
LARGEST_SHARE = 1e12
# For each kind of limit: the grace, the least age from there to full caution, and a spread's gaps.
DEEP, SHALLOW, SILENT, WINDOW = (0, 5, 5.5), (0, 40, 2.0), (25, 30, 4.0), (75, 160, 1.1)


class Share:
    def __init__(self, gauges: tuple[Gauge, Gauge]) -> None:
        self.gauges = gauges
        self.unit = REQUESTS
        self.per_s = Ceiling()
        self.is_window = self.in_rounds = self.is_shallow = self.is_silent = False
        self.gap_s = self.peak_per_minute = self.span_s = self.troubled_s = 0.0
        self.from_us = self.first_burst = self.until_first = 0

    def begin(
        self, unit: int, troubled_s: float, shut_us: int, opened_us: int, now_us: int
    ) -> None:
        open_s, shut_s = (now_us - opened_us) / 1e6, (opened_us - shut_us) / 1e6
        by_minute = troubled_s == 0 or troubled_s > MINUTE_KNOWN_S
        self.from_us = now_us - MINUTE_US if by_minute else opened_us - 1
        self.span_s = 60 if by_minute else math.sqrt(open_s * open_s + shut_s * shut_s)
        self.peak_per_minute /= 1 + (troubled_s - self.troubled_s) / PEAK_FADES_S
        self.unit, self.troubled_s = unit, troubled_s

    def _gauge_depth(self, now_us: int) -> None:
        requests = self.gauges[REQUESTS]
        accepted = requests.sent.total - requests.refused.total
        if self.troubled_s == 0:
            self.first_burst, self.until_first = requests.accepted(now_us, self.from_us), accepted
        is_outrun = accepted - self.until_first + SMALLEST_BURST > self.first_burst
        self.is_shallow |= requests.is_shallow or (self.troubled_s < SHALLOW_S and is_outrun)

    def _count_rate(self, caution: float, now_us: int) -> None:
        gauge, requests = self.gauges[self.unit], self.gauges[REQUESTS]
        size = max(1, gauge.sent.sum(now_us) / max(1, requests.sent.sum(now_us)))
        rate = gauge.accepted(now_us, self.from_us) / self.span_s
        cut = CUT * caution / math.sqrt(1 + 60 * rate / size)
        peak = self.peak_per_minute = max(self.peak_per_minute, requests.accepted(now_us))
        value = max(rate / (1 + cut), LEAST_OF_PEAK * size * peak / 60)
        self.per_s.value, self.per_s.boost = value, max(0, BOOSTED_CALLS_A_S * size - value)
        self.gap_s = gap_of(max(peak, 60 * value / size))

    def _kind(self) -> tuple[float, float, float]:
        if self.is_window or self.is_silent:
            return WINDOW if self.is_window else SILENT
        return SHALLOW if self.is_shallow else DEEP

    def learn(self, run: FailureRun, rises: bool, now_us: int) -> float:
        """Gives the spread to add to the pause."""
        self.in_rounds = run.hint_s >= WINDOW_S
        self.is_window |= self.in_rounds
        self.is_silent |= run.said_s == 0
        if not run.was_probed:
            self._gauge_depth(now_us)
        grace_s, least_s, gaps = self._kind()
        shut_s = min(60, run.length_s) if run.said_s == 0 and run.standing == 1 else 0
        age_s = max(0, run.age_s + shut_s - grace_s)
        caution = run.caution(age_s, least_s)
        if not run.was_probed:
            self._count_rate(caution, now_us)
        self.per_s.calm_s = 0 if rises else calm_of(age_s, self.gap_s, caution)
        return gaps * self.gap_s * run.caution(run.age_s + run.length_s - grace_s, least_s)

    def spacing_us(self, costs: tuple[int, int], now_us: int) -> int:
        if not self.per_s.calm_s or self.in_rounds:
            return 0
        per_s = self.per_s.at(now_us)
        return us_of(min(60, costs[self.unit] / per_s) if per_s else 60)

    def fits_at_us(self, costs: tuple[int, int], now_us: int) -> int:
        if not self.is_window:
            return now_us
        gauge, cost = self.gauges[self.unit], costs[self.unit]
        round_us = now_us - (now_us - self.per_s.since_us) % MINUTE_US
        per_s = self.per_s.at(round_us if self.in_rounds else now_us)
        most = int(min(LARGEST_SHARE, 60 * per_s + cost / 2))
        if not self.in_rounds:
            return gauge.fits_at_us(most, cost, now_us)
        used = gauge.sent.sum(now_us, round_us - 1)
        return round_us + MINUTE_US if used and used + cost > most else now_us

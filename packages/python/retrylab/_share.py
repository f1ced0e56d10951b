"""A share of a limit, learned from refusals alone. A port of strategies/share.c."""

import math
from typing import NamedTuple

from ._ceiling import Ceiling, calm_of, gap_of, us_of
from ._gauge import REQUESTS, Gauge
from ._interface import MINUTE_US
from ._pause import WINDOW_S, FailureRun

MINUTE_KNOWN_S = 45
CUT = 0.6
LONGEST_SHUT_S = 70
PEAK_FADES_S = 2000
FADING_ENDS_S = 1200
PEAK_OF_A_SERVICE = 3
CLAIM_BY_HEADERS = 0.8
BOOSTED_CALLS_A_S = 0.4
SHALLOW_S = 12
SMALLEST_BURST = 3
LARGEST_SHARE = 1e12
LONGEST_WAIT_S = 9
SHORT_WAIT_S = 2.5
LONG_WAIT_S = 5
WAITS_OF_GRACE = 4
WAITS_FOR_CAUTION = 3
STANDING_OF_A_SERVICE = 3
AGE_AN_EXCESS_CAUTION_S = 350


class Kind(NamedTuple):
    grace_s: float
    full_caution_s: float
    most_caution: float
    spread_gaps: float
    least_of_peak: float


DEEP = Kind(0, 5, 1.3, 5.5, 0.35)
SHALLOW = Kind(0, 70, 1.2, 3, 0.65)
SHALLOW_WITH_LONG_WAITS = Kind(0, 0, 1.2, 3, 0.65)
WINDOW = Kind(75, 160, 1, 1.4, 0.5)


class Share:
    def __init__(self, gauges: tuple[Gauge, Gauge]) -> None:
        self.gauges = gauges
        self.unit = REQUESTS
        self.per_s = Ceiling()
        self.is_window = self.in_rounds = self.is_shallow = False
        self.gap_s = self.peak_per_minute = self.span_s = self.troubled_s = self.wait_s = 0.0
        self.from_us = self.first_burst = self.until_first = 0

    def begin(
        self, unit: int, troubled_s: float, shut_us: int, opened_us: int, now_us: int
    ) -> None:
        open_s, shut_s = (now_us - opened_us) / 1e6, (opened_us - shut_us) / 1e6
        by_minute = troubled_s == 0 or troubled_s > MINUTE_KNOWN_S
        self.from_us = now_us - MINUTE_US if by_minute else opened_us - 1
        self.span_s = 60 if by_minute else math.sqrt(open_s * open_s + shut_s * shut_s)
        fading_s = max(0, min(FADING_ENDS_S, troubled_s) - self.troubled_s)
        self.peak_per_minute /= 1 + fading_s / PEAK_FADES_S
        self.unit, self.troubled_s = unit, troubled_s

    def note_service(self, age_us: int) -> None:
        requests = self.gauges[REQUESTS]
        per_minute = 60 * (requests.sent.total - requests.refused.total) / (60 + age_us / 1e6)
        self.peak_per_minute = max(self.peak_per_minute, PEAK_OF_A_SERVICE * per_minute)

    def _note_depth(self, now_us: int) -> None:
        requests = self.gauges[REQUESTS]
        accepted = requests.sent.total - requests.refused.total
        if self.troubled_s == 0:
            self.first_burst, self.until_first = requests.accepted(now_us, self.from_us), accepted
        is_outrun = accepted - self.until_first + SMALLEST_BURST > self.first_burst
        self.is_shallow |= requests.is_shallow or (self.troubled_s < SHALLOW_S and is_outrun)

    def _count_rate(self, caution: float, least_of_peak: float, now_us: int) -> None:
        gauge, requests = self.gauges[self.unit], self.gauges[REQUESTS]
        size = max(1, gauge.sent.sum(now_us) / max(1, requests.sent.sum(now_us)))
        rate = gauge.accepted(now_us, self.from_us) / self.span_s
        cut = CUT * caution / math.sqrt(1 + 60 * rate / size)
        peak = self.peak_per_minute = max(self.peak_per_minute, requests.accepted(now_us))
        value = max(rate / (1 + cut), least_of_peak * size * peak / 60)
        self.per_s.value, self.per_s.boost = value, max(0, BOOSTED_CALLS_A_S * size - value)
        self.gap_s = gap_of(max(peak, 60 * value / size))

    def _kind(self) -> Kind:
        if self.is_window:
            return WINDOW
        shallow = SHALLOW_WITH_LONG_WAITS if self.wait_s > LONG_WAIT_S else SHALLOW
        return shallow if self.is_shallow else DEEP

    def learn(self, run: FailureRun, sets_no_bound: bool, now_us: int) -> float:
        """Gives the spread to add to the pause."""
        self.in_rounds = run.hint_s >= WINDOW_S
        self.is_window |= self.in_rounds
        has_hint = run.said_s > 0 and run.standing <= STANDING_OF_A_SERVICE
        wait_s = run.said_s if has_hint else LONGEST_WAIT_S
        self.wait_s = min(LONGEST_WAIT_S, max(self.wait_s, wait_s))
        if not run.was_probed:
            self._note_depth(now_us)
        kind = self._kind()
        grace_s = max(kind.grace_s, WAITS_OF_GRACE * (self.wait_s - SHORT_WAIT_S))
        full_s = max(kind.full_caution_s, WAITS_FOR_CAUTION * self.wait_s)
        shut_s = min(60, run.length_s) if run.said_s == 0 and run.standing == 1 else 0
        age_s = max(0, run.age_s + shut_s - grace_s)
        caution = min(kind.most_caution, age_s / full_s)
        age_s = max(age_s, AGE_AN_EXCESS_CAUTION_S * (caution - 1))
        if not run.was_probed:
            self._count_rate(caution, kind.least_of_peak, now_us)
        sets_no_bound |= run.length_s > LONGEST_SHUT_S
        self.per_s.calm_s = 0 if sets_no_bound else calm_of(age_s, self.gap_s, caution)
        return kind.spread_gaps * self.gap_s * min(1, (run.age_s + run.length_s) / full_s)

    def _per_s_at(self, at_us: int) -> float:
        gauge = self.gauges[self.unit]
        part = gauge.own / max(1, gauge.own, gauge.limit - gauge.remaining)
        claim = 0 if gauge.is_shallow else CLAIM_BY_HEADERS * gauge.limit * part
        claim = claim if gauge.windowed or gauge.is_shallow else max(claim, gauge.remaining)
        return max(self.per_s.at(at_us), claim / 60)

    def spacing_us(self, costs: tuple[int, int], now_us: int) -> int:
        if not self.per_s.calm_s or self.in_rounds:
            return 0
        per_s = self._per_s_at(now_us)
        return us_of(min(60, costs[self.unit] / per_s) if per_s else 60)

    def fits_at_us(self, costs: tuple[int, int], now_us: int) -> int:
        if not self.is_window:
            return now_us
        gauge, cost = self.gauges[self.unit], costs[self.unit]
        round_us = now_us - (now_us - self.per_s.since_us) % MINUTE_US
        per_s = self._per_s_at(round_us if self.in_rounds else now_us)
        most = int(min(LARGEST_SHARE, 60 * per_s + cost / 2))
        if not self.in_rounds:
            return gauge.fits_at_us(most, cost, now_us)
        used = gauge.sent.sum(now_us, round_us - 1)
        return round_us + MINUTE_US if used and used + cost > most else now_us

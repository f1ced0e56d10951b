"""A bound that lifts once failures stop. A port of strategies/ceiling.h."""

import math
from dataclasses import dataclass

CALM_SCALE = 11
LONGEST_GAP_S = 12


def us_of(seconds: float) -> int:
    return int(1e6 * seconds)


def gap_of(calls_per_minute: float) -> float:
    return 60 / max(60 / LONGEST_GAP_S, calls_per_minute)


def calm_of(age_s: float, gap_s: float, caution: float) -> float:
    return CALM_SCALE * math.sqrt(age_s * caution * math.sqrt(gap_s)) * caution


@dataclass
class Ceiling:
    value: float = 0
    boost: float = 0
    calm_s: float = 0  # 0: no bound
    since_us: int = 0

    def at(self, now_us: int) -> float:
        if not self.calm_s:
            return math.inf
        periods = max(0, now_us - self.since_us) / 1e6 / self.calm_s
        growth = periods * periods * periods * periods
        return self.value * (1 + growth) + self.boost * growth * growth

    def next_look_us(self, now_us: int) -> int:
        return now_us + 10_000 + us_of(min(60, self.calm_s) / 8)

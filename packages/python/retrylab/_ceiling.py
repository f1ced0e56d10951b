"""A bound that lifts once failures stop. A port of strategies/ceiling.h."""

import math
from dataclasses import dataclass

CALM_SCALE = 3.8
LONGEST_GAP_S = 8


def us_of(seconds: float) -> int:
    return int(1e6 * seconds)


def calm_of(age_s: float, gap_s: float) -> float:
    return CALM_SCALE * math.sqrt(age_s * math.sqrt(age_s * math.sqrt(min(LONGEST_GAP_S, gap_s))))


@dataclass
class Ceiling:
    value: float = 0
    calm_s: float = 0  # 0: no bound
    since_us: int = 0

    def at(self, now_us: int) -> float:
        if not self.calm_s:
            return math.inf
        periods = max(0, now_us - self.since_us) / 1e6 / self.calm_s
        return self.value * (1 + periods * periods * periods * periods)

    def next_look_us(self, now_us: int) -> int:
        return now_us + 10_000 + us_of(min(60, self.calm_s) / 8)

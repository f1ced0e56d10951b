"""A rate learned from refusals, which holds and then takes off. A port of strategies/share.c."""

from dataclasses import dataclass

from ._interface import SECOND_US

HOLD = 0.92
LEAST_KEPT = 0.75
CALM_A_STRAY = 0.03
CALM_S = 40
CALM_REQUESTS = 150
LONGEST_CALM_S = 260
CALM_A_KNOWN_S = 30


@dataclass
class Share:
    per_s: float = 0  # 0: no limit is known
    floor_per_s: float = 0
    gap_s: float = 0  # between requests of the usual size
    calm_s: float = 0  # until the rate takes off
    since_us: int = 0

    def cut(self, accepted: int, requests: int, known_s: float, fresh: bool) -> None:
        if fresh:
            self.floor_per_s = LEAST_KEPT * self.per_s
        amount = max(1, accepted)
        self.per_s = max(self.floor_per_s, HOLD * amount / 60)
        self.gap_s = amount / max(1, requests) / self.per_s
        calm_s = CALM_S + CALM_REQUESTS * self.gap_s
        self.calm_s = min(LONGEST_CALM_S, calm_s, CALM_A_KNOWN_S * known_s)

    def doubt(self) -> None:
        self.since_us -= int(1e6 * CALM_A_STRAY * self.calm_s)

    def spacing_s(self, sent_us: int, cost: int) -> float:
        if not self.per_s:
            return 0
        periods = max(0, sent_us - self.since_us) / SECOND_US / self.calm_s
        return min(60, cost / (self.per_s * (1 + periods * periods * periods * periods)))

"""How long the line waits during a run of failures. A port of strategies/pause.c."""

from dataclasses import dataclass
from enum import IntEnum

WINDOW_S = 15
CALLS_A_UNIT = 170
STANDING_A_SECOND = 0.8
HINT_GROWTH = 7
WAITS_FOR_CAUTION = 3
WAIT_WITHOUT_HINT_S = 9
FIRST_PAUSE_UNITS = 1.1
SHARE_OF_RUN = 0.23
LONGEST_PAUSE_S = 9
EDGE_S = 2


class Trouble(IntEnum):
    REFUSAL = 0
    OVERLOAD = 1
    TIMEOUT = 2


@dataclass
class FailureRun:
    trouble: Trouble = Trouble.REFUSAL
    is_on: bool = False
    first: int = 0
    last: int = 0
    since_us: int = 0
    unexplained_us: int = 0
    age_s: float = 0
    was_probed: bool = False
    ends_in_retry: bool = False
    failures: int = 0
    beside: int = 0
    took_s: float = 0
    length_s: float = 0
    said_s: float = 0
    hint_s: float = 0
    unit_s: float = 0
    standing: float = 1

    def weigh(self, hint_s: float, is_certain: bool, per_minute: int, credit_s: float) -> None:
        earned = STANDING_A_SECOND * max(0, credit_s)
        self.standing = 1 if self.trouble == Trouble.TIMEOUT else 1 + earned
        self.unit_s = min(1, CALLS_A_UNIT / max(1, per_minute)) / self.standing
        believed_s = hint_s if is_certain else self.unit_s
        passed = self.last - self.first + 1 - self.failures
        for _ in range(max(1, self.failures - passed)):
            if believed_s >= hint_s:
                break
            believed_s *= 1 + HINT_GROWTH / self.standing
        self.hint_s = min(hint_s, believed_s)

    def caution(self, age_s: float, least_s: float) -> float:
        wait_s = self.said_s or WAIT_WITHOUT_HINT_S
        return min(1, age_s / max(least_s, WAITS_FOR_CAUTION * wait_s))

    def pause_s(self, spread_s: float, chance: float) -> float:
        if self.hint_s >= WINDOW_S:
            return max(self.hint_s, min(60, self.hint_s + EDGE_S))
        first_s = 0 if self.hint_s else FIRST_PAUSE_UNITS * self.unit_s
        length_s = self.length_s / (self.standing if self.trouble == Trouble.REFUSAL else 1)
        own_s = min(LONGEST_PAUSE_S, first_s + SHARE_OF_RUN * length_s)
        return max(self.hint_s, (0.5 + chance) * own_s) + (0.25 + chance) * spread_s / self.standing

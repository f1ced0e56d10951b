"""How long the line waits during a run of failures. A port of strategies/pause.c."""

from dataclasses import dataclass
from enum import IntEnum

from ._ceiling import LONGEST_GAP_S

CALLS_A_UNIT = 215
FREE_AT_START_S = 5
STANDING_A_SECOND = 0.3
HINT_GROWTH = 6
FIRST_PAUSE_UNITS = 1.1
SHARE_OF_RUN = 0.2
LONGEST_PAUSE_S = 10
SPREAD_GAPS = 1.7
SPREAD_A_SECOND = 3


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
    age_s: float = 0
    was_probed: bool = False
    failures: int = 0
    took_s: float = 0
    length_s: float = 0
    hint_s: float = 0
    unit_s: float = 0
    standing: float = 1

    def weigh(self, hint_s: float, proven_s: float, per_minute: int, free_s: float) -> None:
        earned = STANDING_A_SECOND * max(0, free_s - FREE_AT_START_S)
        self.standing = 1 if self.trouble == Trouble.TIMEOUT else 1 + earned
        self.unit_s = min(1, CALLS_A_UNIT / max(1, per_minute)) / self.standing
        believed_s = self.unit_s + proven_s
        passed = self.last - self.first + 1 - self.failures
        for _ in range(max(1, self.failures - passed)):
            if believed_s >= hint_s:
                break
            believed_s *= HINT_GROWTH
        self.hint_s = min(hint_s, believed_s)

    def pause_s(self, gap_s: float, chance: float) -> float:
        first_s = 0 if self.hint_s else FIRST_PAUSE_UNITS * self.unit_s
        own_s = min(LONGEST_PAUSE_S, first_s + SHARE_OF_RUN * self.length_s)
        spread_s = min(
            SPREAD_GAPS * min(LONGEST_GAP_S, gap_s), SPREAD_A_SECOND * (self.length_s + self.age_s)
        )
        spread_s = (0.25 + chance) * spread_s / self.standing
        return max(self.hint_s, (0.5 + chance) * own_s) + spread_s

"""How long the line waits during a run of failures. A port of strategies/pause.h."""

from dataclasses import dataclass
from enum import IntEnum

WINDOW_S = 15
CALLS_A_UNIT = 170
STANDING_A_SECOND = 0.8
HINT_GROWTH = 7
FIRST_PAUSE_UNITS = 1.1
SHARE_OF_RUN = 0.3
LONGEST_PAUSE_S = 7
EDGE_S = 2
AGE_FOR_TURNS_S = 240
SDK_WAITS = 10
WAIT_WITHOUT_HINT_S = 4.5
SPREAD_AN_AGE = 0.2
SPREAD_A_LATE_SECOND = 3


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
    has_arrivals: bool = False
    excused: int = 0
    room: int = 0
    failures: int = 0
    took_s: float = 0
    length_s: float = 0
    said_s: float = 0
    hint_s: float = 0
    unit_s: float = 0
    standing: float = 1

    def weigh(self, is_certain: bool, per_minute: float, credit_s: float) -> None:
        is_unprobed_overload = self.trouble == Trouble.OVERLOAD and not self.was_probed
        has_credit = self.trouble == Trouble.REFUSAL or is_unprobed_overload
        self.standing = 1 + STANDING_A_SECOND * max(0, credit_s) if has_credit else 1
        unit_s = min(1, CALLS_A_UNIT / max(1, per_minute))
        self.unit_s = unit_s / self.standing
        believed_s = self.said_s if is_certain else self.unit_s
        passed = self.last - self.first + 1 - self.failures
        for _ in range(max(1, self.failures - passed)):
            if believed_s >= self.said_s:
                break
            believed_s *= 1 + HINT_GROWTH / self.standing
        is_rounded_up = self.said_s == 1 and not is_certain
        if self.has_arrivals and self.trouble != Trouble.REFUSAL:
            believed_s = unit_s
        self.hint_s = min((1 + unit_s) / 2 if is_rounded_up else self.said_s, believed_s)

    def pause_s(self, spread_s: float, chance: float) -> float:
        if self.hint_s >= WINDOW_S:
            turn_s = chance if self.age_s > AGE_FOR_TURNS_S else 0
            return max(self.hint_s, min(60, self.hint_s + EDGE_S)) + turn_s
        first_s = 0 if self.said_s else FIRST_PAUSE_UNITS * self.unit_s
        own_s = min(LONGEST_PAUSE_S, first_s + SHARE_OF_RUN * (self.length_s / self.standing))
        age_s = self.age_s + self.length_s
        least_wait_s = WAIT_WITHOUT_HINT_S if not self.said_s or self.has_arrivals else 0
        late_s = age_s - SDK_WAITS * max(least_wait_s, self.said_s)
        if self.has_arrivals and late_s < 0:
            return max(self.hint_s, (0.5 + chance) * min(own_s, FIRST_PAUSE_UNITS))
        most_s = 1 + SPREAD_AN_AGE * age_s + SPREAD_A_LATE_SECOND * max(0, late_s)
        spread_s = min(most_s, spread_s / self.standing)
        return max(self.hint_s, (0.5 + chance) * own_s) + (0.25 + chance) * spread_s

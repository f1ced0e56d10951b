"""How many calls may be in flight. A port of strategies/permits.h."""

import math

from ._ceiling import Ceiling, calm_of, gap_of
from ._pause import FailureRun

SHARE_OF_TIMEOUT = 0.5
SPREAD_GAPS = 2.6
FULL_CAUTION_S = 40


class Permits:
    def __init__(self) -> None:
        self.most = Ceiling()
        self.timeout_s = 0.0

    def note_overload(self, run: FailureRun, ahead: int, per_minute: int) -> float:
        """Gives the spread to add to the pause."""
        gap_s = gap_of(per_minute)
        calm_s = calm_of(run.age_s, gap_s, min(1, run.age_s / FULL_CAUTION_S))
        self.most, self.timeout_s = Ceiling(ahead, 0, calm_s if ahead else 0), 0
        if run.has_arrivals and run.length_s > FULL_CAUTION_S:
            return 0
        return SPREAD_GAPS * gap_s * min(1, (run.age_s + run.length_s) / FULL_CAUTION_S)

    def note_timeout(self, run: FailureRun, ahead: int) -> None:
        most = 1 if run.was_probed else ahead * SHARE_OF_TIMEOUT
        most = min(self.most.value, most) if self.timeout_s else most
        self.most, self.timeout_s = Ceiling(max(1, most), 0, math.inf), run.took_s

    def note_answer(self, ahead: int, took_s: float, quickest_s: float) -> None:
        if self.timeout_s:
            aim_s = quickest_s + SHARE_OF_TIMEOUT * max(0, self.timeout_s - quickest_s)
            fits = (ahead + 1) * aim_s / took_s
            self.most.value += (fits - self.most.value) / max(1, self.most.value)

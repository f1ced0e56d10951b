"""How many calls may be in flight. A port of strategies/permits.c."""

from ._gauge import Trailing
from ._interface import SECOND_US

FIRST_PERMITS = 16
PERMITS_A_SECOND = 100
SHARE_OF_TIMEOUT = 0.4
FIRST_PERIOD = 10
PERIOD_GROWTH = 4
LONGEST_PERIOD = 150


class Permits:
    def __init__(self) -> None:
        self.answers = Trailing()
        self.quickest_us = 0  # until the first answer
        self.timeout_us = 0  # until a call has timed out
        self.capacity = 0  # until one is met
        self.met_us = self.successes = self.period = 0

    def allowed(self, now_us: int, age_us: int, timeout_us: int) -> float:
        quickest_s = (self.quickest_us or age_us) / SECOND_US
        timeout_s = (self.timeout_us or timeout_us) / SECOND_US
        per_s = self.answers.sum(now_us) / max(1, min(60, age_us / SECOND_US))
        most = max(
            1 if self.timeout_us else FIRST_PERMITS + PERMITS_A_SECOND * quickest_s,
            per_s * max(SHARE_OF_TIMEOUT * timeout_s, 2 * quickest_s),
        )
        if not self.capacity:
            return most
        periods = max(self.successes, (now_us - self.met_us) / SECOND_US) / self.period
        return min(most, self.capacity + periods * periods * periods * periods)

    def note_answer(self, now_us: int, took_us: int) -> None:
        took_us = max(1, took_us)
        self.quickest_us = min(self.quickest_us or took_us, took_us)
        self.successes += 1
        self.answers.add(now_us, 1)

    def note_capacity(self, now_us: int, held: int) -> None:
        if not self.capacity:
            self.period = FIRST_PERIOD
        elif self.successes >= self.period:
            self.period = min(LONGEST_PERIOD, PERIOD_GROWTH * self.period)
        self.capacity = held
        self.met_us = now_us
        self.successes = 0

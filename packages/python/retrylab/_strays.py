"""Tells a run of failures from strays. A port of strategies/strays.c."""

from ._pause import Trouble

# The strays believed before any is seen, their most rate, and the failures trusted untested.
PRIORS = {
    Trouble.REFUSAL: (0.07, 0.1, 4),
    Trouble.OVERLOAD: (1.5, 0.37, 4),
    Trouble.TIMEOUT: (0.07, 0.1, 4),
}
FIRST_REQUESTS = 3.7
STRAYS_TO_KNOW = 1.3
MEMORY_MINUTES = 3
MEMORY_REQUESTS = 3000
MISTAKE_MINUTES = 1.25
MISTAKE_MINUTES_A_REQUEST = 0.02


class Strays:
    def __init__(self, trouble: Trouble) -> None:
        self.first_count, self.most_rate, self.most_trusted = PRIORS[trouble]
        self.count = self.requests = self.doubt = 0.0
        self.last_failed = self.in_doubt = self.trusted = self.next_trusted = 0

    def are_a_run(self, number: int, per_minute: int) -> bool:
        gap = max(1, number - self.last_failed)
        if gap > 1:
            self.count += self.in_doubt
            self.in_doubt = 0
        kept = min(1, max(MEMORY_REQUESTS, MEMORY_MINUTES * per_minute) / (self.requests + gap))
        self.count *= kept
        self.requests = kept * (self.requests + gap)
        if self.trusted:
            self.trusted -= 1
            return True
        rate = (self.count + self.first_count) / (self.requests + FIRST_REQUESTS)
        self.doubt = min(1, self.doubt * 2 * gap * min(self.most_rate, rate)) if self.doubt else 1
        minutes = MISTAKE_MINUTES + MISTAKE_MINUTES_A_REQUEST * per_minute
        if self.doubt == 1 or self.doubt * minutes * per_minute > 1:
            self.in_doubt += 1
            return False
        self.doubt = self.in_doubt = 0
        self.trusted = 0 if self.count > STRAYS_TO_KNOW else self.next_trusted
        self.next_trusted = min(self.most_trusted, 2 * self.trusted + 2)
        return True

"""Tells the 429s of a limit from those that come at any pace. A port of strategies/strays.c."""

from dataclasses import dataclass

FIRST_STRAYS = 0.3
FIRST_REQUESTS = 3
MOST_STRAY_RATE = 0.25
STRAYS_TO_KNOW = 1.8
MEMORY_MINUTES = 5
MEMORY_REQUESTS = 600
MISTAKE_MINUTES = 1
MISTAKE_MINUTES_A_REQUEST = 0.1
MOST_TRUSTED = 4


@dataclass
class Strays:
    count: float = 0  # among `requests`; both fade
    requests: float = 0
    last_refused: int = 0  # its number among our requests
    in_doubt: int = 0  # refusals in a row that were not taken for a limit
    doubt: float = 0
    trusted: int = 0  # refusals still to believe untested
    next_trusted: int = 0

    @property
    def are_known(self) -> bool:
        return self.count > STRAYS_TO_KNOW

    def meet_limit(self, number: int, per_minute: float) -> bool:
        """Request `number` was refused, when we were sending `per_minute`."""
        gap = max(1, number - self.last_refused)
        self.last_refused = max(number, self.last_refused)
        if gap > 1:
            self.count += self.in_doubt
            self.in_doubt = 0
        kept = min(1, max(MEMORY_REQUESTS, MEMORY_MINUTES * per_minute) / (self.requests + gap))
        self.count *= kept
        self.requests = kept * (self.requests + gap)
        if self.trusted:
            self.trusted -= 1
            return True
        rate = min(MOST_STRAY_RATE, (self.count + FIRST_STRAYS) / (self.requests + FIRST_REQUESTS))
        self.doubt = min(1, self.doubt * 2 * gap * rate) if self.doubt > 0 else 1
        if self.doubt * (MISTAKE_MINUTES + MISTAKE_MINUTES_A_REQUEST * per_minute) * per_minute > 1:
            self.in_doubt += 1
            return False
        self.doubt = self.in_doubt = 0
        self.trusted = 0 if self.are_known else self.next_trusted
        self.next_trusted = min(MOST_TRUSTED, 2 * self.trusted + 2)
        return True

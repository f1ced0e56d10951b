"""Whether a quota is spent. A port of strategies/quota.h."""

from dataclasses import dataclass

from ._interface import MINUTE_US, SECOND_US

REFUSALS_FOR_PROBING = 3
MOST_REFUSALS = 50
QUOTA_PROBE_US = 4 * SECOND_US
QUOTA_PATIENCE_US = 5 * MINUTE_US


@dataclass
class Quota:
    refusals: int = 0
    first_refused: int = 0
    least_tokens: int = 0
    since_us: int = 0
    is_spent: bool = False

    def note_refusal(self, number: int, tokens: int, may_return: bool, now_us: int) -> None:
        if not self.refusals:
            self.first_refused, self.least_tokens, self.since_us = number, tokens, now_us
        self.refusals += 1
        self.least_tokens = min(self.least_tokens, tokens)
        self.is_spent = not may_return or now_us - self.since_us >= QUOTA_PATIENCE_US

    def note_other_reply(self, number: int) -> None:
        if number > self.first_refused:
            self.refusals = 0

    def holds(self, tokens: int) -> bool:
        if not self.is_spent:
            return self.refusals >= REFUSALS_FOR_PROBING
        needed = min(MOST_REFUSALS, REFUSALS_FOR_PROBING + self.first_refused - 1)
        return self.refusals >= needed and tokens >= self.least_tokens

"""Whether a quota is spent. A port of strategies/quota.h."""

from dataclasses import dataclass

from ._interface import MINUTE_US, SECOND_US

REFUSALS_FOR_PROBING = 3
QUOTA_PROBE_US = 4 * SECOND_US
QUOTA_PATIENCE_US = 5 * MINUTE_US


@dataclass
class Quota:
    refusals: int = 0
    last_refused: int = 0
    since_us: int = 0
    is_spent: bool = False

    def note_refusal(self, number: int, may_return: bool, now_us: int) -> None:
        self.since_us = self.since_us if self.refusals else now_us
        self.refusals += 1
        self.last_refused = max(self.last_refused, number)
        self.is_spent = not may_return or now_us - self.since_us >= QUOTA_PATIENCE_US

    def note_other_reply(self, number: int) -> None:
        if number > self.last_refused:
            self.refusals = 0

    def probe_us(self, sent_us: int, now_us: int) -> int:
        return sent_us + QUOTA_PROBE_US if self.refusals >= REFUSALS_FOR_PROBING else now_us

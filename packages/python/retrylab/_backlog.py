"""The evidence that the policy learns by. A port of strategies/backlog.h."""

from dataclasses import dataclass

from ._interface import Call

MOST_BACKLOG_S = 350
MOST_CREDIT_S = 150
WEIGHT_OF_IDLE = 0.8
WEIGHT_OF_CREDIT = 6
ATTEMPTS_OF_A_BLIP = 4
BACKLOG_AN_ATTEMPT_S = 4.0
MOST_FROM_ATTEMPTS_S = 20


@dataclass
class Backlog:
    seconds: float = 0  # below 0, a service's credit
    asked_us: int = 0
    held_until_us: int = 0
    ended_us: int = 0

    def is_arrival(self, call: Call) -> bool:
        return not call.attempts and call.queued_us > self.ended_us + 1000

    def note_call(self, call: Call, paused_until_us: int) -> bool:
        """True if the line had emptied, and no backlog is left."""
        idle_us = max(0, call.queued_us - max(self.held_until_us, paused_until_us))
        held_s = min(MOST_BACKLOG_S, self.seconds + (call.now_us - self.asked_us - idle_us) / 1e6)
        free_s = idle_us / 1e6 - max(0, held_s) / WEIGHT_OF_IDLE
        self.asked_us = call.now_us
        if not idle_us or free_s < 0:
            self.seconds = held_s - WEIGHT_OF_IDLE * (idle_us / 1e6)
            return False
        earned_s = (-1 if call.attempts else self.is_arrival(call) * WEIGHT_OF_CREDIT) * free_s
        self.seconds = max(-MOST_CREDIT_S, min(0, min(0, held_s) - earned_s))
        return True

    def note_failure(self, attempts: int) -> None:
        added_s = BACKLOG_AN_ATTEMPT_S * (attempts - ATTEMPTS_OF_A_BLIP)
        self.seconds = max(self.seconds, min(MOST_FROM_ATTEMPTS_S, self.seconds + added_s))

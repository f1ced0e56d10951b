"""The order of a line: first come, first served, except that a few calls need not wait behind many
of another sort, as chat would behind a batch. The sorts are a flood's calls, small ones and the
rest. Each of the last two may take a turn after every three, or sooner the smaller its calls, and
saves up unused turns for at most the line's length.
This is fair queueing by virtual time (Zhang's VirtualClock, 1990).

Where callers give up waiting, the oldest call would go just before it expires, and use the limit
for nothing. So then the newest goes first (Maurer, "Fail at Scale", 2015). A call that has
waited longer than any that was given up has a patient caller, and such calls get every other
turn."""

import math
from dataclasses import dataclass
from typing import NamedTuple

GAP_IN_A_BURST_US = 10_000
CALLS_IN_A_FLOOD = 50
SMALL_CALLS_IN_A_USUAL = 4
SIZES_AVERAGED = 64
TURNS_BETWEEN = 3
WAIT_GIVEN_UP_US = 500_000
GIVEN_UP_FOR_NEWEST_FIRST = 3
GIVEN_UP_REMEMBERED_US = 300_000_000


class Place(NamedTuple):
    minus_priority: float
    turn: float
    ticket: int


@dataclass
class Burst:
    calls: int = 0
    last_us: float = -math.inf


class Order:
    def __init__(self) -> None:
        self._burst = Burst()
        self._tickets = self._given_up = self._forget_us = self._patience_us = 0
        self._usual_tokens = self._back_turn = 0.0
        self._last_turns = {"small": 0.0, "usual": 0.0}

    def burst_at(self, now_us: int) -> Burst:
        """The burst of a call that comes now."""
        if now_us - self._burst.last_us > GAP_IN_A_BURST_US:
            self._burst = Burst()
        self._burst.calls += 1
        self._burst.last_us = now_us
        return self._burst

    def note_given_up(self, queued_us: int, left_line_us: int, now_us: int) -> None:
        if left_line_us - queued_us < WAIT_GIVEN_UP_US:
            return
        if now_us >= self._forget_us:
            self._given_up = self._patience_us = 0
        self._given_up += 1
        self._patience_us = max(self._patience_us, now_us - queued_us)
        self._forget_us = now_us + GIVEN_UP_REMEMBERED_US

    def is_overdue(self, queued_us: int, sent: Place, now_us: int) -> bool:
        """Whether the oldest call is to go to the front, after the one at `sent` has gone."""
        return -math.inf < sent.turn < 0 and now_us - queued_us > self._patience_us

    def next_place(self, priority: float, burst: Burst, tokens: int, waiting: int) -> Place:
        self._tickets += 1
        is_hasty = self._given_up >= GIVEN_UP_FOR_NEWEST_FIRST and burst.last_us < self._forget_us
        is_flood = burst.calls > CALLS_IN_A_FLOOD
        if is_hasty and not is_flood:
            return Place(-priority, -burst.last_us, self._tickets)
        self._usual_tokens += (tokens - self._usual_tokens) / min(self._tickets, SIZES_AVERAGED)
        turn = self._back_turn + 1
        if not is_flood:
            is_small = SMALL_CALLS_IN_A_USUAL * tokens < self._usual_tokens
            sort, weight = ("small", tokens / self._usual_tokens) if is_small else ("usual", 1)
            next_turn = self._last_turns[sort] + TURNS_BETWEEN * weight
            fair_turn = max(next_turn, self._back_turn - 2 * waiting)
            turn = self._last_turns[sort] = min(turn, fair_turn)
        self._back_turn = max(self._back_turn, turn)
        return Place(-priority, turn, self._tickets)

"""The order of a line: first come, first served, except that a flood leaves every fourth turn to
calls that come after it. Chat then need not wait for a whole batch, and a batch takes at most a
third longer. This is self-clocked fair queueing (Golestani, 1994) with two flows."""

import math
from dataclasses import dataclass
from typing import NamedTuple

GAP_IN_A_BURST_US = 10_000
CALLS_IN_A_FLOOD = 50
FLOOD_TURNS_IN_A_ROW = 3


class Place(NamedTuple):
    minus_priority: float
    turn: int
    ticket: int


@dataclass
class Burst:
    calls: int = 0
    last_us: float = -math.inf


class Order:
    def __init__(self) -> None:
        self._burst = Burst()
        self._tickets = self._other_turn = self.sent_turn = 0

    def burst_at(self, now_us: int) -> Burst:
        """The burst of a call that comes now."""
        if now_us - self._burst.last_us > GAP_IN_A_BURST_US:
            self._burst = Burst()
        self._burst.calls += 1
        self._burst.last_us = now_us
        return self._burst

    def next_place(self, priority: float, burst: Burst) -> Place:
        turn = self._tickets = self._tickets + 1
        if burst.calls <= CALLS_IN_A_FLOOD:
            fair_turn = max(self._other_turn, self.sent_turn) + FLOOD_TURNS_IN_A_ROW
            turn = self._other_turn = min(turn, fair_turn)
        return Place(-priority, turn, self._tickets)

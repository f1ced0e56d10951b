"""`adaptive` as a pure state machine: a port of strategies/adaptive.c, which gives the reasons.

The tests replay the C's decisions here, so even the order of arithmetic matters.
"""

from dataclasses import dataclass

from ._gauge import Gauge, Mark
from ._interface import MINUTE_US, SECOND_US, Action, Call, Code, Failure, Reason, Reply, Step

MAX_ATTEMPTS = 10
MAX_ELAPSED_US = 10 * MINUTE_US
BACKOFF_CAP_US = 30 * SECOND_US
CATCH_UP_US = 50_000

FIRST_PER_S = 3
FIRST_PERMITS = 16
PERMITS_A_SUCCESS = 4
SCORE_FOR_OUTAGE = 5
MOST_SCORE = 9
SCORE_OFF_A_SUCCESS = 2
UNHINTED_FOR_LIMIT = 3
SENT_A_STRAY_REFUSAL = 8
FEWEST_TO_LEARN_FROM = 4
REFUSALS_FOR_DEAD_QUOTA = 3
SUCCESSES_TO_TEST_CAPACITY = 150
LONGEST_PROBE_GAP_US = 4 * SECOND_US
LONGEST_SPREAD_S = 6
SLOWED_GROWTH_S = 10
HOLD = 0.92

REQUESTS, TOKENS = 0, 1


@dataclass
class Share:
    per_s: float = 0
    floor_per_s: float = 0
    gap_s: float = 0
    calm_s: float = 0
    since_us: int = 0

    def cut(self, accepted: int, requests: int, known_s: float, fresh: bool) -> None:
        if fresh:
            self.floor_per_s = HOLD * self.per_s
        amount = max(1, accepted)
        self.per_s = max(self.floor_per_s, HOLD * amount / 60)
        self.gap_s = amount / max(1, requests) / self.per_s
        self.calm_s = min(260, 40 + 150 * self.gap_s, 30 * known_s)

    def spacing_s(self, sent_us: int, cost: int) -> float:
        if not self.per_s:
            return 0
        periods = max(0, sent_us - self.since_us) / SECOND_US / self.calm_s
        return min(60, cost / (self.per_s * (1 + periods * periods * periods * periods)))


@dataclass
class Job:
    """What the policy keeps about one call."""

    marks: tuple[Mark, ...] = ()
    in_flight: int = 0  # when it was sent, with itself


class Policy:
    def __init__(self) -> None:
        self.started_us: int | None = None
        self.gauges = Gauge(), Gauge()
        self.slot_us = -MINUTE_US  # when the last request was due
        self.last_tokens = self.paused_until_us = self.slowed_until_us = 0
        self.unit = REQUESTS
        self.share = Share()
        self.cut_us = -1
        self.cuts_in_a_row = self.last_refused = self.refused_in_a_row = 0
        self.capacity = self.successes = self.overload_score = 0
        self.outage_since_us = self.probe_us = self.quota_refusals_in_a_row = 0

    @property
    def _in_outage(self) -> bool:
        return self.overload_score >= SCORE_FOR_OUTAGE

    def _permits(self) -> float:
        periods = self.successes / SUCCESSES_TO_TEST_CAPACITY
        if self.capacity:
            return self.capacity + periods * periods * periods * periods
        return FIRST_PERMITS + PERMITS_A_SUCCESS * self.successes

    def _paced_us(self, now_us: int) -> int:
        costs = 1, self.last_tokens
        growth_s = SLOWED_GROWTH_S if now_us < self.slowed_until_us else 1
        spacing_s = max(
            1 / (FIRST_PER_S + self.gauges[REQUESTS].accepted(now_us) / growth_s),
            self.share.spacing_s(self.slot_us, costs[self.unit]),
        )
        turns_us = (g.turn_us(self.slot_us, c) for g, c in zip(self.gauges, costs, strict=True))
        return max(self.slot_us + int(spacing_s * 1e6), *turns_us)

    def _await_next_probe(self, call: Call) -> None:
        gap_us = min(
            LONGEST_PROBE_GAP_US, SECOND_US // 2 + (call.now_us - self.outage_since_us) // 2
        )
        self.probe_us = call.now_us + call.uniform_us(gap_us // 2, gap_us)

    def admit(self, call: Call, job: Job) -> Step:
        """May the call at the head of the line go?"""
        now_us = call.now_us
        if self.started_us is None:
            self.started_us = now_us
        quota_is_dead = self.quota_refusals_in_a_row >= REFUSALS_FOR_DEAD_QUOTA
        if quota_is_dead and now_us < self.slot_us + LONGEST_PROBE_GAP_US:
            return Step(Action.GIVE_UP, Reason.REFUSED_LOCALLY)
        if self._in_outage and now_us - max(self.outage_since_us, call.queued_us) > MAX_ELAPSED_US:
            return Step(Action.GIVE_UP, Reason.MAX_ELAPSED)
        if self.paused_until_us - now_us > MAX_ELAPSED_US:
            return Step(Action.GIVE_UP, Reason.HINT_TOO_LONG)
        if call.in_flight + 1 > self._permits():
            return Step(Action.PARK)
        costs = list(zip(self.gauges, (1, call.tokens), strict=True))
        due_us = max(self.paused_until_us, self.probe_us, self._paced_us(now_us))
        ready_us = max(due_us, *(gauge.ready_us(now_us, cost) for gauge, cost in costs))
        if ready_us > now_us:
            return Step(Action.WAIT, until_us=ready_us)
        job.marks = tuple(gauge.spend(now_us, cost) for gauge, cost in costs)
        job.in_flight = call.in_flight + 1
        self.slot_us = max(due_us, call.queued_us, now_us - CATCH_UP_US)
        self.last_tokens = call.tokens
        if self._in_outage:
            self._await_next_probe(call)
        return Step(Action.SEND)

    def _learn_share(self, call: Call, unit: int, fresh: bool) -> None:
        gauge = self.gauges[unit]
        accepted = gauge.accepted(call.now_us)
        requests = self.gauges[REQUESTS].accepted(call.now_us)
        known_s = (self.paused_until_us - (self.started_us or 0)) / SECOND_US
        if requests < FEWEST_TO_LEARN_FROM and known_s < 60:
            return
        refusals = self.gauges[REQUESTS].refused.sum(call.now_us)
        if SENT_A_STRAY_REFUSAL * (refusals - 1) <= requests and 0 < accepted < gauge.limit:
            requests = int(requests * gauge.limit / accepted)
            accepted = gauge.limit
        if unit != self.unit:
            self.unit, self.share = unit, Share()
        self.share.cut(accepted, requests, known_s, fresh)
        if fresh:
            spread_us = int(min(LONGEST_SPREAD_S, self.share.gap_s) * 1e6)
            self.paused_until_us += call.uniform_us(spread_us // 4, spread_us * 3 // 2)
        self.share.since_us = self.paused_until_us

    def _on_limit(self, call: Call, job: Job, reply: Reply) -> None:
        number = job.marks[REQUESTS].total
        self.refused_in_a_row = self.refused_in_a_row + 1 if number == self.last_refused + 1 else 1
        self.last_refused = number
        hint_us = max(0, reply.hint_us or 0)
        if not hint_us and not self.cuts_in_a_row and self.refused_in_a_row < UNHINTED_FOR_LIMIT:
            return
        fresh = call.sent_us > self.cut_us
        if fresh:
            self.cuts_in_a_row += 1
            self.cut_us = call.now_us
        pause_us = hint_us or SECOND_US << min(self.cuts_in_a_row, 4)
        self.paused_until_us = max(self.paused_until_us, call.now_us + pause_us)
        if reply.code == Code.SLOW_DOWN:
            self.slowed_until_us = call.now_us + MINUTE_US
        elif not any(gauge.is_shared for gauge in self.gauges):
            self._learn_share(call, TOKENS if reply.code == Code.TOKEN_LIMIT else REQUESTS, fresh)

    def _on_overload(self, call: Call, job: Job) -> None:
        was_in_outage = self._in_outage
        self.overload_score = min(MOST_SCORE, self.overload_score + 1)
        if self._in_outage:
            self.capacity = call.in_flight
            self.successes = 0
        elif 2 * job.in_flight <= self.capacity:
            self.capacity = 0
        if self._in_outage and not was_in_outage:
            self.outage_since_us = call.now_us
            self._await_next_probe(call)

    def _on_success(self, call: Call) -> None:
        self.overload_score = max(0, self.overload_score - SCORE_OFF_A_SUCCESS)
        self.probe_us = 0
        self.successes += 1
        if call.sent_us > self.cut_us:
            self.cuts_in_a_row = 0

    def observe(self, call: Call, job: Job, reply: Reply) -> None:
        """Sees the end of every admitted attempt, good or bad."""
        headers = reply.requests, reply.tokens
        for gauge, header, mark, cost in zip(
            self.gauges, headers, job.marks, (1, call.tokens), strict=True
        ):
            gauge.read(header, mark, call.sent_us, call.now_us)
            gauge.refused.add(call.now_us, cost if reply.status == 429 else 0)
        failure = reply.failure
        if failure == Failure.QUOTA:
            self.quota_refusals_in_a_row += 1
        elif call.sent_us >= self.slot_us:
            self.quota_refusals_in_a_row = 0
        if not failure:
            self._on_success(call)
        elif failure == Failure.LIMIT:
            self._on_limit(call, job, reply)
        elif failure == Failure.OVERLOAD:
            self._on_overload(call, job)

    def retry(self, call: Call, job: Job, reply: Reply) -> Step:
        """An attempt failed, and more are allowed."""
        if reply.failure not in (Failure.LIMIT, Failure.OVERLOAD):
            return Step(Action.GIVE_UP, Reason.NOT_RETRYABLE)
        if reply.hint_us is not None and reply.hint_us >= 0:
            wait_us = call.uniform_us(reply.hint_us, reply.hint_us + SECOND_US)
        else:
            wait_us = call.uniform_us(0, min(BACKOFF_CAP_US, SECOND_US << (call.attempts - 1)))
        return Step(Action.WAIT, until_us=call.now_us + wait_us)

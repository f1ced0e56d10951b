"""`adaptive` as a pure state machine: a port of strategies/adaptive.c, which gives the reasons.

The tests replay the C's decisions here, so even the order of arithmetic matters.
"""

from dataclasses import dataclass

from ._gauge import Gauge, Mark
from ._interface import (
    MINUTE_US,
    SECOND_US,
    Action,
    Call,
    Code,
    Ending,
    Failure,
    Reason,
    Reply,
    Step,
)
from ._permits import Permits
from ._share import Share
from ._strays import Strays

MAX_ATTEMPTS = 11
MAX_ELAPSED_US = 10 * MINUTE_US
BACKOFF_CAP_US = 30 * SECOND_US
CATCH_UP_US = 50_000

FIRST_PER_S = 3
SCORE_FOR_OUTAGE = 5
MOST_SCORE = 9
SCORE_OFF_A_SUCCESS = 2
SENT_A_RARE_REFUSAL = 16
FEWEST_TO_LEARN_FROM = 4
REFUSALS_FOR_DEAD_QUOTA = 3
TEST_US = 200_000
LOOK_AGAIN_US = 250_000
FIRST_AGE_S = 3
LONGEST_PROBE_GAP_US = 4 * SECOND_US
LONGEST_SPREAD_S = 20
SLOWED_GROWTH_S = 10

REQUESTS, TOKENS = 0, 1


@dataclass
class Job:
    """What the policy keeps about one call."""

    marks: tuple[Mark, ...] = ()
    in_flight: int = 0  # when it was sent, with itself
    follows_cut: bool = False  # it was the first to go after a limit's pause


class Policy:
    def __init__(self, rpm: float = 0, tpm: float = 0) -> None:
        self.started = False
        self.started_us = 0
        self.gauges = Gauge(), Gauge()
        self.slot_us = -MINUTE_US  # when the last request was due
        self.paused_until_us = self.slowed_until_us = 0
        self.unit = REQUESTS
        self.share = Share()
        self.cut_us = -1
        self.cuts_in_a_row = 0
        self.strays = Strays()
        self.is_testing = False  # the next request goes at once, to see whether it is refused too
        self.held_from_us = self.held_until_us = 0  # by a hint that may be a stray's
        self.permits = Permits()
        self.overload_score = 0
        self.outage_since_us = self.probe_us = self.quota_refusals_in_a_row = 0

    def stats(self, now_us: int) -> dict[str, object]:
        return {}

    @property
    def _in_outage(self) -> bool:
        return self.overload_score >= SCORE_FOR_OUTAGE

    def _paced_us(self, now_us: int, costs: tuple[int, int]) -> int:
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
        if not self.started:
            self.started, self.started_us = True, now_us
        quota_is_dead = self.quota_refusals_in_a_row >= REFUSALS_FOR_DEAD_QUOTA
        if quota_is_dead and now_us < self.slot_us + LONGEST_PROBE_GAP_US:
            return Step(Action.GIVE_UP, Reason.REFUSED_LOCALLY)
        if self._in_outage and now_us - max(self.outage_since_us, call.queued_us) > MAX_ELAPSED_US:
            return Step(Action.GIVE_UP, Reason.MAX_ELAPSED)
        if self.paused_until_us - now_us > MAX_ELAPSED_US:
            return Step(Action.GIVE_UP, Reason.HINT_TOO_LONG)
        allowed = self.permits.allowed(now_us, now_us - self.started_us, call.timeout_us)
        if call.in_flight + 1 > allowed:
            if self.permits.quickest_us and not self.permits.capacity:
                return Step(Action.PARK)
            return Step(Action.WAIT, until_us=now_us + LOOK_AGAIN_US)
        costs = list(zip(self.gauges, (1, call.tokens), strict=True))
        paced_us = now_us if self.is_testing else self._paced_us(now_us, (1, call.tokens))
        due_us = max(self.paused_until_us, self.probe_us, paced_us)
        if max(due_us, now_us) >= self.held_from_us:
            due_us = max(due_us, self.held_until_us)
        ready_us = max(due_us, *(gauge.ready_us(now_us, cost) for gauge, cost in costs))
        if ready_us > now_us:
            return Step(Action.WAIT, until_us=ready_us)
        job.marks = tuple(gauge.spend(now_us, cost) for gauge, cost in costs)
        job.in_flight = call.in_flight + 1
        job.follows_cut = self.slot_us <= self.cut_us
        if not self.is_testing:
            self.slot_us = max(due_us, call.queued_us, now_us - CATCH_UP_US)
        self.is_testing = False
        if self._in_outage:
            self._await_next_probe(call)
        return Step(Action.SEND)

    def _learn_share(self, call: Call, unit: int, fresh: bool) -> None:
        gauge = self.gauges[unit]
        accepted = gauge.accepted(call.now_us)
        requests = self.gauges[REQUESTS].accepted(call.now_us)
        known_s = (self.paused_until_us - self.started_us) / SECOND_US
        if requests < FEWEST_TO_LEARN_FROM and known_s < 60:
            return
        refusals = self.gauges[REQUESTS].refused.sum(call.now_us)
        is_rare = not self.share.per_s or SENT_A_RARE_REFUSAL * refusals <= requests
        if is_rare and 0 < accepted < gauge.limit:
            requests = int(requests * gauge.limit / accepted)
            accepted = gauge.limit
        if not requests:
            requests, accepted = 1, call.tokens if unit == TOKENS else 1
        if unit != self.unit:
            self.unit, self.share = unit, Share()
        self.share.cut(accepted, requests, known_s, fresh)
        if fresh:
            spread_us = int(min(LONGEST_SPREAD_S, self.share.gap_s) * 1e6)
            self.paused_until_us += call.uniform_us(spread_us // 4, 2 * spread_us)
        self.share.since_us = self.paused_until_us

    def _is_limit(self, call: Call, job: Job, reply: Reply) -> bool:
        requests, tokens = job.marks
        is_large = self.share.per_s > 0 and call.tokens * requests.trailing > tokens.trailing
        if (
            reply.code == Code.SLOW_DOWN
            or (reply.requests.limit > 0 and reply.requests.remaining < 1)
            or (reply.tokens.limit > 0 and reply.tokens.remaining < call.tokens)
            or ((job.follows_cut or is_large) and not self.strays.are_known)
        ):
            return True
        span_s = min(60, FIRST_AGE_S + (call.now_us - self.started_us) / SECOND_US)
        sent = self.gauges[REQUESTS].sent.sum(call.now_us)
        return self.strays.meet_limit(requests.total, sent * 60 / span_s)

    def _on_doubt(self, call: Call, hint_us: int) -> None:
        self.is_testing = True
        if not self.strays.are_known:
            self.held_from_us = call.now_us + TEST_US
            self.held_until_us = call.now_us + min(hint_us, MINUTE_US)
        elif self.strays.in_doubt == 1:
            self.share.doubt()

    def _on_refusal(self, call: Call, job: Job, reply: Reply) -> None:
        hint_us = max(0, reply.hint_us or 0)
        fresh = call.sent_us > self.cut_us
        if fresh and not self._is_limit(call, job, reply):
            self._on_doubt(call, hint_us)
            return
        self.is_testing = False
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
            self.permits.note_capacity(call.now_us, call.in_flight)
        elif 2 * job.in_flight <= self.permits.capacity:
            self.permits.capacity = 0
        if self._in_outage and not was_in_outage:
            self.outage_since_us = call.now_us
            self._await_next_probe(call)

    def _on_success(self, call: Call, job: Job) -> None:
        self.overload_score = max(0, self.overload_score - SCORE_OFF_A_SUCCESS)
        self.probe_us = 0
        self.permits.note_answer(call.now_us, call.now_us - call.sent_us)
        if job.marks[REQUESTS].total > self.strays.last_refused:
            self.held_until_us = 0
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
        if reply.ending == Ending.TIMED_OUT:
            self.permits.timeout_us = max(self.permits.timeout_us, call.now_us - call.sent_us)
        if not failure:
            self._on_success(call, job)
        elif failure == Failure.LIMIT:
            self._on_refusal(call, job, reply)
        elif failure == Failure.OVERLOAD:
            self._on_overload(call, job)

    def retry(self, call: Call, job: Job, reply: Reply) -> Step:
        """An attempt failed, and more are allowed."""
        if not reply.is_retryable:
            return Step(Action.GIVE_UP, Reason.NOT_RETRYABLE)
        if (reply.hint_us or 0) > MAX_ELAPSED_US:
            return Step(Action.GIVE_UP, Reason.HINT_TOO_LONG)
        if reply.hint_us is not None and reply.hint_us >= 0:
            wait_us = call.uniform_us(reply.hint_us, reply.hint_us + SECOND_US)
        else:
            wait_us = call.uniform_us(0, min(BACKOFF_CAP_US, SECOND_US << (call.attempts - 1)))
        return Step(Action.WAIT, until_us=call.now_us + wait_us)

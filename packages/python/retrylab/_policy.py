"""`adaptive` as a pure state machine: a port of strategies/adaptive.c, which gives the reasons.

The tests replay the C's decisions here, so even the order of arithmetic matters.
"""

import math
from dataclasses import dataclass

from ._ceiling import us_of
from ._gauge import REQUESTS, TOKENS, Gauge, Mark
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
from ._pause import FailureRun, Trouble
from ._permits import Permits
from ._share import Share
from ._strays import Strays

MAX_ATTEMPTS = 11
FIRST_BACKOFF_US = SECOND_US // 2
LONGEST_BACKOFF_US = 8 * SECOND_US
CATCH_UP_US = 50_000

BURST = 50
REFUSALS_FOR_DEAD_QUOTA = 3
USAGES_AVERAGED = 16
PATIENCES_FOR_TIMEOUTS = 3
FLOOD_S = 0.135
USUAL_SIZE_MARGIN = 1.2
PATIENCE_US = 10 * MINUTE_US
QUOTA_PROBE_US = 4 * SECOND_US
MOMENT_US = 10_000
MOST_BACKLOG_S = 200
LEAST_BACKLOG_S = -40
WEIGHT_OF_IDLE = 0.45
ATTEMPTS_OF_A_BLIP = 6
BACKLOG_AN_ATTEMPT_S = 4
BACKLOG_FOR_TRUST_S = 1.3
BACKLOG_FOR_EVEN_PACE_S = 135

WHY_PAUSED = "a pause after 429s", "a pause after server errors", "a pause after timeouts"
WHY_NO_ROOM = "room under the limit on requests", "room under the limit on tokens"


@dataclass
class Job:
    """What the policy keeps about one call."""

    marks: tuple[Mark, ...] = ()
    tokens: int = 0
    ahead: int = 0
    follows_itself: bool = False
    stood_aside: bool = False


def _wait(until_us: int, why: str) -> Step:
    return Step(Action.WAIT, until_us=until_us, why=why)


class Policy:
    def __init__(self, rpm: int = 0, tpm: int = 0) -> None:
        self.given = rpm, tpm
        self.gauges = Gauge(), Gauge()
        self.estimated = self.used = self.quickest_s = self.backlog_s = 0.0
        self.usages = self.in_flight = self.newest_success = self.quota_refusals_in_a_row = 0
        self.flood_us = self.slot_us = self.paused_until_us = self.asked_us = self.held_until_us = 0
        self.sent_before_pause = dict.fromkeys(Trouble, 0)
        self.strays = {trouble: Strays(trouble) for trouble in Trouble}
        self.is_testing = False
        self._forget()

    def admit(self, call: Call, job: Job) -> Step:
        """May the call at the head of the line go?"""
        self._note_backlog(call)
        step = self._decide(call, job)
        self.held_until_us = step.until_us if step.action == Action.WAIT else call.now_us
        return step

    def observe(self, call: Call, job: Job, reply: Reply) -> None:
        """Sees the end of every admitted attempt, good or bad."""
        self.in_flight -= 1
        for unit, (header, cost) in enumerate(((reply.requests, 1), (reply.tokens, job.tokens))):
            if reply.status >= 300 if unit == TOKENS else reply.status == 429:
                self.gauges[unit].refund(job.marks[unit], call.now_us, cost)
            self.gauges[unit].read(header, job.marks[unit], call.sent_us, call.now_us)
        failure = reply.failure
        hint_us = max(0, reply.hint_us or 0) if failure else 0
        if failure == Failure.QUOTA or hint_us > PATIENCE_US:
            self.quota_refusals_in_a_row += 1
            return
        if call.sent_us >= self.flood_us:
            self.quota_refusals_in_a_row = 0
        if not failure:
            self._on_success(call, job, reply)
        elif failure == Failure.LIMIT:
            self._on_trouble(call, job, reply, Trouble.REFUSAL, hint_us)
        elif failure == Failure.OVERLOAD:
            trouble = Trouble.TIMEOUT if reply.ending == Ending.TIMED_OUT else Trouble.OVERLOAD
            self._on_trouble(call, job, reply, trouble, hint_us)

    def retry(self, call: Call, job: Job, reply: Reply) -> Step:
        """An attempt has failed: is there to be another, and when?"""
        if not reply.is_retryable:
            return Step(Action.GIVE_UP, Reason.NOT_RETRYABLE)
        hint_us = reply.hint_us or 0
        if hint_us > PATIENCE_US:
            return Step(Action.GIVE_UP, Reason.HINT_TOO_LONG)
        most_us = min(LONGEST_BACKOFF_US, FIRST_BACKOFF_US << max(0, call.attempts - 1))
        span_us = (hint_us, hint_us) if hint_us > 0 else (most_us - most_us // 4, most_us)
        return Step(Action.WAIT, until_us=call.now_us + call.uniform_us(*span_us))

    def stats(self, now_us: int) -> dict[str, object]:
        per_s, most = self.share.per_s.at(now_us), self.permits.most.at(now_us)
        paces = [None, None] if math.isinf(per_s) else [round(60 * per_s), None]
        learned_rpm, learned_tpm = paces if self.share.unit == REQUESTS else reversed(paces)
        return {
            "header_rpm": self.gauges[REQUESTS].limit or None,
            "header_tpm": self.gauges[TOKENS].limit or None,
            "learned_rpm": learned_rpm,
            "learned_tpm": learned_tpm,
            "most_in_flight": None if math.isinf(most) else max(1, int(most)),
        }

    def _forget(self) -> None:
        self.is_scarce = False
        self.first_us: dict[Trouble, int] = {}
        self.run, self.share, self.permits = FailureRun(), Share(self.gauges), Permits()

    def _note_backlog(self, call: Call) -> None:
        if not self.gauges[REQUESTS].sent.total:
            self.asked_us = self.held_until_us = call.now_us
            self.slot_us = self.paused_until_us = call.now_us - MINUTE_US
        idle_us = max(0, call.queued_us - max(self.held_until_us, self.paused_until_us))
        held_s = min(MOST_BACKLOG_S, self.backlog_s + (call.now_us - self.asked_us - idle_us) / 1e6)
        self.backlog_s = max(LEAST_BACKLOG_S, held_s - WEIGHT_OF_IDLE * (idle_us / 1e6))
        self.asked_us = call.now_us
        if idle_us and self.backlog_s <= 0:
            self._forget()

    def _corrected_tokens(self, estimate: int) -> int:
        error = (self.used - self.estimated) * min(1, estimate / max(1, self.estimated))
        return int(min(2 * estimate, estimate + error))

    def _fits_at_us(self, now_us: int, unit: int, cost: int) -> int:
        gauge, given = self.gauges[unit], self.given[unit]
        ready_us = gauge.ready_us(now_us, cost)
        if ready_us > now_us:
            self.is_scarce = True
            self.slot_us = self.slot_us if gauge.windowed else max(self.slot_us, now_us)
        if not given or cost > given:
            return ready_us
        if unit == TOKENS:
            return max(ready_us, gauge.fits_at_us(given, cost, now_us))
        return max(ready_us, gauge.sent.fits_at_us(now_us, given, cost))

    def _flood_due_us(self, now_us: int) -> int:
        is_paced = self.share.per_s.calm_s > 0 and not self.share.in_bursts
        is_probing = self.run.is_on and not is_paced
        if self.in_flight < (1 if is_probing else BURST):
            return now_us
        from_us = self.paused_until_us - 1 if is_probing else None
        sent = self.gauges[REQUESTS].sent.sum(now_us, from_us)
        growth_s = max(FLOOD_S, self.run.took_s) if is_probing else FLOOD_S
        return self.flood_us + us_of(growth_s / sent) if sent else now_us

    def _take_turn(self, costs: tuple[int, int], now_us: int) -> Step | None:
        last_us = max(self.slot_us, now_us - MINUTE_US)
        is_even = self.backlog_s >= BACKLOG_FOR_EVEN_PACE_S
        turns_us = [
            gauge.turn_us(last_us, now_us, cost)
            for gauge, cost in zip(self.gauges, costs, strict=True)
            if self.is_scarce and now_us < gauge.shared_until_us and (is_even or not gauge.windowed)
        ]
        if turns_us:
            if (due_us := max(last_us, *turns_us)) > now_us:
                return _wait(due_us, "its share of a key that others use")
            self.slot_us = max(due_us, now_us - CATCH_UP_US)
            return None
        due_us = last_us + self.share.spacing_us(costs, now_us)
        if (ready_us := max(due_us, self.share.fits_at_us(costs, now_us))) > now_us:
            until_us = min(ready_us, self.share.per_s.next_look_us(now_us))
            return _wait(until_us, "the rate that 429s have taught")
        self.slot_us = due_us
        return None

    def _decide(self, call: Call, job: Job) -> Step:
        now_us, most = call.now_us, self.permits.most
        quota_is_dead = self.quota_refusals_in_a_row >= REFUSALS_FOR_DEAD_QUOTA
        if quota_is_dead and now_us < self.flood_us + QUOTA_PROBE_US:
            return Step(Action.GIVE_UP, Reason.REFUSED_LOCALLY)
        if now_us < self.paused_until_us:
            patiences = PATIENCES_FOR_TIMEOUTS if self.run.trouble == Trouble.TIMEOUT else 1
            if now_us - max(self.run.since_us, call.queued_us) > patiences * PATIENCE_US:
                return Step(Action.GIVE_UP, Reason.MAX_ELAPSED)
            return _wait(self.paused_until_us, WHY_PAUSED[self.run.trouble])
        if not self.is_testing and self.in_flight and self.in_flight + 1 > most.at(now_us):
            return _wait(most.next_look_us(now_us), "fewer calls in flight at a full server")
        costs = 1, self._corrected_tokens(call.tokens)
        for unit, why in enumerate(WHY_NO_ROOM):
            if (until_us := self._fits_at_us(now_us, unit, costs[unit])) <= now_us:
                continue
            if unit == REQUESTS or job.stood_aside:
                return _wait(until_us, why)
            if now_us == call.queued_us:
                return _wait(min(until_us, now_us + MOMENT_US), why)
            job.stood_aside = True
            return Step(Action.STEP_ASIDE, until_us=until_us, why=why)
        if (flood_us := self._flood_due_us(now_us)) > now_us:
            return _wait(flood_us, "its turn in a large burst")
        if not self.is_testing and (step := self._take_turn(costs, now_us)):
            return step
        job.follows_itself = bool(job.marks) and (
            job.marks[REQUESTS].total == self.gauges[REQUESTS].sent.total
        )
        job.marks = tuple(
            self.gauges[unit].spend(now_us, costs[unit]) for unit in (REQUESTS, TOKENS)
        )
        job.tokens, job.ahead = costs[TOKENS], self.in_flight
        self.in_flight += 1
        self.flood_us = max(flood_us, call.queued_us, now_us - CATCH_UP_US)
        self.is_testing = False
        return Step(Action.SEND)

    def _begin_run(self, now_us: int, job: Job, reply: Reply, trouble: Trouble) -> bool:
        number = job.marks[REQUESTS].total
        names_limit = trouble == Trouble.REFUSAL and (
            reply.code in (Code.SLOW_DOWN, Code.TOKEN_LIMIT)
            or reply.requests.limit >= 1 > reply.requests.remaining
            or reply.tokens.limit >= job.tokens > reply.tokens.remaining
        )
        per_minute = self.gauges[REQUESTS].sent.sum(now_us)
        self.is_testing = not (names_limit and self.backlog_s >= BACKLOG_FOR_TRUST_S) and (
            job.follows_itself or not self.strays[trouble].are_a_run(number, per_minute)
        )
        if self.is_testing:
            return False
        self.first_us[trouble] = self.first_us.get(trouble) or now_us
        troubled_s = (now_us - self.first_us[trouble]) / 1e6
        if trouble == Trouble.REFUSAL:
            unit = TOKENS if reply.code == Code.TOKEN_LIMIT and job.tokens else self.share.unit
            self.share.begin(unit, troubled_s, self.run.since_us, self.paused_until_us, now_us)
            self.share.in_bursts &= names_limit or not reply.requests.limit
            self.is_scarce = True
        age_s = max(0, min(self.backlog_s, troubled_s))
        self.run = FailureRun(trouble, True, number, number, now_us, age_s)
        return True

    def _extend_run(self, call: Call, job: Job, hint_us: int, is_news: bool) -> None:
        now_us, run, requests = call.now_us, self.run, self.gauges[REQUESTS]
        run.last = max(run.last, job.marks[REQUESTS].total)
        run.took_s, run.length_s = (now_us - call.sent_us) / 1e6, (now_us - run.since_us) / 1e6
        run.failures += 1
        part = min(1, USUAL_SIZE_MARGIN * self.used / max(1, job.tokens)) if self.used else 1
        beyond = call.attempts - ATTEMPTS_OF_A_BLIP
        if run.trouble == Trouble.REFUSAL and part == 1 and not job.follows_itself and beyond > 0:
            self.backlog_s = max(self.backlog_s, BACKLOG_AN_ATTEMPT_S * beyond)
        proven_s = run.age_s if self.share.in_bursts else 0
        run.weigh(part * (hint_us / 1e6), proven_s, requests.sent.sum(now_us), -self.backlog_s)
        saves_credit = run.trouble == Trouble.REFUSAL and self.share.learn(run, now_us)
        if run.trouble == Trouble.TIMEOUT:
            self.permits.note_timeout(run, job.ahead)
        elif run.trouble == Trouble.OVERLOAD and is_news:
            self.permits.note_overload(run, job.ahead, requests.accepted(now_us))
        pause_s = run.hint_s
        if is_news:
            self.sent_before_pause[run.trouble] = requests.sent.total
            pause_s = run.pause_s(self.share.caution * self.share.gap_s, call.random())
        if pause_s > 0:
            self.paused_until_us = max(self.paused_until_us, now_us + us_of(pause_s))
        if run.trouble == Trouble.REFUSAL:
            self.share.per_s.since_us = self.paused_until_us
            self.slot_us = run.since_us if saves_credit else self.paused_until_us
        else:
            self.permits.most.since_us = self.paused_until_us

    def _on_trouble(
        self, call: Call, job: Job, reply: Reply, trouble: Trouble, hint_us: int
    ) -> None:
        run, number = self.run, job.marks[REQUESTS].total
        if trouble == Trouble.TIMEOUT and number < self.newest_success:
            return
        is_news = number > self.sent_before_pause[trouble]
        goes_on = run.is_on and run.trouble == trouble and (not is_news or number <= run.last + 1)
        run.was_probed |= goes_on and is_news
        if goes_on or (is_news and self._begin_run(call.now_us, job, reply, trouble)):
            self._extend_run(call, job, hint_us, is_news)
            if reply.code == Code.SLOW_DOWN:
                self.share.per_s.calm_s = 0
        self.strays[trouble].last_failed = max(number, self.strays[trouble].last_failed)

    def _on_success(self, call: Call, job: Job, reply: Reply) -> None:
        took_s = max(1, call.now_us - call.sent_us) / 1e6
        self.newest_success = max(self.newest_success, job.marks[REQUESTS].total)
        self.run.is_on &= self.newest_success <= self.sent_before_pause[self.run.trouble]
        self.quickest_s = min(self.quickest_s or took_s, took_s)
        self.permits.note_answer(job.ahead, took_s, self.quickest_s)
        if reply.used_tokens:
            self.usages = min(USAGES_AVERAGED, self.usages + 1)
            self.used += (reply.used_tokens - self.used) / self.usages
            self.estimated += (call.tokens - self.estimated) / self.usages

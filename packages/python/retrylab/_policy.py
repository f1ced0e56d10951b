"""`adaptive` as a pure state machine: a port of strategies/adaptive.c and setback.c.

Those give the reasons. The tests replay their decisions, so even the order of arithmetic matters.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ._backlog import Backlog
from ._ceiling import us_of
from ._gauge import REQUESTS, TOKENS, Gauge, Mark
from ._interface import (
    MINUTE_US,
    PASSING,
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
from ._pause import WINDOW_S, FailureRun, Trouble
from ._permits import Permits
from ._quota import QUOTA_PROBE_US, Quota
from ._share import Share
from ._strays import Strays

MAX_ATTEMPTS = 11
FIRST_BACKOFF_US = SECOND_US // 2
LONGEST_BACKOFF_US = 8 * SECOND_US
CATCH_UP_US = 50_000

BURST = 50
USAGES_AVERAGED = 16
PATIENCES_FOR_TIMEOUTS = 3
FAILURES_A_WITNESS = 8
PAUSES_ASIDE = 6
TURNS_GIVEN_UP = 32
SMALL_CALLS_IN_ROOM = 4
LAST_RETRY = 10
FLOOD_S = 0.135
FLOOD_A_BACKLOG_S = 0.025
BACKLOG_FOR_SLOW_FLOOD_S = 120
LARGE_SIZE = 1.3
PATIENCE_US = 10 * MINUTE_US
FIRST_TRUST_US = SECOND_US // 2
DOUBLINGS_A_TRUST = 3
MOST_TRUST = 4
PASSES_OF_A_BAD_PROMPT = 3
MOMENT_US = 10_000
LAST_WAIT_US = 20 * SECOND_US
BACKLOG_FOR_TRUST_S = 1.3
BACKLOG_FOR_DOUBT_S = 30
CALM_IN_VAIN_S = 20
HINT_OF_A_STRAY_S = 2
LEAST_SPAN_S = 10
MOST_RUNS_ON_TRUST = 4
LEAST_CALM_S = 20
BACKLOG_FOR_EVEN_PACE_S = 290
BACKLOG_FOR_RESERVE_S = 160
GUESS_A_BACKLOG = 0.4

WHY_PAUSED = "a pause after 429s", "a pause after server errors", "a pause after timeouts"
WHY_NO_ROOM = "room under the limit on requests", "room under the limit on tokens"


@dataclass
class Job:
    """What the policy keeps about one call."""

    marks: tuple[Mark, ...] = ()
    tokens: int = 0
    began_us: int = 0
    first_number: int = 0
    pauses_aside: int = 0
    ahead: int = 0
    follows_itself: bool = False
    is_counted: bool = False
    met_error: bool = False
    turns_given_up: int = 0
    failed_alone: bool = False
    times_passed: int = 0
    overdraws: bool = False

    @property
    def is_bad_prompt(self) -> bool:
        return self.times_passed >= PASSES_OF_A_BAD_PROMPT


class Setback(NamedTuple):
    """A failed attempt, as the policy reads it."""

    trouble: Trouble
    code: Code
    hint_s: float
    names_limit: bool
    is_certain: bool
    is_news: bool
    has_headers: bool
    room: int


def _wait(until_us: int, why: str) -> Step:
    return Step(Action.WAIT, until_us=until_us, why=why)


class Policy:
    def __init__(self, rpm: int = 0, tpm: int = 0) -> None:
        self.given = rpm, tpm
        self.gauges = Gauge(), Gauge()
        self.estimated = self.used = self.calls_a_token = self.quickest_s = 0.0
        self.usages = self.in_flight = self.newest_success = 0
        self.started_us = self.flood_us = self.slot_us = self.paused_until_us = 0
        self.backlog, self.quota = Backlog(), Quota()
        self.sent_before_pause = dict.fromkeys(Trouble, 0)
        self.strays = {trouble: Strays(trouble) for trouble in Trouble}
        self.named = Strays(Trouble.REFUSAL)
        self.first_burst = self.witness = self.trust = self.overdrawn_us = 0
        self.witness_ahead = 0.0
        self.cured_until_us = 0
        self.has_reply = self.is_testing = False
        self._forget()

    def admit(self, call: Call, job: Job) -> Step:
        """May the call at the head of the line go?"""
        if not self.gauges[REQUESTS].sent.total:
            self.started_us = self.backlog.asked_us = self.backlog.held_until_us = call.now_us
            self.slot_us = self.paused_until_us = call.now_us - MINUTE_US
        if self.backlog.note_call(call, self.paused_until_us) and not self.run.is_on:
            self._forget()
        if call.queued_us > self.run.since_us and self.backlog.is_arrival(call):
            self.run.has_arrivals = True
        if not call.attempts:
            job.began_us = call.queued_us
        step = self._decide(call, job)
        self.backlog.held_until_us = step.until_us if step.action == Action.WAIT else call.now_us
        return step

    def observe(self, call: Call, job: Job, reply: Reply) -> None:
        """Sees the end of every admitted attempt, good or bad."""
        self.in_flight -= not job.is_bad_prompt
        self.has_reply, failure = True, reply.failure
        if failure not in PASSING:
            self.backlog.ended_us = call.now_us
        is_minor = False
        for unit, (header, cost) in enumerate(((reply.requests, 1), (reply.tokens, job.tokens))):
            is_minor |= self.gauges[unit].is_minor(header, call.now_us)
            if reply.status >= 300 if unit == TOKENS else reply.status == 429:
                self.gauges[unit].refund(job.marks[unit], call.now_us, cost)
            if unit == REQUESTS or not failure or self.usages or reply.code == Code.TOKEN_LIMIT:
                self.gauges[unit].read(header, job.marks[unit], call.sent_us, call.now_us)
        hint_us = max(0, reply.hint_us or 0) if failure else 0
        if failure == Failure.QUOTA or hint_us > PATIENCE_US:
            number = job.marks[REQUESTS].total
            holds_earlier = self.in_flight > 0 and number > self.quota.refusals + 1
            may_return = (self.newest_success > 0 or holds_earlier) and hint_us <= PATIENCE_US
            self.quota.note_refusal(number, call.tokens, may_return, call.now_us)
            return
        self.quota.note_other_reply(job.marks[REQUESTS].total)
        if not failure:
            self._on_success(call, job, reply)
        elif failure == Failure.LIMIT and not is_minor:
            if hint_us or reply.requests.limit > 0 or reply.tokens.limit > 0:
                self.trust = min(MOST_TRUST, max(0, self.trust + job.overdraws) + 1)
            trouble = Trouble.REFUSAL if hint_us or not self.share.is_window else Trouble.OVERLOAD
            self._on_trouble(call, job, reply, trouble, hint_us)
        elif failure == Failure.OVERLOAD:
            trouble = Trouble.TIMEOUT if reply.ending == Ending.TIMED_OUT else Trouble.OVERLOAD
            self._on_trouble(call, job, reply, trouble, hint_us)

    def retry(self, call: Call, job: Job, reply: Reply) -> Step:
        """An attempt has failed: is there to be another, and when?"""
        if not reply.is_retryable or (reply.failure == Failure.QUOTA and self.quota.is_spent):
            return Step(Action.GIVE_UP, Reason.NOT_RETRYABLE)
        hint_us = reply.hint_us or 0
        if hint_us > PATIENCE_US:
            return Step(Action.GIVE_UP, Reason.HINT_TOO_LONG)
        most_us = min(LONGEST_BACKOFF_US, FIRST_BACKOFF_US << max(0, call.attempts - 1))
        span_us = (hint_us, hint_us) if hint_us > 0 else (most_us - most_us // 4, most_us)
        is_last = call.attempts >= LAST_RETRY and not job.is_bad_prompt
        least_us = LAST_WAIT_US * (reply.failure == Failure.LIMIT and is_last)
        return Step(Action.WAIT, until_us=call.now_us + max(least_us, call.uniform_us(*span_us)))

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
        self.is_scarce = self.limit_is_named = False
        self.runs_on_trust = 0.0
        self.first_us: dict[Trouble, int] = {}
        self.run, self.share, self.permits = FailureRun(), Share(self.gauges), Permits()

    def _corrected_tokens(self, estimate: int) -> int:
        error = (self.used - self.estimated) * min(1, estimate / max(1, self.estimated))
        return int(min(2 * estimate, estimate + error))

    def _trusts_until_us(self, call: Call) -> int:
        from_us = max(call.queued_us, self.overdrawn_us)
        if self.trust > 0:
            return from_us + (FIRST_TRUST_US << (DOUBLINGS_A_TRUST * self.trust))
        return from_us + FIRST_TRUST_US // (1 - self.trust)

    def _fits_at_us(self, call: Call, unit: int, cost: int) -> int:
        now_us, gauge, given = call.now_us, self.gauges[unit], self.given[unit]
        ready_us = gauge.ready_us(now_us, cost)
        self.is_scarce |= ready_us > now_us
        ready_us = min(ready_us, self._trusts_until_us(call))
        if ready_us > now_us and not gauge.windowed:
            self.slot_us = max(self.slot_us, now_us)
        if not given or cost > given:
            return ready_us
        if unit == TOKENS:
            return max(ready_us, gauge.fits_at_us(given, cost, now_us))
        return max(ready_us, gauge.sent.fits_at_us(now_us, given, cost))

    def _wait_for_tokens(self, call: Call, job: Job, tokens: int, until_us: int) -> Step:
        why = WHY_NO_ROOM[TOKENS]
        others_may_fit = tokens * self.calls_a_token > LARGE_SIZE or self.backlog.seconds < 0
        is_brief = self.trust <= 0 and not self.given[TOKENS]
        if is_brief or job.turns_given_up >= (TURNS_GIVEN_UP if others_may_fit else 1):
            return _wait(until_us, why)
        if call.now_us == call.queued_us:
            return _wait(min(until_us, call.now_us + MOMENT_US), why)
        job.turns_given_up += 1
        look_us = call.now_us + max(FIRST_TRUST_US, call.now_us - call.queued_us)
        return Step(Action.STEP_ASIDE, until_us=min(until_us, look_us), why=why)

    def _has_outlasted_patience(self, call: Call, job: Job) -> bool:
        run = self.run
        patiences = PATIENCES_FOR_TIMEOUTS if run.trouble == Trouble.TIMEOUT else 1
        return call.now_us - max(run.since_us, job.began_us) > patiences * PATIENCE_US

    def _wait_out_pause(self, call: Call, job: Job) -> Step:
        run = self.run
        if self._has_outlasted_patience(call, job):
            return Step(Action.GIVE_UP, Reason.MAX_ELAPSED)
        makes_way = (
            run.trouble != Trouble.REFUSAL and job.met_error and job.pauses_aside < PAUSES_ASIDE
        )
        job.pauses_aside += makes_way and not run.has_arrivals
        action = Action.STEP_ASIDE if makes_way else Action.WAIT
        return Step(action, until_us=self.paused_until_us, why=WHY_PAUSED[run.trouble])

    def _flood_due_us(self, is_excused: bool, now_us: int) -> int:
        run, is_window = self.run, self.share.is_window
        is_paced = self.share.per_s.calm_s > FLOOD_S and not is_window
        is_probing = run.is_on and not is_paced and not is_excused
        is_scarce = (self.is_scarce and not is_paced) or any(
            gauge.may_run_out(now_us) for gauge in self.gauges
        )
        at_once = self.first_burst // BURST if self.first_burst > BURST else BURST
        if self.in_flight < (1 if is_probing or is_scarce else at_once):
            return now_us
        from_us = self.paused_until_us - 1 if is_probing or (is_scarce and not is_window) else None
        sent = self.gauges[REQUESTS].sent.sum(now_us, from_us)
        growth_s = max(FLOOD_S, run.took_s if is_probing else 0)
        growth_s /= run.standing if run.trouble == Trouble.REFUSAL else 1
        spare_s = self.backlog.seconds - BACKLOG_FOR_SLOW_FLOOD_S if is_scarce else 0
        growth_s = max(growth_s, FLOOD_A_BACKLOG_S * spare_s)
        return self.flood_us + us_of(growth_s / sent) if sent else now_us

    def _take_turn(self, call: Call, costs: tuple[int, int]) -> Step | None:
        now_us = call.now_us
        last_us = max(self.slot_us, now_us - MINUTE_US)
        due_us = last_us + self.share.spacing_us(costs, now_us)
        if (ready_us := max(due_us, self.share.fits_at_us(costs, now_us))) > now_us:
            until_us = min(ready_us, self.share.per_s.next_look_us(now_us))
            return _wait(until_us, "the rate that 429s have taught")
        latest_us = last_us + us_of(GUESS_A_BACKLOG * (1 + max(0, self.backlog.seconds)))
        haste = max(1, BACKLOG_FOR_RESERVE_S / (1 + max(0, self.backlog.seconds)))
        is_even = self.backlog.seconds >= BACKLOG_FOR_EVEN_PACE_S
        empty_us = min(latest_us, self._trusts_until_us(call))
        turns_us = [
            min(
                latest_us if gauge.remaining else empty_us,
                gauge.turn_us(last_us, now_us, cost, haste),
            )
            for gauge, cost in zip(self.gauges, costs, strict=True)
            if self.is_scarce
            and now_us < gauge.shared_until_us
            and (is_even or not (gauge.windowed or self.share.is_window))
        ]
        if (due_us := max([due_us, *turns_us])) > now_us:
            return _wait(due_us, "its share of a key that others use")
        self.slot_us = max(due_us, now_us - CATCH_UP_US) if turns_us else due_us
        return None

    def _decide(self, call: Call, job: Job) -> Step:
        now_us, most = call.now_us, self.permits.most
        probe_us = self.flood_us + QUOTA_PROBE_US
        if probe_us > now_us and self.quota.holds(call.tokens):
            if self.quota.is_spent and not self.in_flight:
                return Step(Action.GIVE_UP, Reason.REFUSED_LOCALLY)
            return _wait(probe_us, "a spent quota to come back")
        if not self.has_reply and not job.is_counted:
            job.is_counted = True
            self.first_burst += 1
            if self.first_burst > 1:
                return Step(Action.STEP_ASIDE, until_us=now_us)
        costs = 1, self._corrected_tokens(call.tokens)
        is_paused = now_us < self.paused_until_us
        is_small = SMALL_CALLS_IN_ROOM * costs[TOKENS] < self.run.room
        is_last_chance = not call.attempts and self._has_outlasted_patience(call, job)
        slips_past = is_paused and (is_small or job.is_bad_prompt or is_last_chance)
        is_excused = (not job.met_error and self.run.excused > 0) or slips_past
        if is_paused and not is_excused:
            return self._wait_out_pause(call, job)
        is_bound = not (self.is_testing or job.is_bad_prompt)
        if is_bound and self.in_flight and self.in_flight + 1 > most.at(now_us):
            return _wait(most.next_look_us(now_us), "fewer calls in flight at a full server")
        if (until_us := self._fits_at_us(call, REQUESTS, 1)) > now_us:
            return _wait(until_us, WHY_NO_ROOM[REQUESTS])
        if (until_us := self._fits_at_us(call, TOKENS, costs[TOKENS])) > now_us:
            return self._wait_for_tokens(call, job, costs[TOKENS], until_us)
        if (flood_us := self._flood_due_us(is_excused, now_us)) > now_us:
            return _wait(
                flood_us,
                "its turn while room is scarce"
                if self.is_scarce or self.run.is_on
                else "its turn in a large burst",
            )
        if not (self.is_testing or slips_past) and (step := self._take_turn(call, costs)):
            return step
        return self._send(call, job, costs, flood_us)

    def _send(self, call: Call, job: Job, costs: tuple[int, int], flood_us: int) -> Step:
        now_us, spends = call.now_us, list(zip(self.gauges, costs, strict=True))
        job.follows_itself = bool(job.marks) and (
            job.marks[REQUESTS].total == self.gauges[REQUESTS].sent.total
        )
        job.times_passed += job.failed_alone and self.newest_success > job.marks[REQUESTS].total
        job.overdraws = any(
            gauge.ready_us(now_us, cost) > now_us
            or (now_us < gauge.shared_until_us and not gauge.remaining)
            for gauge, cost in spends
        )
        if job.overdraws:
            self.trust, self.overdrawn_us = self.trust - 1, now_us
        job.marks = tuple(gauge.spend(now_us, cost) for gauge, cost in spends)
        if not job.met_error:
            self.witness = job.marks[REQUESTS].total
            self.witness_ahead = math.inf if self.backlog.is_arrival(call) else self.in_flight
        job.pauses_aside = 0
        if not call.attempts:
            job.first_number = job.marks[REQUESTS].total
        job.tokens, job.ahead = costs[TOKENS], self.in_flight
        averaged = min(USAGES_AVERAGED, job.marks[REQUESTS].total)
        self.calls_a_token += (1 / max(1, job.tokens) - self.calls_a_token) / averaged
        self.in_flight += not job.is_bad_prompt
        self.flood_us = max(flood_us, call.queued_us, now_us - CATCH_UP_US)
        self.is_testing = False
        return Step(Action.SEND)

    def _runs_on_trust(self, now_us: int) -> float:
        calm_s = LEAST_CALM_S + self.share.per_s.calm_s
        return max(0, self.runs_on_trust - (now_us - self.run.since_us) / 1e6 / calm_s)

    def _read_setback(
        self, now_us: int, job: Job, reply: Reply, trouble: Trouble, hint_s: float
    ) -> Setback:
        no_requests = reply.requests.limit >= 1 > reply.requests.remaining
        no_tokens = reply.tokens.limit >= job.tokens > reply.tokens.remaining
        takes_word = self.run.is_on or self._runs_on_trust(now_us) < MOST_RUNS_ON_TRUST
        names_limit = no_requests or no_tokens or reply.code == Code.SLOW_DOWN
        names_limit |= reply.code == Code.TOKEN_LIMIT and takes_word
        is_certain = self.backlog.seconds >= 0 and (
            no_requests
            or (no_tokens and reply.tokens.remaining < LARGE_SIZE * self.used)
            or (self.share.is_window and hint_s >= WINDOW_S)
        )
        is_refusal = trouble == Trouble.REFUSAL
        return Setback(
            trouble,
            reply.code,
            hint_s,
            names_limit=is_refusal and names_limit,
            is_certain=is_refusal and is_certain,
            is_news=job.marks[REQUESTS].total > self.sent_before_pause[trouble],
            has_headers=reply.requests.limit > 0,
            room=reply.tokens.remaining if is_refusal and no_tokens and not no_requests else 0,
        )

    def _strays_of(self, setback: Setback) -> Strays:
        return self.named if setback.names_limit else self.strays[setback.trouble]

    def _begin_run(self, call: Call, job: Job, setback: Setback) -> bool:
        now_us, trouble, number = call.now_us, setback.trouble, job.marks[REQUESTS].total
        by_tokens = setback.code == Code.TOKEN_LIMIT and job.tokens > 0
        per_minute = max(self.first_burst, self.gauges[REQUESTS].sent.sum(now_us))
        is_trusted = setback.names_limit and self.backlog.seconds >= BACKLOG_FOR_TRUST_S
        is_unproven = self.limit_is_named or not self.first_us.get(trouble)
        is_unproven &= trouble == Trouble.REFUSAL
        is_unproven &= not setback.names_limit and setback.hint_s < WINDOW_S
        is_on_trust = is_unproven and setback.hint_s > HINT_OF_A_STRAY_S
        is_on_trust &= not self.sent_before_pause[trouble]
        needs_proof = is_unproven and not is_on_trust
        strays, calm_s = self._strays_of(setback), self.share.per_s.calm_s
        self.is_testing = not (setback.is_certain or is_trusted) and (
            job.follows_itself or not strays.are_a_run(number, per_minute, calm_s, needs_proof)
        )
        if self.is_testing:
            return False
        on_trust = self._runs_on_trust(now_us) + setback.names_limit
        self.runs_on_trust = 0 if by_tokens and not setback.names_limit else on_trust
        first_us = self.first_us.get(trouble) or now_us
        self.first_us[trouble] = 0 if is_on_trust else first_us
        troubled_s = (now_us - first_us) / 1e6
        if trouble == Trouble.OVERLOAD and self.is_scarce:
            troubled_s = 0
        elif trouble == Trouble.REFUSAL:
            unit = TOKENS if by_tokens else self.share.unit
            self.share.begin(unit, troubled_s, self.run.since_us, self.paused_until_us, now_us)
            self.share.is_window &= setback.names_limit or not setback.has_headers
            self.is_scarce = True
            self.limit_is_named |= setback.names_limit
            if self.backlog.seconds < 0:
                self.share.note_service(now_us - self.started_us)
        age_s = max(0, min(self.backlog.seconds, troubled_s))
        self.run = FailureRun(trouble, True, number, number, now_us, now_us, age_s)
        self.run.has_arrivals = self.backlog.seconds < 0
        self.run.excused = BURST if trouble == Trouble.OVERLOAD else 0
        return True

    def _add_to_run(self, call: Call, job: Job, setback: Setback) -> None:
        now_us, run = call.now_us, self.run
        run.last = max(run.last, job.marks[REQUESTS].total)
        run.took_s = (now_us - call.sent_us) / 1e6
        run.length_s, run.said_s = max(0, now_us - run.unexplained_us) / 1e6, setback.hint_s
        run.room = setback.room
        run.failures += 1
        if run.trouble == Trouble.TIMEOUT:
            self.backlog.seconds = max(self.backlog.seconds, run.took_s)
        elif not job.follows_itself:
            self.backlog.note_failure(call.attempts)
        span_s = min(60, max(LEAST_SPAN_S, (now_us - self.started_us) / 1e6))
        per_minute = self.gauges[REQUESTS].sent.sum(now_us) * 60 / span_s
        run.weigh(setback.is_certain, per_minute, -self.backlog.seconds)

    def _learn_from_run(self, now_us: int, job: Job, setback: Setback) -> float:
        if setback.trouble == Trouble.REFUSAL:
            rises = setback.code == Code.SLOW_DOWN
            is_explained = (
                setback.names_limit
                and not rises
                and self.backlog.seconds < BACKLOG_FOR_DOUBT_S
                and self.gauges[self.share.unit].is_ours_alone(now_us)
            )
            spread_s = self.share.learn(self.run, rises or is_explained, now_us)
            return 0 if is_explained else spread_s
        if setback.trouble == Trouble.TIMEOUT:
            self.permits.note_timeout(self.run, job.ahead)
        elif setback.is_news:
            accepted = self.gauges[REQUESTS].accepted(now_us)
            return self.permits.note_overload(self.run, job.ahead, accepted)
        return 0

    def _pause_line(self, call: Call, is_news: bool, spread_s: float) -> None:
        run = self.run
        pause_s = run.hint_s
        is_probe = call.sent_us >= self.paused_until_us
        if run.trouble == Trouble.OVERLOAD and not run.has_arrivals and is_probe:
            run.excused = max(run.excused, run.failures // FAILURES_A_WITNESS)
        if is_news:
            self.sent_before_pause[run.trouble] = self.gauges[REQUESTS].sent.total
            pause_s = run.pause_s(spread_s, call.random())
        if pause_s > 0:
            self.paused_until_us = max(self.paused_until_us, call.now_us + us_of(pause_s))
        if run.hint_s >= WINDOW_S:
            run.unexplained_us = self.paused_until_us
        if run.trouble == Trouble.REFUSAL:
            self.share.per_s.since_us = self.slot_us = self.paused_until_us
        else:
            self.permits.most.since_us = self.paused_until_us

    def _on_trouble(
        self, call: Call, job: Job, reply: Reply, trouble: Trouble, hint_us: int
    ) -> None:
        run, number = self.run, job.marks[REQUESTS].total
        job.failed_alone = not hint_us
        job.times_passed *= job.failed_alone
        is_too_large_today = hint_us > MINUTE_US and job.tokens * self.calls_a_token > LARGE_SIZE
        is_own_fault = reply.status == 500 or job.is_bad_prompt or is_too_large_today
        if trouble != Trouble.REFUSAL:
            self.witness = 0 if number == self.witness else self.witness
            is_own_fault |= job.met_error and self.witness > 0 and job.ahead <= self.witness_ahead
            run.excused -= run.excused > 0 and run.is_on and not job.met_error
            job.met_error = True
        if is_own_fault or (trouble != Trouble.REFUSAL and number < self.newest_success):
            return
        if reply.code == Code.SLOW_DOWN:
            self.backlog.seconds = max(self.backlog.seconds, BACKLOG_FOR_TRUST_S)
        setback = self._read_setback(call.now_us, job, reply, trouble, hint_us / 1e6)
        is_in_vain = call.attempts >= PASSES_OF_A_BAD_PROMPT and call.now_us >= self.cured_until_us
        was_passed = self.newest_success > job.first_number
        if trouble == Trouble.REFUSAL and is_in_vain and was_passed and not setback.names_limit:
            return
        is_news, strays = setback.is_news, self._strays_of(setback)
        is_next = number <= run.last + 1 and not strays.heavy_rate
        goes_on = run.is_on and run.trouble == trouble and (not is_news or is_next)
        run.was_probed |= goes_on and is_news
        if goes_on or (is_news and self._begin_run(call, job, setback)):
            job.failed_alone = False
            self._add_to_run(call, job, setback)
            self._pause_line(call, is_news, self._learn_from_run(call.now_us, job, setback))
        may_be_heavy = trouble == Trouble.REFUSAL and not setback.names_limit
        pace = self.share.per_s
        if strays.note_failure(number, may_be_heavy, call.now_us, self.backlog.seconds):
            pace.calm_s = min(pace.calm_s, CALM_IN_VAIN_S)

    def _on_success(self, call: Call, job: Job, reply: Reply) -> None:
        took_s = max(1, call.now_us - call.sent_us) / 1e6
        self.newest_success = max(self.newest_success, job.marks[REQUESTS].total)
        self.first_burst = 0
        if call.attempts > 1:
            self.cured_until_us = call.now_us + PATIENCE_US
        self.trust = min(self.trust, 0) if job.overdraws else self.trust
        self.run.is_on &= self.newest_success <= self.sent_before_pause[self.run.trouble]
        self.quickest_s = min(self.quickest_s or took_s, took_s)
        self.permits.note_answer(job.ahead, took_s, self.quickest_s)
        if reply.used_tokens:
            self.usages = min(USAGES_AVERAGED, self.usages + 1)
            self.used += (reply.used_tokens - self.used) / self.usages
            self.estimated += (call.tokens - self.estimated) / self.usages

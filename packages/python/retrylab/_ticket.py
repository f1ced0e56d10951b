"""One call's way through a line, over all of its attempts."""

import asyncio
import math
import queue
import random
import time
from contextlib import suppress

from ._interface import ABANDONED, SECOND_US, Action, Call, Ending, Reason, Reply, Step
from ._line import Exempt, Line, Turn, log, now_us
from ._policy import MAX_ATTEMPTS, Job

SDK_ATTEMPTS = 3  # what a plain SDK makes
WORTH_LOGGING_US = 100_000

WHY_NOT_SENT = {
    Reason.REFUSED_LOCALLY: "the quota is spent",
    Reason.MAX_ELAPSED: "the outage has lasted too long",
    Reason.DEADLINE: "its deadline has passed",
}
BREAKS = {
    Ending.RESET: "a broken connection",
    Ending.TIMED_OUT: "a timeout",
    Ending.STREAM_CUT: "a cut stream",
    Ending.STREAM_ERROR: "an error under status 200",
}

_random = random.SystemRandom().random  # programs often seed `random` alike in all their workers


class NotSentError(Exception):
    """The pool gave up on a call while it waited its turn."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"retrylab did not send the call: {WHY_NOT_SENT[self.reason]}"


def _in_words(reply: Reply) -> str:
    """Without the server's message, which may quote a key or a prompt."""
    what = BREAKS.get(reply.ending, f"status {reply.status}")
    return f"{what} ({reply.code.name.lower().replace('_', ' ')})" if reply.code else what


class Ticket:
    def __init__(
        self,
        line: Line,
        tokens: int,
        max_attempts: int | None,
        priority: float,
        deadline_s: float | None,
    ) -> None:
        self.line, self.max_attempts, self.priority = line, max_attempts, priority
        self.most = max_attempts or MAX_ATTEMPTS
        self.call, self.job = Call(tokens, _random), Job()
        self.place, self.burst = line.next_place(priority, tokens)
        self.is_exempt: Exempt = lambda: False
        self.turn: Turn | None = None
        self._deadline_us = math.inf if deadline_s is None else now_us() + deadline_s * SECOND_US

    @property
    def left_s(self) -> float:
        return (self._deadline_us - now_us()) / SECOND_US

    def admit(self) -> None:
        """Returns when an attempt may be sent, which `end` must then follow."""
        self.call.queued_us = now_us()
        try:
            while True:
                turn, _ = self._join(None)
                while self.left_s > 0:
                    wait_s = self.line.advance(turn.lane)
                    if turn.step:
                        break
                    with suppress(queue.Empty):
                        turn.lane.nudges.get(timeout=max(0, min(wait_s, self.left_s)))
                if (aside_s := self._aside_s(turn.step)) is None:
                    return
                time.sleep(aside_s)
        except BaseException:
            self.end(ABANDONED)
            raise

    async def admit_async(self) -> None:
        loop = asyncio.get_running_loop()
        self.call.queued_us = now_us()
        try:
            while True:
                turn, is_first = self._join(loop)
                # Otherwise a loop that is busy starting a batch would admit calls long before it
                # could send them, and then send them all at once.
                if is_first or not turn.lane.timer:
                    turn.lane.look()
                if not turn.step:
                    await turn.woken_within(loop, self.left_s)
                if (aside_s := self._aside_s(turn.step)) is None:
                    return
                await asyncio.sleep(aside_s)
        except BaseException:
            self.end(ABANDONED)
            raise

    def _join(self, loop: asyncio.AbstractEventLoop | None) -> tuple[Turn, bool]:
        self.end(ABANDONED)  # of a step aside
        if self.left_s <= 0:
            raise self._not_sent(Reason.DEADLINE)
        self.turn, is_first = self.line.join(self.call, self.job, self.place, loop, self.is_exempt)
        return self.turn, is_first

    def _aside_s(self, step: Step | None) -> float | None:
        """How long to stay out of the line, or None once admitted."""
        if not step or step.action == Action.GIVE_UP:
            raise self._not_sent(step.reason if step else Reason.DEADLINE)
        if step.action == Action.STEP_ASIDE:
            return max(0, min(step.until_us, self._deadline_us) - now_us()) / SECOND_US
        line, waited_us = self.line, self.call.sent_us - self.call.queued_us
        if waited_us >= WORTH_LOGGING_US and line.why:
            log.info("%s: a call waited %.1f s: %s", line.name, waited_us / SECOND_US, line.why)
        return None

    def _not_sent(self, reason: Reason) -> NotSentError:
        log.info("%s: a call was not sent: %s", self.line.name, WHY_NOT_SENT[reason])
        return NotSentError(reason)

    def end(self, reply: Reply) -> None:
        """Ends the attempt, if it has not ended, and shows `reply` to the policy."""
        if self.turn:
            self.line.end(self.turn, reply)

    def retry_in_s(self, reply: Reply) -> float | None:
        """After `end`: the wait before the next attempt, or None if there is to be none."""
        if not reply.failure or reply is ABANDONED:
            return None
        failed = f"{self.line.name}: attempt {self.call.attempts} failed with {_in_words(reply)}"
        if self.call.attempts >= self.most:
            why = "it was the last"
        elif (step := self.line.retry(self.call, self.job, reply)).action == Action.GIVE_UP:
            why = WHY_NOT_SENT.get(step.reason, "a retry would not help")
        elif step.until_us > self._deadline_us:
            why = "a retry would pass the deadline"
        else:
            wait_s = max(0, step.until_us - now_us()) / SECOND_US
            log.info("%s; retrying in %.1f s%s", failed, wait_s, step.why and f": {step.why}")
            self.place, _ = self.line.next_place(self.priority, self.call.tokens, self.burst)
            return wait_s
        log.info("%s; giving up: %s", failed, why)
        return None

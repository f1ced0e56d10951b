"""Hosts the policy on the real clock: one line of calls, from any threads and event loops."""

import asyncio
import math
import queue
import random
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from ._interface import ABANDONED, SECOND_US, Action, Call, Ending, Reason, Reply
from ._policy import MAX_ATTEMPTS, MAX_ELAPSED_US, Job, Policy
from ._replies import Headers, read_reply

Answer = TypeVar("Answer")

# A stream that is dropped unclosed would otherwise keep its permit, and in the end stop the line.
UNREAD_FOR_US = 10 * SECOND_US

WHY_NOT_SENT = {
    Reason.REFUSED_LOCALLY: "the quota is spent",
    Reason.MAX_ELAPSED: "the outage has lasted too long",
    Reason.HINT_TOO_LONG: "the server asks for too long a wait",
    Reason.DEADLINE: "its deadline has passed",
}


class NotSentError(Exception):
    """The pool gave up on a call while it waited its turn."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"retrylab did not send the call: {WHY_NOT_SENT[self.reason]}"


def _now_us() -> int:
    return time.monotonic_ns() // 1000


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _reply_of(error: BaseException) -> Reply:
    """Goes by names, which both SDKs share, so as to import neither."""
    names = {kind.__name__ for kind in type(error).__mro__}
    if "APIConnectionError" in names:
        is_late = type(error.__cause__).__name__ == "ReadTimeout"
        return Reply(ending=Ending.TIMED_OUT if is_late else Ending.RESET)
    if "APIStatusError" not in names:
        return ABANDONED
    response, body = vars(error)["response"], vars(error)["body"]
    if response.status_code == 200:  # an error in a stream, whose text may have been used
        return Reply(200, Ending.STREAM_ERROR, has_output=True)
    return read_reply(response.status_code, response.headers, body)


class Adaptive:
    """A pool: calls that share limits, and what has been learned about those."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._policy = Policy()
        self._line: OrderedDict[Ticket, Callable[[], object]] = OrderedDict()  # how to wake each
        self._wake_head: Callable[[], object] = lambda: None
        self._in_flight: set[Ticket] = set()
        self._unread: OrderedDict[Ticket, tuple[int, Reply]] = OrderedDict()
        self._ended: deque[tuple[Ticket, int, Reply]] = deque()
        self._now_us = 0

    async def run(
        self,
        send: Callable[[], Awaitable[tuple[Answer, Headers]]],
        tokens: int = 0,
        *,
        deadline_s: float | None = None,
    ) -> Answer:
        """`send` makes one request, with the SDK's retries off. `tokens` is what that costs.

        Raises the last attempt's error, NotSentError, or TimeoutError at the deadline.
        """
        ticket = Ticket(self, tokens)
        async with asyncio.timeout(deadline_s):
            while True:
                await ticket.admit_async()
                try:
                    answer, headers = await send()
                    ticket.release(read_reply(200, headers))
                    return answer
                except BaseException as error:  # a cancelled call must free its permit too
                    if (wait_s := ticket.retry_in_s(_reply_of(error))) is None:
                        raise
                await asyncio.sleep(wait_s)

    def _call_of(self, ticket: "Ticket", now_us: int) -> Call:
        call = ticket.call
        call.now_us = self._now_us = max(self._now_us, now_us)
        call.in_flight = len(self._in_flight)
        call.in_line = len(self._line) - (ticket in self._line)
        return call

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Takes the lock, and first shows the policy the attempts that have ended."""
        with self._lock:
            while self._unread and next(iter(self._unread.values()))[0] <= _now_us():
                ticket, (lapsed_us, reply) = self._unread.popitem(last=False)
                self._ended.append((ticket, lapsed_us, reply))
            while self._ended:
                ticket, ended_us, reply = self._ended.popleft()
                self._unread.pop(ticket, None)
                if ticket in self._in_flight:
                    self._in_flight.remove(ticket)
                    self._policy.observe(self._call_of(ticket, ended_us), ticket.job, reply)
            yield

    def _note_head(self) -> None:
        wake = next(iter(self._line.values()), lambda: None)
        if wake is not self._wake_head:
            self._wake_head = wake
            wake()


class Ticket:
    """One call's way through a pool, over all of its attempts."""

    def __init__(self, pool: Adaptive, tokens: int, deadline_s: float | None = None) -> None:
        self.pool = pool
        self.call = Call(tokens, random.random)
        self.job = Job()
        self._deadline_us = math.inf if deadline_s is None else _now_us() + deadline_s * SECOND_US
        self._counted_from_us = 0  # the first attempt's time, plus time in the line since

    @property
    def left_s(self) -> float:
        return (self._deadline_us - _now_us()) / SECOND_US

    @contextmanager
    def _in_line(self, wake: Callable[[], object], goes_first: bool = False) -> Iterator[None]:
        pool = self.pool
        try:
            with pool._locked():
                self.call.queued_us = _now_us()
                pool._line[self] = wake
                pool._line.move_to_end(self, last=not goes_first)
                pool._note_head()
            yield
        except BaseException:
            self.release(ABANDONED)  # an interrupt may come just after admission
            raise
        finally:
            with pool._locked():
                pool._line.pop(self, None)
                pool._note_head()

    def _ask(self, needs_permit: bool = True) -> float | None:
        """None once admitted; otherwise how long to wait, unless woken."""
        pool = self.pool
        with pool._locked():
            if (left_s := self.left_s) <= 0:
                raise NotSentError(Reason.DEADLINE)
            if next(iter(pool._line)) is not self:
                return min(left_s, 3600)
            call = pool._call_of(self, _now_us())
            call.in_flight *= needs_permit
            step = pool._policy.admit(call, self.job)
            if step.action == Action.GIVE_UP:
                raise NotSentError(step.reason)
            if step.action == Action.PARK:
                return min(left_s, 1)  # nothing wakes us when an unread stream's permit lapses
            if step.action == Action.WAIT:
                return min(left_s, (step.until_us - call.now_us) / SECOND_US)
            pool._in_flight.add(self)
            self._counted_from_us += call.now_us - (call.queued_us if call.attempts else 0)
            call.attempts += 1
            call.sent_us = call.now_us
            return None

    def admit(self) -> None:
        # A blocking call in a coroutine stops that loop's calls, so it must not wait for them.
        blocks_loop = _is_in_event_loop()
        wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        with self._in_line(lambda: wakes.put(None), goes_first=blocks_loop):
            while (wait_s := self._ask(needs_permit=not blocks_loop)) is not None:
                with suppress(queue.Empty):
                    wakes.get(timeout=wait_s)

    async def admit_async(self) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(woken.set)

        with self._in_line(wake):
            while (wait_s := self._ask()) is not None:
                timer = loop.call_later(wait_s, woken.set)
                try:
                    await woken.wait()
                finally:
                    timer.cancel()
                woken.clear()

    def release(self, reply: Reply) -> None:
        """Ends the attempt, if it is still in flight.

        It takes no lock, since the collector may close a stream in a thread that holds it.
        """
        if self in self.pool._in_flight:
            self.pool._ended.append((self, _now_us(), reply))
            self.pool._wake_head()

    def await_reader(self, reply: Reply) -> None:
        """The attempt ends with `reply`, unless `note_reader` comes soon."""
        with self.pool._locked():
            if self in self.pool._in_flight:
                self.pool._unread[self] = _now_us() + UNREAD_FOR_US, reply

    def note_reader(self) -> None:
        with self.pool._locked():
            self.pool._unread.pop(self, None)

    def retry_in_s(self, reply: Reply) -> float | None:
        """Ends the attempt. Returns the wait before the next, or None if there is to be none."""
        self.release(reply)
        with self.pool._locked():
            if not reply.failure or self.call.attempts >= MAX_ATTEMPTS:
                return None
            call = self.pool._call_of(self, _now_us())
            step = self.pool._policy.retry(call, self.job, reply)
        last_us = min(self._deadline_us, self._counted_from_us + MAX_ELAPSED_US)
        if step.action == Action.GIVE_UP or step.until_us > last_us:
            return None
        return max(0, step.until_us - call.now_us) / SECOND_US

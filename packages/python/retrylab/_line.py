"""Hosts the policy on the real clock: one line of calls, from any threads and event loops.

No call relies on another to be woken. Each thread and each event loop is a lane, which admits only
its own calls and looks at the line by its own timer. A lane that does not answer a nudge is passed
over by the others until it runs again.
"""

import asyncio
import heapq
import logging
import math
import queue
import threading
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from ._interface import ABANDONED, SECOND_US, Action, Call, Reply, Step
from ._order import Burst, Order, Place
from ._policy import Job, Policy

PATIENCE_US = SECOND_US  # between a waiting lane's looks, and for the answer to a nudge
# A stream that is dropped unclosed would otherwise be in flight for ever.
UNREAD_FOR_US = 10 * SECOND_US

log = logging.getLogger("retrylab")


def now_us() -> int:
    return time.monotonic_ns() // 1000


def running_loop() -> asyncio.AbstractEventLoop | None:
    return asyncio._get_running_loop()


Exempt = Callable[[], object]  # whether a call is to go without the policy's knowing


class Turn:
    """One attempt's place in the line, and then its permit."""

    def __init__(self, call: Call, job: Job, lane: "Lane", is_exempt: Exempt) -> None:
        self.call, self.job, self.lane, self.is_exempt = call, job, lane, is_exempt
        self.step: Step | None = None  # what ended its wait: SEND, STEP_ASIDE or GIVE_UP
        self._woken: asyncio.Future[None] | None = None
        self.unread: tuple[int, Callable[[], Reply]] | None = None  # a stream: since when, and how
        self.is_gone = False

    def __lt__(self, other: "Turn") -> bool:
        return False  # only turns of one call have the same place

    async def woken_within(self, loop: asyncio.AbstractEventLoop, most_s: float) -> None:
        self._woken = loop.create_future()
        timer = loop.call_later(most_s, self.wake) if most_s < math.inf else None
        try:
            await self._woken
        finally:
            if timer:
                timer.cancel()

    def wake(self) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(None)


Entry = tuple[Place, Turn]


class Lane:
    """Calls that run or stop together: an event loop's, or a thread's one."""

    def __init__(self, line: "Line", loop: asyncio.AbstractEventLoop | None) -> None:
        self.line, self.loop = line, loop
        self.nudges: queue.SimpleQueue[None] = queue.SimpleQueue()  # a thread's
        self.timer: asyncio.TimerHandle | None = None  # a loop's
        self.heard_us = now_us()
        self.nudged_us: int | None = None  # while a nudge is unanswered
        self.waiting = 0
        self.in_flight: set[Turn] = set()
        self.passed_over: list[Entry] = []

    def nudge(self) -> None:
        """Has it look at the line. Safe from anywhere."""
        if self.nudged_us is None:
            self.nudged_us = now_us()
            if not self.loop:
                self.nudges.put(None)
            else:
                with suppress(RuntimeError):  # the loop has closed
                    self.loop.call_soon_threadsafe(self.look)

    def is_silent(self, at_us: int) -> bool:
        """Asked by another lane, so if this is the asker's own loop, a blocking call holds it."""
        if self.loop and (not self.loop.is_running() or self.loop is running_loop()):
            self.nudge()  # for when it runs again
            return True
        if at_us - self.heard_us > PATIENCE_US:
            self.nudge()
        return at_us - (self.nudged_us or at_us) > PATIENCE_US

    def look(self) -> None:
        """In its loop: admits what may go, and sets the time of the next look."""
        assert self.loop
        if self.timer:
            self.timer.cancel()
        wait_s = self.line.advance(self)
        self.timer = self.loop.call_later(wait_s, self.look) if self.waiting else None


class Line:
    def __init__(self, name: str, policy: Policy) -> None:
        self.name, self.policy = name, policy
        self.lock = threading.Lock()
        self.now_us = self.used_us = now_us()
        self.counts: Counter[str] = Counter()
        self.why = ""  # the policy last held a call
        self._order = Order()
        self._heap: list[Entry] = []
        self._head: Turn | None = None
        # Oldest first. An entry of the heap counts only while it has its turn's place here.
        self._waiting: OrderedDict[Turn, Place] = OrderedDict()
        self._in_flight: set[Turn] = set()
        self._aside: set[Turn] = set()
        # Of event loops. A lane lasts as long as it has calls.
        self._lanes: WeakValueDictionary[object, Lane] = WeakValueDictionary()
        self._ended: deque[tuple[Turn, Reply]] = deque()
        self._swept_us = 0

    def next_place(
        self, priority: float, tokens: int, burst: Burst | None = None
    ) -> tuple[Place, Burst]:
        """A retry gives the burst that its call came in."""
        with self.lock:
            burst = burst or self._order.burst_at(now_us())
            waiting = len(self._waiting) + len(self._aside)
            return self._order.next_place(priority, burst, tokens, waiting), burst

    def join(
        self,
        call: Call,
        job: Job,
        place: Place,
        loop: asyncio.AbstractEventLoop | None,
        is_exempt: Exempt,
    ) -> tuple[Turn, bool]:
        """Also says whether it is at the head."""
        with self.lock:
            lane = self._lanes.get(loop) or Lane(self, loop)
            if loop:
                self._lanes[loop] = lane
            turn = Turn(call, job, lane, is_exempt)
            self._enter((place, turn))
            return turn, self._heap[0][1] is turn

    def end(self, turn: Turn, reply: Reply) -> None:
        """Ends its wait or its attempt; only the first time counts.

        It never waits for the lock: the collector may close a stream in a thread that holds it.
        """
        if turn.is_gone:
            return
        turn.is_gone, turn.unread, self.used_us = True, None, now_us()
        self._ended.append((turn, reply))
        if self.lock.acquire(blocking=False):
            try:
                self._catch_up()
                self._find_head()
            finally:
                self.lock.release()
        if head := self._head:
            head.lane.nudge()

    def advance(self, lane: Lane) -> float:
        """Answers the lane's calls at the head. Returns the seconds until it must look again."""
        with self.lock:
            lane.heard_us = self.used_us = now_us()
            lane.nudged_us = None
            while lane.passed_over:
                self._enter(lane.passed_over.pop())
            self._catch_up()
            self._write_off(lane)
            was_why = self.why
            until_us = self._answer(lane)
            wait_us = min(PATIENCE_US, max(0, until_us - self.now_us))
        if self.why != was_why:
            log.info("%s: calls are waiting: %s", self.name, self.why)
        return wait_us / SECOND_US

    def retry(self, call: Call, job: Job, reply: Reply) -> Step:
        with self.lock:
            self._catch_up()
            return self.policy.retry(self._shown(call), job, reply)

    def stats(self) -> dict[str, Any]:
        with self.lock:
            self._catch_up()
            waiting = len(self._waiting) + len(self._aside)
            return {
                **self.policy.stats(self.now_us),
                "in_flight": len(self._in_flight),
                "waiting": waiting,
                **{name: self.counts[name] for name in ("sent", "refused", "retried")},
                "waited_s": self.counts["waited_us"] / SECOND_US,
                "waiting_for": (waiting and self.why) or None,
            }

    # The rest is called under the lock.

    def _shown(self, call: Call) -> Call:
        call.now_us = self.now_us
        return call

    def _enter(self, entry: Entry) -> None:
        if len(self._heap) > 2 * len(self._waiting):  # old entries may never reach the head
            self._heap = sorted((place, turn) for turn, place in self._waiting.items())
        place, turn = entry
        heapq.heappush(self._heap, entry)
        self._waiting[turn] = place
        turn.lane.waiting += 1

    def _promote_oldest(self, sent: Place) -> None:
        oldest = next(iter(self._waiting), None)
        if oldest and self._order.is_overdue(oldest.call.queued_us, sent, self.now_us):
            self._waiting[oldest] = self._waiting.pop(oldest)._replace(turn=-math.inf)
            heapq.heappush(self._heap, (self._waiting[oldest], oldest))

    def _remove(self, turn: Turn, reply: Reply = ABANDONED) -> None:
        """From wherever it is. An attempt leaves `_in_flight` only here, so is observed once."""
        lane = turn.lane
        self._aside.discard(turn)
        call = turn.call
        if turn in self._waiting:
            del self._waiting[turn]
            lane.waiting -= 1
            if turn.is_gone:
                self._order.note_given_up(call.queued_us, self.now_us, self.now_us)
        elif turn in self._in_flight:
            self._in_flight.remove(turn)
            lane.in_flight.remove(turn)
            self.counts["refused"] += reply.status == 429
            if turn.is_gone and reply is ABANDONED:
                self._order.note_given_up(call.queued_us, call.sent_us, self.now_us)
            self.policy.observe(self._shown(call), turn.job, reply)

    def _catch_up(self) -> None:
        self.now_us = now_us()
        while self._ended:
            self._remove(*self._ended.popleft())
        if self.now_us - self._swept_us >= PATIENCE_US:
            self._swept_us = self.now_us
            for turn in list(self._in_flight):
                if (unread := turn.unread) and self.now_us - unread[0] >= UNREAD_FOR_US:
                    self._remove(turn, unread[1]())

    def _write_off(self, asker: Lane) -> None:
        """Stops counting the attempts of loops that have gone silent."""
        for lane in list(self._lanes.values()):
            if lane is not asker and lane.in_flight and lane.is_silent(self.now_us):
                for turn in list(lane.in_flight):
                    self._remove(turn)

    def _find_head(self, asker: Lane | None = None) -> Turn | None:
        while self._heap:
            place, turn = self._heap[0]
            if self._waiting.get(turn) is not place:
                heapq.heappop(self._heap)
            elif turn.is_gone:
                self._remove(turn)
            else:
                break
        head = self._heap[0][1] if self._heap else None
        if head and head is not self._head and head.lane is not asker:
            head.lane.nudge()
        self._head = head
        return head

    def _answer(self, lane: Lane) -> float:
        while turn := self._find_head(lane):
            if turn.lane is not lane:
                if not turn.lane.is_silent(self.now_us):
                    return math.inf
                turn.lane.passed_over.append(self._heap[0])
                self._remove(turn)
            elif turn.is_exempt():
                self._settle(turn, Step(Action.SEND))
            else:
                step = self.policy.admit(self._shown(turn.call), turn.job)
                self.why = step.why or self.why
                if step.action == Action.WAIT:  # unless an attempt has ended since we caught up
                    return self.now_us if self._ended else step.until_us
                self._settle(turn, step)
                if step.action == Action.SEND:
                    self._in_flight.add(turn)
                    lane.in_flight.add(turn)
                    self._promote_oldest(self._heap[0][0])
        return math.inf

    def _settle(self, turn: Turn, step: Step) -> None:
        self._remove(turn)
        call = turn.call
        if step.action == Action.SEND:
            self.counts["sent"] += 1
            self.counts["retried"] += call.attempts > 0
            self.counts["waited_us"] += self.now_us - call.queued_us
            call.attempts += 1
            call.sent_us = self.now_us
        elif step.action == Action.STEP_ASIDE:
            self._aside.add(turn)
        turn.step = step
        turn.wake()

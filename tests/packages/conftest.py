"""What the package's tests share: a clean process, a policy to steer, and a clock to move."""

import asyncio
import selectors
import time

import pytest

from retrylab import _exchange, _pool
from retrylab._interface import Action, Reason, Step
from retrylab._recent import Recent


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    monkeypatch.setattr(_pool, "_shared", {})
    monkeypatch.setattr(_pool, "_swept_us", 0)
    _exchange.priorities_given.clear()
    for memory in "_answered", "_unreached", "_given_up":
        monkeypatch.setattr(_exchange, memory, Recent(100))


class Steered:
    """A policy that answers with `rule`, and waits for nothing but a hint before a retry."""

    def __init__(self):
        self.rule = lambda call: Step(Action.SEND)
        self.seen = []
        self.sent = 0

    def allow(self, most):
        self.rule = lambda call: self.send_if(self.sent - len(self.seen) < most, call)

    def send_if(self, may_go, call):
        held = Step(Action.WAIT, until_us=call.now_us + 3600 * 10**6, why="a permit")
        return Step(Action.SEND) if may_go else held

    def admit(self, call, job):
        step = self.rule(call)
        self.sent += step.action == Action.SEND
        return step

    def observe(self, call, job, reply):
        self.seen.append(reply)

    def retry(self, call, job, reply):
        if not reply.is_retryable:
            return Step(Action.GIVE_UP, Reason.NOT_RETRYABLE)
        return Step(Action.WAIT, until_us=call.now_us + (reply.hint_us or 0))

    def stats(self, now_us):
        return {"limits": self.limits}


@pytest.fixture
def policy(monkeypatch):
    """Stands in for the real policy in every pool, to test the host alone."""
    steered = Steered()

    def make(*limits):
        steered.limits = limits
        return steered

    monkeypatch.setattr(_pool, "Policy", make)
    return steered


class Clock:
    """Simulated time: it moves only by a sleep, or when an event loop has nothing else to do."""

    def __init__(self):
        self.ns = time.monotonic_ns()

    def sleep(self, seconds):
        self.ns += round(seconds * 1e9)

    def run(self, coroutine):
        clock = self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "every task waits for ever"
                clock.sleep(timeout + 1e-6)
                return []

        class Loop(asyncio.SelectorEventLoop):
            def run_in_executor(self, executor, function, *arguments):
                done = self.create_future()
                done.set_result(function(*arguments))
                return done

        with asyncio.Runner(loop_factory=lambda: Loop(Selector())) as runner:
            return runner.run(coroutine)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "monotonic_ns", lambda: clock.ns)
    monkeypatch.setattr(time, "monotonic", lambda: clock.ns / 1e9)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    return clock

"""The line, under a policy that the test steers: order, liveness, and what an operator sees."""

import asyncio
import gc
import logging
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import openai
import pytest

import retrylab
from retrylab import _line, _order, _pool
from retrylab._interface import ABANDONED, SECOND_US, Action, Step
from retrylab._recent import Recent

URL = "http://127.0.0.1:9/v1/chat/completions"


def post(pool=None, status=200, model="m", **options):
    """A blocking call."""
    transport = httpx.MockTransport(lambda _: httpx.Response(status, json={}))
    client = retrylab.http_client(openai, pool=pool, transport=transport, deadline_s=5, **options)
    body = {"model": model, "messages": ["secret prompt"]}
    return client.post(URL, json=body, headers={"authorization": "secret key"}).status_code


async def hang():
    await asyncio.Event().wait()


async def answer(after_s=0):
    await asyncio.sleep(after_s)
    return None, {}


async def start(calls):
    tasks = list(map(asyncio.create_task, calls))
    await asyncio.sleep(0)
    return tasks


def load(pool):
    return pool.stats()["in_flight"], pool.stats()["waiting"]


@pytest.fixture
def pool(policy):
    policy.allow(1)
    return retrylab.Adaptive()


def order_of(clock, pool, calls):
    order = []

    def run(name, options):
        return pool.run(lambda: order.append(name) or answer(1), **options)

    async def main():
        await asyncio.gather(*(run(*call) for call in calls.items()))

    clock.run(main())
    return "".join(order)


def test_a_higher_priority_goes_first(clock, pool):
    priorities = {"a": 0, "b": -1, "c": 0, "d": 0.5, "e": 0, "f": 2}
    calls = {name: {"priority": priority} for name, priority in priorities.items()}
    assert order_of(clock, pool, calls) == "afdceb"


@pytest.mark.parametrize(("gap_s", "tokens"), [(0, 2000), (0, 100), (0.02, 100)])
def test_chat_passes_a_flood_or_larger_calls(clock, pool, gap_s, tokens):
    order = []

    async def call(name, tokens, after_s):
        await asyncio.sleep(after_s)
        await pool.run(lambda: order.append(name) or answer(1), tokens=tokens)

    async def main():
        batch = [call("b", 2000, i * gap_s) for i in range(200)]
        await asyncio.gather(*batch, *(call("c", tokens, 99.5 + i / 10) for i in range(3)))

    clock.run(main())
    assert "".join(order[:110]).count("c") == 3


def test_the_newest_goes_first_once_callers_give_up_waiting(clock, pool):
    async def call(at_s):
        await asyncio.sleep(at_s)
        try:
            await pool.run(lambda: answer(1), deadline_s=10)
        except TimeoutError:
            return None
        return _line.now_us()

    async def main():
        start_us = _line.now_us()
        ends = await asyncio.gather(*(call(i / 2) for i in range(200)))
        return [(end - start_us) / SECOND_US - i / 2 for i, end in enumerate(ends) if end]

    took_s = sorted(clock.run(main()))
    assert len(took_s) >= 90  # of the 100 that fit
    assert took_s[len(took_s) // 2] <= 2


@pytest.mark.parametrize("seed", range(5))
def test_no_call_waits_much_longer_than_those_that_are_given_up(clock, pool, seed):
    """One call goes each second. Patient ones take every other turn once they are overdue."""
    draw = random.Random(seed)
    deadline_s, gap_s, every = draw.uniform(3, 20), draw.uniform(0.3, 0.7), draw.randint(8, 30)

    async def call(i):
        await asyncio.sleep(i * gap_s)
        start_us = _line.now_us()
        with suppress(TimeoutError):
            await pool.run(lambda: answer(1), deadline_s=deadline_s if i % every else 1e6)
        return (_line.now_us() - start_us) / SECOND_US

    async def main():
        return await asyncio.gather(*map(call, range(600)))

    assert max(clock.run(main())) <= 2 * deadline_s + 4
    assert load(pool) == (0, 0)


def test_endless_chat_leaves_a_flood_most_of_the_turns():
    order = _order.Order()
    flood = [order.next_place(0, order.burst_at(0), 9, i) for i in range(3000)]
    chat = [order.next_place(0, order.burst_at(i * SECOND_US), 9, 3000) for i in range(1, 3000)]
    assert chat == sorted(chat)
    assert sum(place < flood[-1] for place in chat) <= 3000 / 3


def test_a_call_that_steps_aside_returns_to_its_place(clock, policy, pool):
    permits, fits_us = policy.rule, _line.now_us() + 5 * SECOND_US // 2

    def rule(call):
        if call.tokens > 1 and call.now_us < fits_us:
            return Step(Action.STEP_ASIDE, until_us=fits_us)
        return permits(call)

    policy.rule = rule
    calls = {name: {"tokens": 1 + (name == "B")} for name in "aBcdef"}
    assert order_of(clock, pool, calls) == "acdBef"
    assert len(policy.seen) == 6


def test_a_wait_ends_early_when_an_attempt_ends(clock, policy, pool):
    policy.allow(1)

    async def main():
        await asyncio.gather(*(pool.run(lambda: answer(0.01)) for _ in range(2)))

    clock.run(main())
    assert pool.stats()["waited_s"] == pytest.approx(0.01, abs=0.001)


def test_threads_and_event_loops_share_a_pool(policy, pool, monkeypatch):
    monkeypatch.setattr(_line, "PATIENCE_US", 60 * SECOND_US)  # so that a lost nudge would show
    policy.allow(3)

    async def batch():
        await asyncio.gather(*(pool.run(answer, deadline_s=20) for _ in range(5)))
        return 200

    with ThreadPoolExecutor(16) as threads:
        jobs = threads.map(lambda job: post(pool) if job % 2 else asyncio.run(batch()), range(200))
        assert set(jobs) == {200}
    assert (load(pool), len(policy.seen)) == ((0, 0), 600)


def test_cancelled_calls_free_their_permits_and_places(policy, pool):
    async def main():
        http = retrylab.async_http_client(
            openai, pool=pool, transport=httpx.MockTransport(lambda _: hang())
        )
        policy.allow(2)
        calls = (
            pool.run(hang) if job % 2 else http.post(URL, json={"model": "m"}) for job in range(9)
        )
        tasks = await start(calls)
        assert load(pool) == (2, 7)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    asyncio.run(main())
    assert (load(pool), policy.seen) == ((0, 0), [ABANDONED] * 2)


def test_a_stopped_loop_is_passed_over_and_can_go_on(policy, pool):
    with asyncio.Runner() as runner:
        tasks = runner.run(start(pool.run(lambda: answer(0.01)) for _ in range(5)))
        assert load(pool) == (1, 4)
        assert post(pool) == 200
        runner.get_loop().run_until_complete(asyncio.wait_for(asyncio.gather(*tasks), 5))
    assert [reply.status for reply in policy.seen] == [499] + [200] * 5


def test_a_closed_loop_is_passed_over_and_freed(policy, pool):
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    loop.run_until_complete(start(pool.run(hang) for _ in range(5)))
    loop.close()
    assert post(pool) == 200
    with pool._line.lock:  # the collector may run at any time
        gc.collect()
    assert (load(pool), len(policy.seen)) == ((0, 0), 2)
    gc.collect()
    assert not pool._line._lanes


@pytest.mark.parametrize("how", ["itself", "through a thread"])
def test_a_coroutine_may_block_its_loop_on_a_call(pool, monkeypatch, how):
    monkeypatch.setattr(_line, "PATIENCE_US", 20_000)

    async def main():
        tasks = await start(pool.run(hang) for _ in range(5))
        with ThreadPoolExecutor() as threads:
            return tasks and (
                post(pool) if how == "itself" else threads.submit(post, pool).result()
            )

    assert asyncio.run(main()) == 200


def test_a_loop_that_stops_later_frees_those_behind_it(pool, monkeypatch):
    monkeypatch.setattr(_line, "PATIENCE_US", 50_000)

    async def until_waiting(calls):
        while load(pool)[1] < calls:
            await asyncio.sleep(0.001)

    with asyncio.Runner() as runner, ThreadPoolExecutor() as threads:

        async def main():
            tasks = await start(pool.run(hang) for _ in range(3))
            behind = threads.submit(post, pool)
            await asyncio.wait_for(until_waiting(3), 5)
            return tasks, behind

        assert runner.run(main())[1].result() == 200


def test_a_live_loop_keeps_its_permits(policy, pool, monkeypatch):
    monkeypatch.setattr(_line, "PATIENCE_US", 200_000)
    started = threading.Event()
    with ThreadPoolExecutor() as threads:
        threads.submit(asyncio.run, pool.run(lambda: started.set() or answer(0.7)))
        started.wait()
        assert post(pool) == 200
    assert [reply.status for reply in policy.seen] == [200, 200]


def test_a_batch_for_an_address_that_refuses_connections_is_not_held(clock, policy, pool):
    policy.rule = lambda call: policy.send_if(not policy.sent, call)

    async def refuse(request):
        await asyncio.sleep(0.001)
        raise httpx.ConnectError("refused")

    async def main():
        transport = httpx.MockTransport(refuse)
        http = retrylab.async_http_client(openai, pool=pool, transport=transport, deadline_s=5)
        calls = (http.post(URL, json={"model": "m"}) for _ in range(20))
        return await asyncio.gather(*calls, return_exceptions=True)

    assert set(map(type, clock.run(main()))) == {httpx.ConnectError}
    assert (load(pool), policy.seen) == ((0, 0), [ABANDONED])


def test_an_operator_sees_why_calls_wait_and_fail(clock, policy, caplog):
    caplog.set_level(logging.INFO, "retrylab")
    statuses = [429, 200, 200]

    async def respond(request):
        await asyncio.sleep(2)
        return httpx.Response(statuses.pop(0), json={"error": {"message": "secret"}, "id": "a"})

    async def main():
        policy.allow(1)
        http = retrylab.async_http_client(openai, transport=httpx.MockTransport(respond), rpm=60)
        body, headers = {"model": "m", "input": "secret"}, {"authorization": "secret"}
        tasks = await start(http.post(URL, json=body, headers=headers) for _ in range(2))
        during = retrylab.stats()
        await asyncio.gather(*tasks)
        return during + retrylab.stats()

    during, after = clock.run(main())
    assert (during["in_flight"], during["waiting"], during["waiting_for"]) == (1, 1, "a permit")
    assert after == {
        **{"host": "127.0.0.1:9", "model": "m", "limits": (60, 0)},
        **{"in_flight": 0, "waiting": 0, "waiting_for": None},
        **{"sent": 3, "refused": 1, "retried": 1, "waited_s": pytest.approx(4, abs=0.01)},
    }
    assert {record.levelno for record in caplog.records} == {logging.INFO}
    assert caplog.messages[:3] == [
        "127.0.0.1:9 m: calls are waiting: a permit",
        "127.0.0.1:9 m: attempt 1 failed with status 429; retrying in 0.0 s",
        "127.0.0.1:9 m: a call waited 2.0 s: a permit",
    ]
    assert "secret" not in caplog.text


def test_idle_pools_are_freed_and_their_number_is_bounded(clock, policy, monkeypatch):
    for model in "abb":
        post(model=model)
        time.sleep(250)
    assert [each["model"] for each in retrylab.stats()] == ["b"]
    monkeypatch.setattr(_pool, "MOST_SHARED_POOLS", 4)
    for model in range(1, 20):
        post(model=model)
        assert len(_pool._shared) <= 4


def test_what_is_remembered_is_bounded():
    recent = Recent(2)
    for key in "abcc":
        recent.add(key)
    assert list(map(recent.times, "abc")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_attempts", value) for value in (0, 2.5, True, "3")),
        *(("rpm", value) for value in (-1, float("inf"), "60")),
        ("tpm", float("nan")),
        ("priority", "high"),
        ("priority", float("nan")),
        ("deadline_s", 0),
        ("pool", "shared"),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=f"retrylab: {name} must be .*, not"):
        retrylab.http_client(openai, **{name: value})


def test_a_pools_limits_are_its_own(policy):
    pool = retrylab.Adaptive(rpm=60, tpm=1e6)
    assert pool.stats()["limits"] == (60, 1_000_000)
    with pytest.raises(ValueError, match="give rpm and tpm to its Adaptive"):
        retrylab.http_client(openai, pool=pool, rpm=60)

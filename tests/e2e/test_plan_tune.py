"""`plan` and `tune` on questions whose answers follow from arithmetic."""

import pytest
from pytest import approx
from support import busiest_minute, generated_trace, real_trace, refusal, result, run

ALL = ["--expect", "success_rate>=1"]


def answer(key, *flags, **options):
    (only,) = result("plan", "--find", key, "-s", "no-retry", *flags, **options)["answers"]
    return only


def test_a_trace_needs_its_busiest_minute():
    trace = real_trace("AzureLLMInferenceTrace_code.csv")
    flags = ["--trace", trace, "--set", "server.window=sliding", "--runs", 1]
    found = answer("server.rpm", *flags, *ALL)
    assert (found["value"], found["works_to"], found["binds"]) == (723, None, ["server.rpm"])
    assert found["bound"] == approx(154, abs=0.5)
    assert all(window["holds"] and window["value"] <= 723 for window in found["windows"])


def test_a_generated_trace_needs_its_busiest_minute(tmp_path):
    trace, made = generated_trace(tmp_path)
    flags = ["--trace", trace, "--set", "server.window=sliding", "--no-advice"]
    assert answer("server.rpm", *flags, *ALL)["value"] == busiest_minute(made)


def test_slots_follow_erlang_b():
    """5 erlangs lose 1.84% on 10 slots, and 0.83% on 11."""
    flags = ["--rate", 5, "--jobs", 60000, "--runs", 2, "--expect", "success_rate>=0.987"]
    found = answer("server.capacity", *flags)
    assert (found["value"], found["bound"], found["headroom"]) == (11, 5, 1.2)


def test_tokens_start_above_the_largest_request():
    found = answer("server.tpm", "--rpm", 10**6, "--jobs", 10, *ALL)
    assert found["value"] == 10 * 500


def test_workers_have_a_range_since_too_many_lose_jobs():
    flags = ["--rpm", 10**6, "--set", "server.capacity=25", *ALL, "--expect", "makespan_s<=50"]
    found = answer("workload.workers", *flags)
    assert (found["value"], found["works_to"], found["bound"]) == (1000 / 50, 25, 20)


@pytest.mark.full
def test_the_greatest_rate_is_under_what_the_limit_sustains():
    """A minute's count is Poisson: 600 is 5.5 deviations above 8 a second, and 2.6 above 9."""
    flags = ["--rpm", 600, "--set", "server.window=fixed", "--jobs", 6000, "--runs", 2, *ALL]
    found = answer("workload.rate", *flags)
    assert found["bound"] == approx(10)
    assert 8 <= found["value"] < 9
    assert found["binds"] == ["server.rpm"]


def test_when_nothing_works_it_says_what_stands_in_the_way():
    found = answer("server.rpm", "--tpm", 5000, "--jobs", 20, *ALL, status=1)
    assert (found["value"], found["binds"]) == (None, ["server.tpm"])
    assert "success_rate>=1 gets 0.5" in found["reason"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["plan", "--find", "server.window", *ALL], "cannot be sought"),
        (["plan", "--find", "server.rpm"], "--expect"),
        (["plan", "--find", "workload.scale", *ALL], "needs a rate"),
        (["tune", "--expect", "adaptive:attempts<9"], "names a strategy"),
    ],
)
def test_a_question_that_cannot_be_asked(args, words):
    assert words in refusal(*args)


def test_the_end_of_the_search_is_no_answer():
    flags = ["--rpm", 600, "--jobs", 100, "--find", "workload.rate", "-s", "no-retry", *ALL]
    assert result("plan", *flags)["answers"][0]["unbounded"]
    assert "The rules set no bound" in run("plan", *flags).stdout

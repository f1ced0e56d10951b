"""`tune` on questions whose answers follow from arithmetic or from a library's source."""

import re

import pytest
from support import result, run, scenario_file

HALF_FAIL = {"faults": [{"kind": "503", "rate": 0.5}]}
OUTAGE = ["outage-503", "--expect", "success_rate>=0.999", "--expect", "latency_s.p99<=30"]


def answers(found):
    """Each library's entry, by the preset that was simulated."""
    entries = filter(lambda each: each["candidate"], found["libraries"])
    return {each["candidate"]["settings"]["extends"]: each for each in entries}


def test_it_finds_the_attempts_that_the_rule_needs(tmp_path):
    """Half of all requests fail, so 4 attempts save 93.75% of jobs and 5 save 96.9%, give or take
    0.4 of a point."""
    path = scenario_file(tmp_path, server=HALF_FAIL, workload={"jobs": 2000, "rate": 10}, runs=2)
    families = ["-s", "sdk-default", "-s", "tenacity", "-s", "p-retry"]
    found = result("tune", path, *families, "--expect", "success_rate>=0.945")
    assert found["winner"]["settings"]["max_attempts"] == 5
    assert found["confirmation"]["runs"] >= 100
    assert found["confirmation"]["seed"] != found["seed"]
    snippets = [library["snippet"] for library in found["libraries"]]
    for snippet, words in zip(snippets, ["max_retries=4", "attempt(5)", "retries: 4"], strict=True):
        assert words in snippet
    meeting = [each for each in found["candidates"] if each["meets"]]
    meeting = [each for each in meeting if each["name"] not in found["confirmation"]["rejected"]]
    for one in filter(lambda each: each["on_front"], meeting):
        assert not any(
            other["wasted_calls"] < one["wasted_calls"] and other["p99_s"] < one["p99_s"]
            for other in meeting
        )


@pytest.mark.parametrize("seed", range(4))
def test_an_answer_that_may_lose_no_job_has_attempts_to_spare(tmp_path, seed):
    """100 runs of 200 jobs lose one with a chance of 20,000 / 2^attempts: under 5% from 19 on."""
    path = scenario_file(tmp_path, server=HALF_FAIL, workload={"jobs": 200, "rate": 10})
    found = result("tune", path, "-s", "sdk-default", "--seed", seed, "--expect", "success_rate>=1")
    assert 19 <= found["winner"]["settings"]["max_attempts"] <= 40


def test_no_winner_drops_jobs_to_be_quick():
    found = result("tune", "outage-503", "-s", "sdk-default", "--expect", "latency_s.p99<=30")
    assert found["strategies"][0]["success_rate"] >= 0.99


def test_answers_hold_on_other_seeds(tmp_path):
    found = result("tune", *OUTAGE, "-s", "tenacity", "-s", "p-retry", "-s", "full-jitter")
    assert list(answers(found)) == ["tenacity", "p-retry"]
    chosen = [found["winner"], *(each["candidate"] for each in found["libraries"])]
    scenario = found["scenario"] | {
        "strategies": list({each["name"]: each["settings"] for each in chosen}.values())
    }
    path = scenario_file(tmp_path, **scenario)
    run("run", path, "--engine", "memory", "--runs", 100, "--seed", 777, "--no-advice")


@pytest.mark.full
def test_it_finds_settings_far_from_where_it_starts(tmp_path):
    """To outlast 100 s and be done within 4 s of that takes over 25 short waits."""
    path = scenario_file(
        tmp_path,
        server={"faults": [{"kind": "503", "until": 100}], "latency": 0, "reject_latency": 0},
        workload={"jobs": 50, "rate": 1},
        expect=["success_rate>=1", "makespan_s<=104"],
    )
    flags = ["-s", "tenacity", "-s", "p-retry"]
    assert list(answers(result("tune", path, *flags))) == ["tenacity", "p-retry"]


@pytest.mark.full
def test_it_looks_further_when_its_favourites_fail_on_rare_runs(tmp_path):
    """Now and then retries fill a minute, and a backoff that keeps doubling then overshoots."""
    server = {"rpm": 120, "window": "fixed", "latency": {"median": 1, "p99": 5}}
    path = scenario_file(
        tmp_path,
        server=server | {"faults": [{"kind": "503", "rate": 0.3}]},
        workload={"jobs": 300, "rate": 1.01},
        expect=["success_rate>=0.99", "latency_s.p99<=12"],
        runs=2,
    )
    assert result("tune", path, "-s", "p-retry")["winner"]


def test_each_sdk_gets_its_own_answer(tmp_path):
    """Told to wait 150 s, two Node SDKs do. The newer Python one gives up. The rest ignore it, and
    their waits of 6 to 8 s take over 10 retries to bring the hint down to 60 s."""
    script = [{"kind": "429", "retry_after": 150, "hold": 150}]
    path = scenario_file(tmp_path, server={"script": script}, workload={"jobs": 5})
    found = answers(result("tune", path))
    assert "openai-python-3" not in found
    for preset, version, snippet in [
        ("openai-node", "6.49.0", "const client = new OpenAI({ maxRetries: 2 });"),
        ("anthropic-node", "1.25.0", "const client = new Anthropic({ maxRetries: 2 });"),
    ]:
        assert (found[preset]["version"], found[preset]["snippet"]) == (version, snippet)
    retries = re.fullmatch(r"client = OpenAI\(max_retries=(\d+)\)", found["sdk-default"]["snippet"])
    assert int(retries[1]) > 10


@pytest.mark.parametrize("p99_s", [23, 30, 90])
def test_a_snippet_waits_as_the_simulation_did(p99_s):
    """Each retry's shortest and longest wait, by the library's formula and by the model's."""
    rules = ["--expect", "success_rate>=0.999", "--expect", f"latency_s.p99<={p99_s}"]
    flags = ["--jobs", 500, "-s", "tenacity", "-s", "p-retry"]
    found = answers(result("tune", "outage-503", *rules, *flags))
    assert len(found) == 2
    for preset, entry in found.items():
        settings = entry["candidate"]["settings"]
        said = {key: float(n) for key, n in re.findall(r"(\w+)(?:=|: )([\d.]+)", entry["snippet"])}
        for n in range(settings["max_attempts"] - 1):
            v = min(settings.get("cap", float("inf")), settings["base"] * 2**n)
            spans = {
                "none": (v, v),
                "double": (v, 2 * v),
                "full": (0, v),
                "above-base": (settings["base"], v),
            }
            if preset == "tenacity":
                real = (said["min"], max(said["min"], min(said["multiplier"] * 2**n, said["max"])))
            else:
                wait_ms = said["minTimeout"] * said.get("factor", 2) ** n
                times = (1, 2 if "randomize: true" in entry["snippet"] else 1)
                real = [
                    min(r * wait_ms, said.get("maxTimeout", float("inf"))) / 1000 for r in times
                ]
            assert real == pytest.approx(spans[settings["jitter"]])


def test_a_failure_claims_only_what_was_tried():
    words = " ".join(run("tune", "quota", "-s", "tenacity", "--runs", 1, status=1).stdout.split())
    assert "None of the settings tried" in words
    assert "no setting" not in words.lower()


def test_no_setting_sustains_twice_the_limit():
    found = result("tune", "--rpm", 60, "--rate", 2, status=1)
    assert (found["winner"], found["overload"]) == (None, pytest.approx(2, rel=0.01))


def test_settings_that_make_no_difference_stay_as_they_come(tmp_path):
    path = scenario_file(tmp_path, server={"script": ["503"]}, workload={"jobs": 5})
    assert result("tune", path, "-s", "sdk-default")["winner"]["settings"]["max_attempts"] == 3


def test_the_answer_does_not_depend_on_threads():
    flags = ["tune", *OUTAGE, "--jobs", 500, "-s", "tenacity", "--threads"]
    assert result(*flags, 1)["candidates"] == result(*flags, 3)["candidates"]


def test_it_names_no_winner_where_nothing_works():
    found = result("tune", "quota", "-s", "sdk-default", "--runs", 1, status=1)
    assert (found["winner"], found["libraries"][0]["snippet"]) == (None, None)


def test_it_names_no_winner_where_nothing_went_wrong():
    found = result("tune", "--rpm", 6000, "--jobs", 20, "--runs", 1)
    assert (found["winner"], found["no_trouble"]) == (None, True)


def test_it_keeps_the_settings_that_it_does_not_vary():
    flags = ["-s", "naive", "--set", "strategies.naive.timeout=7", "--jobs", 50, "--runs", 1]
    assert {each["settings"]["timeout"] for each in result("tune", *flags)["candidates"]} == {7}


def test_a_load_that_fits_only_a_full_bucket_is_not_passed_in_silence():
    """480 jobs in two minutes fit a bucket of 200 a minute, which starts full, but not a window."""
    load = ["--rpm", 200, "--rate", 4, "--set", "workload.duration=2m", "-s", "sdk-default"]
    findings = result("tune", *load)["findings"]
    lost = [each["figures"]["setting"] for each in findings if each["kind"] == "rules_lost"]
    assert "sliding" in lost

"""`explain` on logs whose limiter is known, since the test itself plays it."""

import json
import sys
from collections import deque
from random import Random

import pytest
from pytest import approx
from support import ROOT, refusal, result, run

sys.path.append(str(ROOT / "tests/bench"))
from token_log import write_log


def played(folder, admits, per_s=lambda time_s: 1.5 if time_s < 120 else 3, attempts=1, model=""):
    """A log of seven minutes. `admits(time_s)` gives True, or the status of a failure."""
    random, time_s, due, lines = Random(7), 0, [], []
    while (time_s := time_s + random.expovariate(per_s(time_s))) < 420:
        due.append((time_s, len(due), 0))
    while due:
        time_s, job, attempt = due.pop(0)
        status = 200 if (verdict := admits(time_s)) is True else verdict or 429
        lines.append(
            f"{1800000000 + time_s:.3f},job-{model}{job},{attempt},{status},{model or 'm'}"
        )
        if status != 200 and attempt + 1 < attempts:
            due = sorted([*due, (time_s + random.uniform(0.4, 0.5), job, attempt + 1)])
    path = folder / f"log{model}.csv"
    path.write_text("\n".join(["timestamp,request_id,attempt,status,model", *lines, ""]))
    return path


def sliding(limit, count_failed=False):
    sent = deque()

    def admits(time_s):
        while sent and sent[0] <= time_s - 60:
            sent.popleft()
        has_room = len(sent) < limit
        sent.extend([time_s] * (has_room or count_failed))
        return has_room

    return admits


def fixed(limit, phase_s):
    counts = {}

    def admits(time_s):
        minute = (time_s + phase_s) // 60
        counts[minute] = counts.get(minute, 0) + 1
        return counts[minute] <= limit

    return admits


def bucket(limit, burst):
    state = [burst, 0]

    def admits(time_s):
        level = min(burst, state[0] + (time_s - state[1]) * limit / 60)
        state[:] = [level - (level >= 1), time_s]
        return level >= 1

    return admits


def test_headers_show_a_small_bucket(tmp_path):
    level, time_s, lines = 5, 0, ["timestamp,status,limit_requests,remaining_requests"]
    for gap_s in ([0.03] * 29 + [2.11]) * 5:
        is_served = level >= 1
        level -= is_served
        lines.append(f"{1800000000 + time_s:.3f},{200 if is_served else 429},300,{int(level)}")
        level, time_s = min(5, level + gap_s * 300 / 60), time_s + gap_s
    (tmp_path / "log.csv").write_text("\n".join(lines))
    (limit,) = result("explain", tmp_path / "log.csv")["limits"]
    assert (limit["value"], limit["burst"], limit["source"]) == (300, 5, "headers")


def kinds(found):
    return [cause["kind"] for cause in found["causes"]]


@pytest.mark.parametrize(
    ("limiter", "window", "burst"),
    [
        (sliding(120), "sliding", None),
        (fixed(120, 23), "fixed", None),
        (bucket(120, 9), "bucket", 9),
    ],
)
def test_it_finds_the_limiter_and_its_twin_replays_the_day(tmp_path, limiter, window, burst):
    found = result("explain", played(tmp_path, limiter), "--save", tmp_path / "twin.json")
    (limit,) = found["limits"]
    assert (limit["key"], limit["value"], limit["window"]) == ("rpm", 120, window)
    assert (limit["burst"], limit["certain"], kinds(found)) == (burst, True, ["over_limit"])
    again = result("run", tmp_path / "twin.json", "-s", "as-logged", "--no-advice", cwd="/")
    real = found["twin"]["real"]["success_rate"]
    assert again["strategies"][0]["success_rate"] == approx(real, abs=0.01)


def test_reserved_tokens_are_named_and_cured():
    found = result("explain", ROOT / "examples/incident.csv")
    assert (found["limits"][0]["key"], kinds(found)[0]) == ("tpm", "max_tokens")
    assert found["cures"][0]["kind"] == "max_tokens"


def test_bursts_under_the_average_are_named(tmp_path):
    path = played(tmp_path, bucket(120, 9), lambda time_s: 6 if time_s % 60 < 10 else 0.5)
    assert kinds(result("explain", path)) == ["bursts"]


def test_a_limit_below_the_one_believed_points_to_a_neighbour(tmp_path):
    assert kinds(result("explain", played(tmp_path, sliding(120)), "--rpm", 300)) == ["neighbour"]


@pytest.mark.parametrize(("believed", "count"), [(60, 1), (120, 0), (300, 0)])
def test_a_limit_above_the_one_believed_is_noted(tmp_path, believed, count):
    notes = result("explain", played(tmp_path, sliding(120)), "--rpm", believed)["notes"]
    assert (
        sum(f"You gave --rpm {believed}, but the log fits 120" in each for each in notes) == count
    )


@pytest.mark.parametrize(("status", "kind"), [(429, "unexplained"), (503, "overload")])
def test_random_failures_get_no_limit(tmp_path, status, kind):
    random = Random(1)
    path = played(tmp_path, lambda _: random.random() > 0.1 or status, attempts=3)
    found = result("explain", path, "--save", tmp_path / "twin.json")
    assert (found["limits"], kinds(found)) == ([], [kind])
    server = json.loads((tmp_path / "twin.json").read_text())["server"]
    assert "rpm" not in server
    assert server["faults"][0]["rate"] == approx(0.1, abs=0.03)


def test_a_long_log_whose_busiest_model_comes_late(tmp_path):
    rows = (f"{1800000000 + i / 10},200,{'ab'[i >= 16000]}\n" for i in range(40000))
    (tmp_path / "log.csv").write_text("timestamp,status,model\n" + "".join(rows))
    assert result("explain", tmp_path / "log.csv")["trace"]["refused"] == 0


def test_with_no_refusal_it_gives_only_a_lower_bound(tmp_path):
    """A bucket of L, full at first, serves at most 8 L in seven minutes."""
    found = result("explain", played(tmp_path, lambda _: True, lambda _: 2))
    assert (found["limits"], found["cures"]) == ([], [])
    assert found["happened"]["jobs"] / 8 - 1 <= found["at_least"]["rpm"] <= 120


def test_each_model_has_limits_of_its_own(tmp_path):
    free = played(tmp_path, lambda _: True, lambda time_s: 1 + time_s % 100 / 20, model="small")
    path = played(tmp_path, sliding(120), model="large")
    path.write_text(path.read_text() + free.read_text().partition("\n")[2])
    found = result("explain", path)
    assert found["limits"][0]["value"] == 120
    assert "to large" in found["notes"][0]


def test_the_twin_replaces_only_a_twin(tmp_path):
    path = played(tmp_path, sliding(120))
    assert "would be overwritten" in refusal("explain", path, "--save", path)
    for _ in range(2):
        run("explain", path, "--save", tmp_path / "twin.json")


@pytest.mark.parametrize(("status", "kind"), [(429, "quota"), (401, "client_error")])
def test_what_never_lets_up_gets_no_cure_that_saves_jobs(tmp_path, status, kind):
    found = result("explain", played(tmp_path, lambda time_s: time_s < 100 or status))
    assert kinds(found) == [kind]
    assert "s into the log to its end" in found["causes"][0]["sentence"]
    assert all(cure["jobs_saved"] == 0 for cure in found["cures"])


def test_a_cap_on_requests_in_flight_is_no_rate_limit(tmp_path):
    ends_s = []

    def admits(time_s):
        ends_s[:] = [end_s for end_s in ends_s if end_s > time_s]
        return len(ends_s) < 4 and not ends_s.append(time_s + 2)

    path = played(tmp_path, admits)
    head, *lines = path.read_text().split()
    path.write_text("\n".join([f"{head},duration_s", *(f"{line},2" for line in lines)]))
    found = result("explain", path)
    assert (found["limits"], kinds(found)) == ([], ["concurrency"])
    assert found["scenario"]["server"]["capacity"] == 4


def test_answers_of_unknown_length_get_no_shorter_max_tokens(tmp_path):
    rows = [line.split(",") for line in (ROOT / "examples/incident.csv").read_text().split()]
    path = tmp_path / "log.csv"
    path.write_text("\n".join(",".join(row[:5] + row[6:]) for row in rows))
    assert "max_tokens" not in [cure["kind"] for cure in result("explain", path)["cures"]]


def test_a_ramp_is_told_from_a_limit(tmp_path):
    served = []

    def admits(time_s):
        recent = sum(at_s > time_s - 60 for at_s in served)
        earlier = sum(at_s > time_s - 120 for at_s in served) - recent
        return recent < max(40, 1.5 * earlier) and not served.append(time_s)

    found = result("explain", played(tmp_path, admits, lambda _: 6))
    assert kinds(found) == ["ramp"]
    assert found["scenario"]["server"]["slow_down"] == {"floor_rpm": 40, "growth": 1.5}


@pytest.mark.full
def test_a_token_bucket_is_found_although_refusals_have_no_sizes(tmp_path):
    tpm = 2_000_000
    write_log(tmp_path / "log.csv", 16_000, tpm, seed=7)
    limits = result("explain", tmp_path / "log.csv")["limits"]
    assert [(limit["key"], limit["value"]) for limit in limits] == [("tpm", tpm)]

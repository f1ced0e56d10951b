"""`sweep`: its grid, its shards, and going on after an interrupt."""

import json
import shlex
import signal
import subprocess

import pytest
from support import command, refusal, result, run, wait_for

# A burst of 600 jobs: without retries, a bucket serves just what it holds.
BURST = ["--rpm", 1, "--jobs", 600, "--workers", 600, "-s", "no-retry", "--runs", 2]
GRID = ["--jobs", 300, "-s", "naive", "-s", "adaptive", "--vary", "server.rpm=50..400:50"]


def test_a_curve_and_its_knee():
    found = result("sweep", *BURST, "--vary", "server.rpm=150..1500:150")
    served = [point["strategies"][0]["succeeded"] for point in found["points"]]
    assert served == [150, 300, 450] + [600] * 7
    assert found["knees"] == [{"strategy": "no-retry", "value": 600, "figure": "success_rate"}]


@pytest.mark.parametrize(
    ("vary", "values"),
    [
        ("workload.workers=1..20:x2", [1, 2, 4, 8, 16]),
        ("workload.workers=1..4, 9", [1, 2, 3, 4, 9]),
        ("server.latency=100ms..0.3:100ms", [0.1, 0.2, 0.3]),
        ("server.window=fixed,bucket", ["fixed", "bucket"]),
        ("server.faults=[],[500,503]", [[], [500, 503]]),
        ("strategies.no-retry.max_attempts=1,2", [1, 2]),
    ],
)
def test_lists_and_ranges(vary, values):
    found = result("sweep", *BURST, "--vary", vary)
    assert [point["values"][vary.split("=")[0]] for point in found["points"]] == values


def test_a_point_is_a_run_whatever_the_threads():
    flags = [*GRID, "--vary", "workload.workers=4,40"]
    found = result("sweep", *flags, "--threads", 1)
    assert result("sweep", *flags, "--threads", 5) == found
    assert found["points"][3]["values"] == {"server.rpm": 100, "workload.workers": 40}
    alone = result("run", "batch", *GRID[:-2], "--rpm", 100, "--workers", 40, "--engine", "memory")
    for swept, row in zip(found["points"][3]["strategies"], alone["strategies"], strict=True):
        assert swept.items() <= row.items()


@pytest.mark.full
def test_shards_run_by_gnu_parallel_merge_into_the_single_sweep(tmp_path):
    line = shlex.join(command("sweep", *GRID, "--out", tmp_path, "--json"))
    subprocess.run(
        ["parallel", "--will-cite", f"{line} --shard {{}}/3 >/dev/null", ":::", "1", "2", "3"],
        check=True,
    )
    one, two, three = (tmp_path / f"shard-{i}-of-3.json" for i in (1, 2, 3))
    whole = run("sweep", *GRID, "--json").stdout
    assert run("report", three, one, two, "--json").stdout == whole
    assert run("report", two, three, one, "--json").stdout == whole

    assert "missing shards: 2/3" in refusal("report", one, three)
    assert "1/3 is given twice" in refusal("report", one, two, one, three)
    stranger = tmp_path / "stranger.json"
    stranger.write_text(run("sweep", *GRID, "--seed", 2, "--shard", "2/3", "--json").stdout)
    assert "stranger.json: shard 2/3 is not from the same" in refusal(
        "report", one, stranger, three
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.full
def test_an_interrupted_sweep_goes_on(tmp_path, ending):
    flags = ["-s", "naive", "--runs", 1, "--threads", 1, "--vary", "workload.jobs=9,10,200000"]
    args = command("sweep", *flags, "--out", tmp_path)
    with subprocess.Popen(args, stdout=subprocess.DEVNULL) as sweep:
        wait_for(lambda: sum(p.read_text().count('"index"') for p in tmp_path.iterdir()) == 2)
        sweep.send_signal(ending)
    assert not (tmp_path / "result.json").exists()
    resumed = run("sweep", *flags, "--out", tmp_path, "--json")
    assert "2 of 3 points are done" in resumed.stderr
    assert json.loads(resumed.stdout) == result("sweep", *flags)
    assert not list(tmp_path.glob("unfinished-*"))


def test_a_rule_that_fails_anywhere_fails_the_sweep():
    run("sweep", *BURST, "--vary", "server.rpm=599,600", "--expect", "success_rate>=1", status=1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--vary", "name=a,b"], "cannot be varied"),
        (["--vary", "server.rmp=1,2"], 'did you mean "rpm"'),
        (["--vary", "server.rpm=9..1"], "empty"),
        (["--vary", "server.rpm="], "empty"),
        (["--vary", "server.rpm=1,0"], "server.rpm=0"),
        (["--vary", "server.rpm=1..1e9:1"], "10000 points"),
        (["--vary", "server.rpm=1..101:1", "--vary", "server.tpm=1..100:1"], "10000 points"),
        (["--vary", "server.rpm=1", "--shard", "0/3"], "from 1"),
        (["--vary", "server.rpm=1", "--engine", "live"], "virtual time"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, flags, words):
    assert words in refusal("sweep", *flags, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_points_that_hold_only_under_the_default_window_are_named():
    """300 jobs in a minute fit a full bucket of 200 a minute, which refills, but no such window."""
    load = ["--rate", 5, "--set", "workload.duration=60", "-s", "no-retry"]
    sweep = result(
        "sweep",
        *load,
        "--vary",
        "server.rpm=50,200,400,800,900",
        "--expect",
        "success_rate>=1",
        status=1,
    )
    lost = [each["figures"] for each in sweep["findings"] if each["kind"] == "rules_lost"]
    assert {each["setting"]: each["points"] for each in lost} == {
        "sliding": ["server.rpm=200"],
        "fixed": ["server.rpm=200"],
    }


def test_only_success_is_drawn_as_a_percentage(tmp_path):
    run(
        "sweep",
        "--jobs",
        200,
        "-s",
        "no-retry",
        "--vary",
        "server.rpm=50,100,200",
        "--out",
        tmp_path,
    )
    panels = (tmp_path / "sweep-curves.gp").read_text().split("plot NaN")[:-1]
    assert ["%%'" in panel for panel in panels] == [True, False, False, False]

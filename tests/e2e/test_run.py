"""`run`, `report`, `list` and `show` as a user meets them."""

import json
import re
import socket
import subprocess
from xml.etree import ElementTree

import pytest
from support import command, refusal, result, rows, run, scenario_file

QUICK = ["--jobs", 700, "--runs", 2, "-s", "no-retry", "-s", "full-jitter-shared"]


def listed(kind):
    return re.findall(r"^  (\S+)", run("list", kind).stdout, re.MULTILINE)


def test_a_run_repeats_byte_for_byte_and_a_seed_changes_it():
    first = run("run", *QUICK, "--json").stdout
    assert run("run", *QUICK, "--json", "--threads", 1).stdout == first
    assert rows(result("run", *QUICK, "--seed", 2**64 - 1)) != rows(json.loads(first))


def test_the_filled_in_scenario_gives_the_same_rows(tmp_path):
    first = result("run", "token-bound", "--engine", "memory")
    again = result("run", scenario_file(tmp_path, **first["scenario"]), "--engine", "memory")
    assert again["strategies"] == first["strategies"]


def test_every_built_in_scenario_meets_trouble_and_fits_the_terminal():
    names = listed("scenarios")
    assert len(names) >= 8
    for name in names:
        assert json.loads(run("show", name).stdout)["name"] == name
        shown = run("run", name, "--engine", "memory").stdout
        assert max(map(len, shown.splitlines())) <= 100
        assert "did best" in " ".join(shown.split()) or "tie" in shown


def test_every_strategy_can_be_shown():
    names = listed("strategies")
    assert "sdk-stacked" in names
    for name in names:
        assert "max_attempts" in run("show", name).stdout


def test_limit_flags_start_from_the_empty_scenario():
    flags = ["--engine", "memory", "-s", "naive"]
    empty = result("run", "--rpm", 100, *flags)
    assert empty["scenario"]["server"]["faults"] == []
    assert (empty["scenario"]["workload"]["workers"], empty["runs"]) == (32, 5)
    assert result("run", "--rate", 3, *flags)["scenario"]["workload"]["workers"] is None
    batch = result("run", "--workers", 4, *flags)
    assert (batch["origin"], batch["runs"]) == ("built-in scenario batch", 3)


def test_a_trace_is_found_beside_its_scenario_and_replayed_whole(tmp_path):
    lines = [f"2030-01-01 00:00:{i / 50:06.3f},10,5" for i in range(1200)]
    (tmp_path / "t.csv").write_text("\n".join(["time,input_tokens,output_tokens", *lines]))
    path = scenario_file(tmp_path, workload={"trace": "t.csv"})
    for start in ([path], ["batch", "--trace", tmp_path / "t.csv"]):
        row = result("run", *start, "--engine", "memory", "-s", "no-retry")["strategies"][0]
        assert row["jobs"] == 1200


def test_set_reaches_shorthands_lists_and_strategies():
    settings = [
        "server.latency.p99=4s",
        "server.faults.0.rate=1",
        "strategies.naive.max_attempts=2",
    ]
    found = result("run", "--jobs", 10, "-s", "naive", *[f"--set={each}" for each in settings])
    assert found["scenario"]["server"]["latency"].items() >= {"median": 1, "p99": 4}.items()
    assert found["strategies"][0]["replies"] == {"503": 20}


def test_a_chosen_strategy_keeps_the_one_it_extends(tmp_path):
    path = scenario_file(
        tmp_path,
        server={"faults": ["500"]},
        workload={"jobs": 1},
        strategies=[
            {"name": "a.b:c", "extends": "naive", "max_attempts": 2},
            {"name": "child", "extends": "a.b:c", "wraps": "a.b:c"},
        ],
        expect=["a.b:c:attempts==2"],
    )
    assert rows(result("run", path)).keys() == {"a.b:c", "child"}
    assert [row["attempts"] for row in result("run", path, "-s", "child")["strategies"]] == [4]


def test_expectations_gate_a_build(tmp_path):
    junit = tmp_path / "new/junit.xml"
    run("run", *QUICK, "--expect", "full-jitter-shared:success_rate>=0.99")
    run("run", *QUICK, "--expect", "success_rate>=0.99", "--junit", junit, status=1)
    cases = list(ElementTree.parse(junit).iter("testcase"))
    assert [case.find("failure") is not None for case in cases] == [True, False]


def test_advice_names_a_winner_only_where_there_was_trouble():
    advice = result("run", *QUICK)["advice"]
    assert advice["best"] == "full-jitter-shared"
    assert [each["window"] for each in advice["windows"]] == ["sliding", "fixed"]
    assert "windows" not in result("run", *QUICK, "--no-advice")["advice"]
    assert result("run", "--rpm", 10**6, *QUICK)["advice"]["best"] is None


@pytest.mark.full
def test_report_shows_a_saved_result_again(tmp_path):
    shown = run("run", *QUICK, "--out", tmp_path).stdout
    assert run("report", tmp_path / "result.json").stdout == shown
    for chart in ["comparison", "latency", "timeline-2"]:
        assert "full-jitter-shared" in (tmp_path / f"{chart}.svg").read_text()


def test_a_failed_run_leaves_earlier_files_whole(tmp_path):
    run("run", *QUICK, "--out", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    forever = ["--set", "strategies.naive.max_attempts=1000000", "--set", "server.faults=[503]"]
    flags = ["--jobs", 1, "--engine", "memory", "-s", "naive", "--out", tmp_path]
    assert '"naive" never ends' in refusal("run", *flags, *forever)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_without_gnuplot_the_data_and_scripts_are_written(tmp_path):
    done = run("run", *QUICK, "--out", tmp_path, env={"PATH": str(tmp_path)})
    assert "gnuplot" in done.stderr
    assert {path.suffix for path in tmp_path.iterdir()} >= {".json", ".csv", ".gp"}


def test_proxy_variables_divert_nothing():
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        variables = dict.fromkeys(["http_proxy", "all_proxy", "ALL_PROXY"], url)
        run("run", "--jobs", 5, env={**variables, "no_proxy": "", "NO_PROXY": ""})
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_users_own_files_are_neither_removed_nor_overwritten(tmp_path):
    (tmp_path / "timeline-9.csv").write_text("mine")
    run("run", *QUICK, "--engine", "memory", "--out", tmp_path)
    assert (tmp_path / "timeline-9.csv").read_text() == "mine"
    (tmp_path / "result.json").write_text("mine")
    assert "would be overwritten" in refusal("run", "--out", tmp_path)


def test_a_report_sent_to_stdout_adds_to_its_file(tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    with summary.open("a") as file:
        subprocess.run(command("run", *QUICK, "--markdown", "/dev/stdout"), stdout=file, check=True)
    assert summary.read_text().startswith("earlier\n")
    assert "| no-retry" in summary.read_text().replace("\\", "")


def test_deadlines_alone_are_no_trouble():
    flags = ["--rpm", 6000, "--jobs", 100, "--set", "workload.deadline=2.5", "--engine", "memory"]
    assert result("run", *flags)["advice"]["decided_by"] == "no_trouble"

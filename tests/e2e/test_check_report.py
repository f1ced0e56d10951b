"""How a saved result of `check` reads."""

import csv
import json

import pytest
from support import run


def entry(name, verdict, **more):
    return {
        "id": name,
        "verdict": verdict,
        "blocking": verdict == "fail",
        "expected": f"what {name} expects",
        "observed": f"what {name} saw",
        "fix": f"Mend {name}.",
        "rerun": f"retrylab check --only {name} --speed 9 -- job",
        **more,
    }


def saved(path, *checks, strict=False):
    whole = {"format": 1, "command": "check", "program": "job", "strict": strict, "checks": checks}
    path.write_text(json.dumps(whole))
    return path


def test_one_cause_gives_one_block(tmp_path):
    example = "examples/client.py, lines 3 to 4"
    path = saved(
        tmp_path / "r.json",
        entry("a", "warn", cause="hint"),
        entry("b", "fail", cause="hint", example=example),
        entry("c", "fail", cause="hint"),
        entry("d", "pass", cause="hint"),
        entry("e", "warn", cause=None),
        entry("f", "warn"),
    )
    out, junit = tmp_path / "out", tmp_path / "r.xml"
    terminal = run("report", path, "--out", out, "--junit", junit, status=None).stdout
    for report in [terminal, (out / "report.md").read_text(), (out / "index.html").read_text()]:
        assert [name for name in "abcdef" if f"Mend {name}." in report] == ["b", "e", "f"]
        assert "retrylab check --only b,a,c --speed 9 -- job" in report
        assert "a, c" in report
        assert example in report
    assert example in junit.read_text()
    table = list(csv.DictReader((out / "results.csv").read_text().splitlines()))
    assert (table[1]["cause"], table[1]["example"]) == ("hint", example)


@pytest.mark.parametrize(
    ("check", "strict", "words"),
    [
        (entry("a", "pass"), False, "PASSED: 1 pass, 0 warn, 0 fail, 0 inconclusive."),
        (entry("a", "warn"), False, "PASSED: 0 pass, 1 warn"),
        (entry("a", "warn", blocking=True), True, "FAILED: 0 pass, 1 warn"),
        (entry("a", "fail"), False, "FAILED: 0 pass, 0 warn, 1 fail"),
        (entry("a", "fail", blocking=False, excused="allowed"), False, "PASSED: 0 pass, 0 warn, 1"),
    ],
)
def test_the_totals_say_whether_the_gate_passed(tmp_path, check, strict, words):
    path = saved(tmp_path / "r.json", check, strict=strict)
    assert words in run("report", path, status=None).stdout


@pytest.mark.parametrize(
    ("before", "after", "spread"),
    [
        (["chat"], ["chat", "embeddings"], True),
        (["chat"], ["embeddings"], True),
        (["chat", "embeddings"], ["chat"], False),
        (None, ["chat"], False),
        (None, ["chat", "embeddings"], True),
    ],
)
def test_a_fault_that_spreads_is_a_regression(tmp_path, before, after, spread):
    old = saved(tmp_path / "old.json", entry("a", "warn", calls=before))
    new = saved(tmp_path / "new.json", entry("a", "warn", calls=after))
    said = run("report", new, "--baseline", old, status=int(spread)).stdout
    assert ("calls went from" in said) == spread

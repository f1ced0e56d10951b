"""Bad input gets exit 2 and one line that names the place, the fault and the cure."""

import pytest
from support import refusal, result

FILES = [
    ('{"server": {"rmp": 5}}', ["server.rmp", 'did you mean "rpm"']),
    ('{"Server": {}}', ['did you mean "server"']),
    ('{"server": {"rpm": 5, "rpm": 6}}', ["server.rpm", "twice"]),
    ('{"server": {"rpm": 0}}', ["server.rpm", "from 1 to"]),
    ('{"server": {"rpm": 1e999}}', ["server.rpm", "that large"]),
    ('{"server": {"window": "slidng"}}', ["server.window", '"sliding"']),
    ('{"server": {"latency": "fast"}}', ["server.latency", "250ms"]),
    ('{"server": {"latency": {"median": 2, "p99": 1}}}', ["server.latency.p99"]),
    ('{"server": {"faults": [{"kind": "503", "rate": 5}]}}', ["server.faults.0.rate"]),
    ('{"server": {"script": ["418"]}}', ['{"status": 418}']),
    ('{"server": {"faults": [{"kind": "quota", "retry_after": 1}]}}', ["never has a hint"]),
    ('{"server": {"script": [{"status": 429, "headers": {"a": "b\\r\\nc: d"}}]}}', ["one line"]),
    ('{"workload": {"workers": 2, "processes": 3}}', ["workload.workers"]),
    ('{"workload": {"jobs": 1e12}}', ["workload.jobs", "100000000"]),
    ('{"strategies": ["ful-jitter"]}', ['did you mean "full-jitter"']),
    ('{"strategies": ["naive", "naive"]}', ["twice"]),
    ('{"strategies": []}', ["none to run"]),
    ('{"strategies": [{"name": "a", "extends": "a"}]}', ["extends itself"]),
    ('{"strategies": [{"name": "a", "extends": "naive", "wraps": "a"}]}', ["wraps itself"]),
    ('{"strategies": [{"name": "a\\u001b[2J", "extends": "naive"}]}', ["printable"]),
    ('{"expect": ["sucess_rate>0"]}', ['did you mean "success_rate"']),
    ('{\n"server": {},\n}', ["line 3", "comma"]),
    ('{"name": "a\\u0000b"}', ["line 1"]),
    ("{} {}", ["line 1"]),
    ("", ["empty"]),
    ('{"name":', ["ends too early"]),
    ('{"expect": ["cost<1"]}', ["workload.prices"]),
    ("[]", ["object"]),
    ("[" * 100000, ["line 1"]),
]

FLAGS = [
    (["rnu"], ['did you mean "run"']),
    (["run", "bacth"], ['did you mean "batch"']),
    (["run", "missing.json"], ["missing.json", "No such file"]),
    (["run", "batch", "quota"], ['unexpected "quota"']),
    (["run", "--wrokers", 3], ['did you mean "--workers"']),
    (["run", "--rpm"], ["--rpm needs a value"]),
    (["run", "--rpm", "1,000"], ["--rpm 1,000", "whole number"]),
    (["run", "--seed", "-1"], ["--seed"]),
    (["run", "--engine", "memroy"], ['did you mean "memory"']),
    (["run", "--set", "server.rpm"], ["KEY=VALUE"]),
    (["run", "--set", "server.windw=fixed"], ['did you mean "window"']),
    (["run", "--set", "strategies.naiv.cap=1"], ['did you mean "naive"']),
    (["run", "-s", "naive", "--expect", "textbook:attempts<1"], ["not among"]),
    (["run", "--expect", "success_rate"], ["in quotes"]),
    (["run", "--out", "/dev/null/x"], ["/dev/null/x"]),
    (["serve", "--port", 70000], ["65535"]),
    (["show", "sdk-stakced"], ['did you mean "sdk-stacked"']),
]


@pytest.mark.parametrize(("text", "words"), FILES, ids=[text[:60] for text, _ in FILES])
def test_a_bad_scenario(tmp_path, text, words):
    path = tmp_path / "bad.json"
    path.write_text(text)
    line = refusal("run", path)
    assert all(word in line for word in ["bad.json", *words]), line


@pytest.mark.parametrize(("args", "words"), FLAGS, ids=[" ".join(map(str, a)) for a, _ in FLAGS])
def test_a_bad_command_line(args, words):
    line = refusal(*args)
    assert all(word in line for word in words), line


def test_a_scenario_saved_on_windows_reads_the_same(tmp_path):
    text = '{\n"name": "café",\n"workload": {"jobs": 3}\n}\n'
    path = tmp_path / "saved.json"
    path.write_text(text, encoding="utf-8")
    clean = result("run", path)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert result("run", path) == clean
    for encoding in ["utf-16", "cp1252"]:
        path.write_text(text, encoding=encoding)
        assert "UTF-8" in refusal("run", path)

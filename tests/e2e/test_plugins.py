"""Plug-ins, built with the line that the docs give, and what `show` says of a strategy."""

import ctypes
import re
import shlex
import subprocess

import pytest
from support import ROOT, refusal, result, rows, run, scenario_file

EXAMPLE = "examples/plugin.c"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    line = re.search(r"^cc .*", (ROOT / "docs/strategies.md").read_text(), re.MULTILINE)[0]
    assert line in (ROOT / EXAMPLE).read_text()

    def built(source):
        library = folder / (ROOT / source).with_suffix(".so").name
        if not library.exists():
            swaps = {"polite.so": str(library), EXAMPLE: source}
            words = [swaps.get(word, word) for word in shlex.split(line)]
            subprocess.run(words, cwd=ROOT, check=True)
        return library

    return built


def test_the_example_runs_beside_the_built_in_strategies(build):
    library = build(EXAMPLE)
    args = ["run", "batch", "--plugin", library.name, "-s", "polite", "-s", "sdk-default"]
    over_http, in_memory = (
        result(*args, "--runs", 1, "--engine", engine, cwd=library.parent)
        for engine in ("http", "memory")
    )
    assert rows(over_http) == rows(in_memory)
    assert (
        rows(in_memory)["polite"]["success_rate"] > rows(in_memory)["sdk-default"]["success_rate"]
    )
    assert "polite" in run("list", "strategies", "--plugin", library).stdout
    assert "pauses the whole process" in run("show", "polite", "--plugin", library).stdout


def test_a_plug_in_built_for_interface_version_1_loads_and_decides_the_same(build, tmp_path):
    old = tmp_path / "old.so"
    line = ["cc", "-shared", "-fPIC", "-Itests/plugins/interface-1", "-o", old, EXAMPLE]
    subprocess.run(line, cwd=ROOT, check=True)
    assert ctypes.c_int.in_dll(ctypes.CDLL(str(old)), "retrylab_plugin").value == 1
    args = ["run", "batch", "-s", "polite", "--runs", 1, "--engine", "memory", "--plugin"]
    assert rows(result(*args, old)) == rows(result(*args, build(EXAMPLE)))


def test_a_scenario_can_tune_and_wrap_a_plug_in(build, tmp_path):
    scenario = scenario_file(
        tmp_path,
        server={"faults": ["503"]},
        workload={"jobs": 1},
        strategies=[{"name": "mine", "extends": "polite", "max_attempts": 2, "wraps": "naive"}],
    )
    assert rows(result("run", scenario, "--plugin", build(EXAMPLE)))["mine"]["attempts"] == 20


def test_a_line_keeps_its_order_while_deadlines_take_jobs_out_of_it(build, tmp_path):
    workload = {"jobs": 20000, "rate": 4, "processes": 4, "calls": 3, "deadline": "8s"}
    scenario = scenario_file(tmp_path, workload=workload, strategies=["in-order"])
    flags = ["--plugin", build("tests/plugins/in_order.c"), "--engine", "memory", "--runs", 1]
    row = rows(result("run", scenario, "--no-advice", *flags))["in-order"]
    assert list(row["gave_up"]) == ["deadline"]


def test_a_missing_file_and_a_non_library_are_refused(tmp_path):
    path = tmp_path / "mine.so"
    assert "mine.so" in refusal("run", "--plugin", path)
    path.write_text("not a library\n" * 20)
    assert "mine.so" in refusal("run", "--plugin", path)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no_symbol", "not a retrylab plug-in"),
        ("wrong_version", "built for interface version"),
        ("name_clash", 'there is a strategy "naive" already'),
        ("no_attempts", "max_attempts must be at least 1"),
    ],
)
def test_a_wrong_library_is_refused(build, name, words):
    message = refusal("run", "--plugin", build(f"tests/plugins/{name}.c"))
    assert f"{name}.so" in message
    assert words in message


def test_a_scenario_file_can_load_nothing(build, tmp_path):
    library = str(build(EXAMPLE))
    for scenario, words in [
        ({"plugin": library}, "unknown key"),
        ({"strategies": [{"name": "polite", "plugin": library}]}, "unknown key"),
        ({"strategies": [library]}, "unknown strategy"),
        ({"strategies": [{"name": "mine", "extends": library}]}, "unknown strategy"),
    ]:
        assert words in refusal("run", scenario_file(tmp_path, **scenario))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("endless", "never ends a job"),
        ("dawdler", "never ends: it put off one call"),
        ("parker", "never ends: jobs are waiting"),
        ("time-stopper", "stops time"),
        ("spinner", "never ends: it has not answered"),
        ("crasher", "crashed"),
        ("recurser", "crashed"),
        ("bad-closer", "crashed"),
    ],
)
@pytest.mark.full
def test_an_unruly_strategy_is_named(build, tmp_path, name, words):
    server = {"faults": ["503"]} if name == "endless" else {"script": ["503"]}
    scenario = scenario_file(tmp_path, server=server, workload={"jobs": 1}, strategies=[name])
    threads = 1 if name == "spinner" else 4
    library = build("tests/plugins/unruly.c")
    message = refusal(
        "run", scenario, "--plugin", library, "--engine", "memory", "--threads", threads
    )
    assert f'strategy "{name}" {words}' in message


def shown(name):
    return dict(re.findall(r"^  (\w+) +(.*)", run("show", name).stdout, re.MULTILINE))


def test_show_gives_the_source_and_only_the_settings_that_matter():
    assert "openai 6.49.0" in shown("openai-node")["source"]
    assert "retrylab's own" in shown("paced")["source"]
    assert shown("paced")["rpm"] == "the server's"
    assert shown("paced")["shared"] == "false"
    assert shown("oracle")["shared"] == "true"
    assert not {"rpm", "tpm", "shared"} & set(shown("full-jitter"))
    assert not {"base", "cap", "jitter", "max_elapsed"} & set(shown("no-retry"))

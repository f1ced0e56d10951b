"""No command writes over one of its inputs, or over another of its outputs."""

import json
import os
import re
import shutil
import subprocess
from random import Random

import pytest
from support import ROOT, command, run

TRACE = "time_ms,input_tokens,output_tokens,status\n" + "".join(
    f"{100 * i},10,10,200\n" for i in range(20)
)
RELEASED = ROOT / "tests/data/released/format-1"
QUICK = ["--engine", "memory", "--runs", "1", "-s", "naive", "--no-advice"]
RULE = ["--expect", "success_rate>=0.5"]
FILES = ["--junit", "--markdown", "--out", ">>"]

# What a command needs, its inputs, and its outputs. "operand" and the others that are no flags are
# spelled out by `words`.
SIMULATED = ["operand", "--trace", "scenario's trace", "--set", "--plugin"]
COMMANDS = {
    "run": (QUICK, [*SIMULATED, "--body", "--cacert", "--client"], FILES),
    "sweep": ([*QUICK, "--vary", "server.rpm=60,70"], [*SIMULATED, "--vary"], FILES),
    "plan": ([*QUICK, *RULE], [*SIMULATED, "--tiers"], FILES),
    "tune": ([*QUICK, *RULE], SIMULATED, FILES),
    "explain": ([], ["operand"], [*FILES, "--save", "twin's jobs"]),
    "report": ([], ["operand", "--baseline"], FILES),
    "serve": (["--port", "0", "--until-eof"], ["operand", "scenario's trace"], ["--journal", ">>"]),
    "check": (
        [],
        ["program", "--baseline", "--check", "--result-file", "--before", "--service"],
        FILES,
    ),
    "show": (["schema"], ["--plugin"], [">>"]),
    "list": ([], ["--plugin"], [">>"]),
}


def words(role, path, folder):
    """The arguments that give the file at `path` this role."""
    if role == "scenario's trace":
        (folder / "named.json").write_text(json.dumps({"workload": {"trace": path}}))
        return ["named.json"]
    return {
        "operand": [path],
        "program": ["--", "sh", "-c", f"cat <{path}"],
        "--client": [role, f"cat '{path}'"],
        "--before": [role, f"cat {path}"],
        "--service": [role, f"app --config={path}"],
        "--set": [role, f"workload.trace={path}"],
        "--vary": [role, f"workload.trace=other.csv,{path}"],
        "--out": [role, os.path.dirname(path) or "."],
        "twin's jobs": ["--save", path.removesuffix(".jobs.csv") + ".json"],
        ">>": [],
    }.get(role, [role, path])


def spell(random, folder, name, role, may_be_absent):
    """One of the many ways to say d/NAME."""
    ways = [f"d/{name}", f"./d//{name}", f"{folder}/d/{name}", f"d/../d/./{name}", f"ld/{name}"]
    ways += [f"deep/../{name}"]  # after a link, `..` is not where it seems
    if may_be_absent:
        ways += [f"new/../d/{name}"]
    if role not in ("--out", "twin's jobs"):  # those need the name as it is
        link = folder / f"link-{random.getrandbits(32)}"
        if (folder / "d" / name).exists() and random.random() < 0.5:
            link.hardlink_to(folder / "d" / name)
        else:
            link.symlink_to(f"ld/{name}")
        ways += [link.name] * 3
    return random.choice(ways)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(folder, args, stdout=os.devnull):
    with open(folder / stdout, "a") as sink:
        before = snapshot(folder)
        done = subprocess.run(
            command(*args),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=subprocess.PIPE,
            text=True,
            timeout=60,
        )
    assert done.returncode == 2, (args, done.stderr)
    assert "lead to one file" in done.stderr, args
    assert snapshot(folder) == before, args
    return done.stderr


@pytest.mark.parametrize("seed", range(8))
def test_two_roles_for_one_file_are_refused_however_it_is_spelled(tmp_path, seed):
    random = Random(seed)
    for case in range(50):
        name, (needs, inputs, outputs) = random.choice(list(COMMANDS.items()))
        writer = random.choice(outputs)
        other = random.choice([role for role in inputs + outputs if role != writer])
        roles = {writer, other}
        if "twin's jobs" in roles and roles & {"--save", "--out"}:
            continue  # one flag cannot have two values, nor one file two names
        file = "t.jobs.csv" if "twin's jobs" in roles else "file"
        if "--out" in roles:
            redrawn = name == "report" and other == "operand"
            file = random.choice(["index.html", "results.csv"] + ["result.json"] * (not redrawn))
        folder = tmp_path / str(case)
        (folder / "d/sub").mkdir(parents=True)
        (folder / "ld").symlink_to("d")
        (folder / "deep").symlink_to("d/sub")
        if other in inputs or ">>" in roles or random.random() < 0.5:
            (folder / "d" / file).write_text(TRACE)
        paths = {
            role: spell(random, folder, file, role, role in outputs and role != ">>")
            for role in (writer, other)
        }
        args = [word for role, path in paths.items() for word in words(role, path, folder)]
        said = assert_refused(folder, [name, *needs, *args], paths.get(">>", os.devnull))
        assert all(role in said for role in roles if role.startswith("--")), said


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_that_takes_a_path_is_tried(name):
    _, inputs, outputs = COMMANDS[name]
    flags = re.findall(r"(--[a-z-]+) (?:FILE|DIR|COMMAND)\S*  ", run(name, "--help").stdout)
    assert set(flags) <= {*inputs, *outputs}


def test_every_file_of_a_folder_is_an_output(tmp_path):
    line = ["run", *QUICK, "--jobs", 5]
    run(*line, "--out", "old", cwd=tmp_path)
    for name in {path.name for path in (tmp_path / "old").iterdir()}:
        assert_refused(tmp_path, [*line, "--out", "old", "--trace", f"old/{name}"])
        assert_refused(tmp_path, [*line, "--out", "new", "--junit", f"new/{name}"])
    assert_refused(tmp_path, [*line, "--out", "new", "--junit", "new"])
    sweep = ["sweep", *QUICK, "--vary", "server.rpm=60,70", "--out", "new", "--shard", "1/2"]
    for name in ("shard-1-of-2.json", "unfinished-7-1-of-2.jsonl"):
        assert_refused(tmp_path, [*sweep, "--markdown", f"new/{name}"])


def test_a_gate_cannot_replace_its_own_baseline(tmp_path):
    shutil.copytree(RELEASED / "folder", tmp_path / "o")
    flags = ["--baseline", "o/result.json", "--out", "o"]
    assert_refused(tmp_path, ["check", *flags, "--", "true"])
    assert_refused(tmp_path, ["report", "o/result.json", *flags])


def test_what_is_safe_still_works(tmp_path):
    (tmp_path / "calls.csv").write_text(TRACE)
    line = ["run", *QUICK, "--trace", "calls.csv"]
    run(*line, "--out", ".", "--junit", "junit.xml", "--markdown", "report.md", cwd=tmp_path)
    saved = (tmp_path / "result.json").read_bytes()
    run("report", "result.json", "--out", ".", cwd=tmp_path)
    assert (tmp_path / "result.json").read_bytes() == saved
    run("report", "result.json", "--baseline", "result.json", cwd=tmp_path)
    run("explain", "calls.csv", "--save", "twin.json", "--out", ".", cwd=tmp_path)
    run(*line, "--junit", os.devnull, "--markdown", os.devnull, cwd=tmp_path)
    with open(tmp_path / "all.txt", "w") as sink:
        streams = ["--junit", "/dev/stdout", "--markdown", "/dev/stdout"]
        subprocess.run(command(*line, *streams), cwd=tmp_path, stdout=sink, check=True)
    assert re.search(r"(?s)naive.*<\?xml.*\n## ", (tmp_path / "all.txt").read_text())
    assert (tmp_path / "calls.csv").read_text() == TRACE

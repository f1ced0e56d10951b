"""Output never costs the user a file, and a folder holds one report."""

import json
import re
import shutil
import subprocess

import pytest
from support import ROOT, command, refusal, run

RUN = ["run", "--engine", "memory", "--jobs", 20, "--runs", 2, "-s", "naive", "--no-advice"]
RELEASED = ROOT / "tests/data/released/format-1"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_refused(folder, name, *args):
    before = contents(folder)
    assert re.search(f"{name} .* would be overwritten", refusal(*args))
    assert contents(folder) == before


@pytest.mark.parametrize(
    "names",
    [["latency.svg"], ["timeline-1.png"], ["result.json"], ["index.html", "result.json"]],
)
def test_a_users_file_is_refused_before_the_run(tmp_path, names):
    for name in names:
        (tmp_path / name).write_text('{"format": 1}')
    assert_refused(tmp_path, names[0], *RUN, "--out", tmp_path)


def test_a_users_page_beside_a_real_result_is_refused(tmp_path):
    shutil.copy(RELEASED / "run.json", tmp_path / "result.json")
    (tmp_path / "index.html").write_text("<h1>Our retrylab results</h1>")
    assert_refused(tmp_path, "index.html", *RUN, "--out", tmp_path)


def test_an_edited_file_is_neither_replaced_nor_removed(tmp_path):
    run(*RUN, "-s", "no-retry", "--out", tmp_path)
    script = tmp_path / "timeline-2.gp"
    script.write_text(script.read_text() + "# mine\n")
    before = contents(tmp_path)
    done = run(*RUN, "-s", "full-jitter", "--out", tmp_path, status=2)
    assert "timeline-2.gp was changed" in done.stderr
    assert contents(tmp_path) == before
    run(*RUN, "--out", tmp_path)
    assert [path.name for path in tmp_path.glob("timeline-2.*")] == ["timeline-2.gp"]
    assert script.read_text().endswith("# mine\n")


def test_a_released_folder_is_reused_and_an_edit_in_it_survives(tmp_path):
    folder = shutil.copytree(RELEASED / "folder", tmp_path / "out")
    (folder / "report.md").write_text("my remarks")
    earlier = contents(folder)
    (folder / "notes.txt").write_text("mine")
    home = {"HOME": str(tmp_path / "home"), "XDG_STATE_HOME": ""}
    done = run(*RUN, "--out", folder, env=home)
    (aside,) = tmp_path.glob("home/.local/state/retrylab/earlier-*")
    assert aside.stat().st_mode & 0o077 == 0
    published = {path.read_bytes() for path in folder.rglob("*")}
    assert not published & set(earlier.values())
    assert str(aside) in done.stderr
    assert contents(aside) == earlier
    assert (folder / "notes.txt").read_text() == "mine"
    assert not list(folder.glob("check-requests.*"))
    assert "earlier" not in run(*RUN, "--out", folder).stderr


def test_a_released_folder_stays_as_it_is_if_there_is_nowhere_to_keep_it(tmp_path):
    folder = shutil.copytree(RELEASED / "folder", tmp_path / "out")
    earlier = contents(folder)
    assert "XDG_STATE_HOME" in refusal(*RUN, "--out", folder, env={"XDG_STATE_HOME": "/dev/null"})
    assert contents(folder) == earlier


@pytest.mark.full
def test_runs_at_once_leave_one_whole_report(tmp_path):
    folder = tmp_path / "out"
    extras = [[], ["-s", "no-retry"], ["--jobs", 30], ["-s", "no-retry", "-s", "full-jitter"]]
    processes = [subprocess.Popen(command(*RUN, *extra, "--out", folder)) for extra in extras]
    assert [process.wait(120) for process in processes] == [0] * len(extras)
    run("report", folder / "result.json", "--out", tmp_path / "alone")
    assert contents(folder) == contents(tmp_path / "alone")


@pytest.mark.full
def test_markdown_may_name_the_folders_own(tmp_path):
    for jobs in (20, 30):
        run(*RUN, "--jobs", jobs, "--out", tmp_path, "--markdown", tmp_path / "report.md")
    assert "](comparison." in (tmp_path / "report.md").read_text()


def test_a_shard_replaces_only_a_shard(tmp_path):
    sweep = ["sweep", "--jobs", 5, "--vary", "server.rpm=60,70", "--out", tmp_path, "--shard"]
    (tmp_path / "shard-1-of-2.json").write_text("{}")
    assert_refused(tmp_path, "shard-1-of-2.json", *sweep, "1/2")
    for seed in (1, 2):
        run(*sweep, "2/2", "--seed", seed)
    assert json.loads((tmp_path / "shard-2-of-2.json").read_text())["seed"] == "2"


@pytest.mark.full
def test_whiskers_have_no_disc_behind_them(tmp_path):
    """gnuplot 6 blanks a disc, point type 6 in its SVG, at the middle of an error bar."""
    run(*RUN, "--out", tmp_path)
    assert not re.search("<use[^>]*#gpPt6", (tmp_path / "comparison.svg").read_text())

"""Output that cannot be finished gives a clear error, and leaves each earlier file whole."""

import ctypes
import json
import os
import re
import resource
import signal
import subprocess
from contextlib import suppress
from http.client import HTTPException

import pytest
from support import Server, command, request, run

RUN = ["run", "--engine", "memory", "--jobs", 20, "--runs", 1, "-s", "naive", "--no-advice"]
PR_CAPBSET_DROP = 24
CAP_DAC_OVERRIDE = 1


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def disk_with_room_for(size_bytes):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, size_bytes))


def obey_permissions():
    """Root may write anywhere until it gives that right up. Others never had it."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


def error_writing_to(stdout, *args):
    done = subprocess.run(
        command(*args), stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=60
    )
    assert done.returncode == 2, done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize("flag", ["--out", "--junit", "--markdown"])
def test_a_full_disk_leaves_the_earlier_files(tmp_path, flag):
    target = tmp_path if flag == "--out" else tmp_path / "report"
    run(*RUN, flag, target)
    earlier = contents(tmp_path)
    done = run(*RUN, "--jobs", 30, flag, target, status=2, preexec_fn=disk_with_room_for(50))
    assert f"cannot write {tmp_path}" in done.stderr
    assert "File too large" in done.stderr
    assert contents(tmp_path) == earlier


def test_a_full_device_is_named():
    assert "/dev/full: No space left" in run(*RUN, "--junit", "/dev/full", status=2).stderr


@pytest.mark.parametrize("args", [RUN, [*RUN, "--json"], ["list"], ["show", "batch"], ["--help"]])
def test_standard_output_full_or_closed(args):
    with open("/dev/full", "w") as full:
        assert re.search(
            "standard output: (No space|.*disk is full)", error_writing_to(full, *args)
        )
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert re.search("standard output: .*pipe", error_writing_to(closed, *args))


def test_a_closed_pipe_still_leaves_the_files_and_names_its_own_cause(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        line = error_writing_to(closed, *RUN, "--junit", tmp_path / "new.xml")
    assert re.search("standard output: .*pipe", line)
    assert (tmp_path / "new.xml").read_text().endswith("</testsuites>\n")


@pytest.mark.parametrize(("flag", "name"), [("--out", "."), ("--out", "new"), ("--junit", "new")])
def test_an_unwritable_folder_is_refused_before_the_run(tmp_path, flag, name):
    tmp_path.chmod(0o555)
    if subprocess.run(["test", "-w", tmp_path], preexec_fn=obey_permissions).returncode == 0:
        pytest.skip("this user cannot be kept from writing")
    done = run(*RUN, flag, tmp_path / name, status=2, preexec_fn=obey_permissions)
    assert done.stdout == ""
    assert f"cannot write to folder {tmp_path}" in done.stderr
    assert "Permission denied" in done.stderr


def test_a_full_disk_stops_serve_and_leaves_whole_lines(tmp_path):
    path = tmp_path / "journal.jsonl"
    with subprocess.Popen(
        command("serve", "--port", 0, "--set", "server.latency=0", "--journal", path),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=disk_with_room_for(1500),
    ) as process:
        try:
            server = Server("", int(process.stdout.readline().rpartition(":")[2]), process)
            with suppress(OSError, HTTPException):
                for _ in range(10):
                    request(server)
            _, errors = process.communicate(timeout=10)
        finally:
            process.kill()
    assert process.returncode == 2
    assert f"cannot write the journal {path}: File too large" in errors
    numbers = [json.loads(line)["request"] for line in path.read_text().splitlines()]
    assert numbers[:2] == [1, 2]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("victim", ["result.json", "comparison.csv"])
@pytest.mark.full
def test_a_kill_during_output_leaves_each_file_old_or_new(tmp_path, victim, how):
    """The kill comes as soon as `victim` is replaced, while other files are being written."""
    folder, reference = tmp_path / "out", tmp_path / "reference"
    later = [*RUN, "--jobs", 30]
    run(*RUN, "--out", folder)
    run(*later, "--out", reference)
    old, new = contents(folder), contents(reference)
    old_inode = (folder / victim).stat().st_ino
    with subprocess.Popen(command(*later, "--out", folder), stdout=subprocess.DEVNULL) as process:
        while (folder / victim).stat().st_ino == old_inode and process.poll() is None:
            pass
        process.send_signal(how)
    found = contents(folder)
    assert found[victim] == new[victim]
    assert all(found[name] in (old[name], new[name]) for name in old if name != ".retrylab-files")
    assert how == signal.SIGKILL or found == new
    run(*RUN, "--out", folder)


@pytest.mark.parametrize("flag", ["--junit", "--markdown"])
def test_a_folder_in_place_of_a_report_is_refused_before_the_run(tmp_path, flag):
    done = run("run", flag, tmp_path, status=2)
    assert (done.stdout, "is a folder" in done.stderr) == ("", True)


def test_a_signal_ends_serve_while_its_journal_waits_for_a_reader(tmp_path):
    os.mkfifo(tmp_path / "journal")
    with subprocess.Popen(
        command("serve", "--port", 0, "--journal", tmp_path / "journal")
    ) as serve:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                serve.wait(0.5)
            serve.terminate()
            assert serve.wait(10) != 0
        finally:
            serve.kill()

"""How `check` starts and ends a program, and what its flags and reports do."""

import json
import os
import pty
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import RETRYLAB, ROOT, command, refusal, run, scenario_file, wait_for

QUICK = [sys.executable, "-S", str(ROOT / "tests/clients/quick.py")]
slow = pytest.mark.skipif("sanitize" in RETRYLAB, reason="it mostly waits")


def check(*flags, program=QUICK, faults="", **options):
    return run("check", *flags, "--", *program, *faults.split(), **options)


def entries(*flags, **options):
    done = check("--json", *flags, **options)
    return {entry["id"]: entry for entry in json.loads(done.stdout)["checks"]}


def shell(script):
    """The script can run the quick client as "$@"."""
    return ["sh", "-c", script, "sh", *QUICK]


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (["./no-such-program"], ["cannot start ./no-such-program"]),
        (shell("echo no key >&2; exit 3"), ["no key", "status 3 without calling", "BASE_URL"]),
        (["true"], ["status 0 without calling"]),
        (shell('"$@"; echo not JSON >&2; exit 4'), ["not JSON", "status 4", "--reply-text"]),
        ([], ["name the program"]),
    ],
)
def test_a_program_that_cannot_be_judged_exits_2(program, words):
    done = check(program=program, status=2)
    assert done.stdout == ""
    assert [word for word in words if word not in done.stderr] == []


def test_only_takes_patterns_and_keeps_connects():
    assert list(entries("--only", "bad-*,quota")) == ["connects", "quota", "bad-request", "bad-key"]


@pytest.mark.parametrize("flag", ["--only", "--allow"])
def test_a_pattern_that_matches_nothing_is_refused(flag):
    assert "quota" in refusal("check", flag, "qouta", "--", "true")


def test_allow_excuses_only_what_it_matches():
    faults = "retries-quota retries-401"
    found = entries("--only", "quota,bad-key", "--allow", "bad-*", faults=faults, status=1)
    assert [(entry["verdict"], entry["excused"]) for entry in found.values()] == [
        ("pass", None),
        ("fail", None),
        ("fail", "allowed"),
    ]
    done = check("--only", "quota", "--allow", "q*", faults=faults)
    assert "fail (allowed)" in done.stdout


def test_strict_fails_on_a_warning_but_not_on_a_check_that_does_not_apply():
    faults = "quits-on-reset ignores-stream"
    found = entries("--strict", "--only", "connection-reset", faults=faults, status=1)
    assert found["connection-reset"]["blocking"]
    found = entries("--strict", "--only", "stream-cut", faults=faults)
    assert found["stream-cut"]["verdict"] == "skip"


@pytest.mark.full
def test_missing_evidence_fails_under_strict_and_where_the_baseline_passed(tmp_path):
    only = ["--only", "stream-cut"]
    passed, unsure = tmp_path / "passed.json", tmp_path / "unsure.json"
    passed.write_text(check(*only, "--json").stdout)
    unsure.write_text(check(*only, "--json", faults="rejects-streams").stdout)
    for flags in [["--strict"], ["--baseline", passed]]:
        done = check(*only, *flags, faults="rejects-streams", status=1)
        assert "name it in --allow" in " ".join(done.stdout.split())
    check(*only, "--strict", "--baseline", unsure, faults="rejects-streams", status=0)


def test_baseline_fails_only_on_what_got_worse(tmp_path):
    baseline = tmp_path / "baseline.json"
    only = ["--only", "quota,bad-key"]
    baseline.write_text(check(*only, "--json", faults="retries-quota", status=1).stdout)
    found = entries(*only, "--baseline", baseline, faults="retries-quota")
    assert found["quota"]["excused"] == "baseline"
    found = entries(*only, "--baseline", baseline, faults="retries-quota retries-401", status=1)
    assert [name for name in found if found[name]["blocking"]] == ["bad-key"]
    baseline.write_text("{}")
    assert str(baseline) in refusal("check", "--baseline", baseline, "--", "true")


def test_every_report_shows_a_finding_whose_rerun_works(tmp_path):
    saved, junit, markdown = (tmp_path / name for name in ["r.json", "r.xml", "r.md"])
    flags = ["--only", "bad-*", "--json", "--junit", junit, "--markdown", markdown]
    saved.write_text(check(*flags, faults="retries-401", status=1).stdout)
    finding = json.loads(saved.read_text())["checks"][2]
    assert [attempt["status"] for attempt in finding["timeline"]] == [401, 401]

    cases = ElementTree.parse(junit).iter("testcase")
    failed = {case.get("name"): case.find("failure") is not None for case in cases}
    assert failed == {"connects": False, "bad-request": False, "bad-key": True}

    assert "| bad-key | fail | sent the call again" in markdown.read_text()
    for report in [markdown.read_text(), run("report", saved, status=None).stdout]:
        for key in ["expected", "observed", "fix", "rerun"]:
            assert finding[key] in report
        assert "0.00 s: " in report
        assert "2 pass, 0 warn, 1 fail, 0 inconclusive" in report

    again = run(*shlex.split(finding["rerun"])[1:], status=1)
    assert "1 pass, 0 warn, 1 fail" in again.stdout


def test_progress_shows_on_a_terminal():
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        words = command("check", "--only", "connects", "--", *shell('sleep 1; "$@"'))
        subprocess.run(words, stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=60)
        terminal.close()  # so that the read cannot wait for ever
        assert b"of 1 done" in screen.read(4096)


@pytest.mark.parametrize(
    ("faults", "workload", "rules", "verdict"),
    [
        ("", {}, ["succeeded>=1", "attempts<=2"], "pass"),
        ("", {}, ["success_rate>=1"], "pass"),
        ("quits-on-hint", {}, ["succeeded>=1"], "fail"),
        ("ignores-seconds", {}, ["attempts>=1"], "fail"),
        ("", {"jobs": 4}, ["succeeded>=4"], "pass"),  # those in flight are not early
        ("ignores-calls", {"jobs": 4}, ["succeeded>=4"], "inconclusive"),
        ("ignores-stream", {"stream": True}, ["succeeded>=1"], "inconclusive"),
    ],
)
def test_a_check_of_ones_own(tmp_path, faults, workload, rules, verdict):
    server = {"latency": 0, "script": [{"kind": "429", "retry_after": 1}]}
    path = scenario_file(
        tmp_path, name="mine", description="Mend.", server=server, workload=workload, expect=rules
    )
    status = int(verdict == "fail")
    mine = entries("--check", path, "--only", "mine", faults=faults, status=status)["mine"]
    assert (mine["verdict"], mine["fix"]) == (verdict, "Mend."), mine["observed"]
    assert f"--check {path}" in mine["rerun"]


@pytest.mark.parametrize(
    ("scenario", "words"),
    [({"name": "mine"}, "`expect`"), ({"name": "connects", "expect": ["attempts<=1"]}, "already")],
)
def test_a_bad_check_of_ones_own_is_refused(tmp_path, scenario, words):
    assert words in refusal("check", "--check", scenario_file(tmp_path, **scenario), "--", "true")


@pytest.mark.parametrize(
    ("fault", "verdict"), [("joins-streams", "fail"), ("replays-stream", "warn")]
)
def test_result_file_shows_attempts_joined(tmp_path, fault, verdict):
    flags = ["--only", "stream-replay", "--result-file", "answer"]
    found = entries(*flags, faults=f"{fault} result=answer", status=None, cwd=tmp_path)
    assert found["stream-replay"]["verdict"] == verdict


def test_reply_text_is_the_answer(tmp_path):
    check("--only", "connects", "--reply-text", "[1, 2]", faults="result=answer", cwd=tmp_path)
    assert (tmp_path / "answer").read_text() == "[1, 2]"


@pytest.fixture(scope="module")
def static_client(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "one_call"
    subprocess.run(["cc", "-static", "-o", path, ROOT / "tests/clients/one_call.c"], check=True)
    return path


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$0"; exit $?']])
@pytest.mark.full
def test_fast_time_cannot_reach_a_static_program(static_client, wrapper):
    program = [*wrapper, static_client]
    silent = entries("--only", "silent-server", "--timeout", "2s", program=program)["silent-server"]
    assert silent["verdict"] == "inconclusive"
    assert "linked statically" in silent["observed"]
    assert "linked statically" in refusal("check", "--speed", 60, "--", *program)


@pytest.mark.full
def test_keys_are_replaced_and_loopback_is_exempt_from_proxies(tmp_path):
    keys = ["OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"]
    given = {"no_proxy": "corp.example", "RETRYLAB_CALLS": "9", "OTHER": "kept"}
    given |= dict.fromkeys(keys, "made-up-secret")
    names = " ".join([*given, "NO_PROXY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"])
    script = f'for n in {names}; do echo "$n=$(printenv $n)"; done >seen; echo url={{url}} >>seen'
    check("--only", "connects", program=shell(f'{script}; "$@"'), env=given, cwd=tmp_path)
    seen = dict(line.split("=", 1) for line in (tmp_path / "seen").read_text().splitlines())
    assert seen["url"].startswith("http://127.0.0.1:")
    assert seen == {
        **dict.fromkeys(keys, "retrylab-dummy-key"),
        **dict.fromkeys(["no_proxy", "NO_PROXY"], "corp.example,127.0.0.1,localhost"),
        **dict.fromkeys(["url", "ANTHROPIC_BASE_URL"], seen["url"]),
        "OPENAI_BASE_URL": seen["url"] + "/v1",
        "RETRYLAB_CALLS": "",
        "OTHER": "kept",
    }


def test_a_flood_of_output_is_drained_and_only_its_end_is_kept():
    flood = "yes | head -c 20000000"
    found = entries("--only", "bad-key", program=shell(f'{flood}; "$@"'))
    assert found["bad-key"]["verdict"] == "pass"
    done = check(program=shell(f"{flood}; echo last words"), status=2)
    assert "last words" in done.stderr
    assert len(done.stderr) < 20_000


WITH_A_CHILD = "sleep 100 & echo $$ $! >ids.new; mv ids.new ids; wait"


def assert_group_ends(folder):
    process_ids = (folder / "ids").read_text().split()
    assert len(process_ids) == 2
    wait_for(lambda: not any(map(is_running, process_ids)))


@slow
def test_the_whole_group_is_ended_when_time_is_up(tmp_path):
    done = check("--timeout", "2s", program=shell(WITH_A_CHILD), status=2, cwd=tmp_path)
    assert "ran out of time" in done.stderr
    assert_group_ends(tmp_path)


def test_the_whole_group_is_ended_on_ctrl_c(tmp_path):
    with subprocess.Popen(command("check", "--", *shell(WITH_A_CHILD)), cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "ids").exists)
        finally:
            os.kill(process.pid, signal.SIGINT)
        assert process.wait(10) == 130
    assert_group_ends(tmp_path)


# One moves to a group of its own, and one to a session, where it loses its parent.
WITH_STRAYS = (
    "timeout 100 sh -c 'echo $$ >>ids.new; exec sleep 100' & "
    "(setsid sh -c 'echo $$ >>ids.new; exec sleep 100' &); "
    'until [ "$(cat ids.new | wc -l)" = 2 ]; do sleep 0.01; done; mv ids.new ids'
)


@pytest.mark.parametrize("how", ["check", "client"])
def test_processes_outside_the_group_are_ended(tmp_path, how):
    program = shell(f'{WITH_STRAYS}; "$@"')
    if how == "check":
        check("--only", "connects", program=program, cwd=tmp_path)
    else:
        run("run", "--jobs", 1, "--runs", 1, "--client", shlex.join(program), cwd=tmp_path)
    assert not any(map(is_running, (tmp_path / "ids").read_text().split()))


def test_they_are_ended_even_when_retrylab_is_killed(tmp_path):
    program = shell(f"{WITH_STRAYS}; wait")
    with subprocess.Popen(command("check", "--", *program), cwd=tmp_path) as process:
        try:
            wait_for((tmp_path / "ids").exists)
        finally:
            process.kill()
    assert_group_ends(tmp_path)


def test_a_program_that_keeps_state_cannot_be_judged(tmp_path):
    program = shell('[ -e done ] || { "$@"; touch done; }')
    done = check("--only", "bad-key", program=program, status=2, cwd=tmp_path)
    assert "keeps state between runs" in done.stderr
    assert "--before" in done.stderr


def test_a_checkpoint_is_noticed_when_another_call_survives_it(tmp_path):
    program = shell('[ -e done ] || { touch done; "$@" calls=a,b; }; "$@" calls=summary')
    done = check("--only", "bad-key", program=program, status=2, cwd=tmp_path)
    assert "made 3 requests at first, but now makes 1" in done.stderr


def test_a_fault_known_in_one_call_does_not_excuse_it_in_another(tmp_path):
    baseline = tmp_path / "baseline.json"
    only = ["--only", "bad-key"]
    one = shell('"$@" first=planner retries-401')
    both = shell('"$@" model=planner retries-401 && "$@" retries-401')
    baseline.write_text(check(*only, "--json", program=one, status=1).stdout)
    check(*only, "--baseline", baseline, program=one, status=0)
    found = entries(*only, "--baseline", baseline, program=both, status=1)
    assert found["bad-key"]["calls"] == ["chat planner", "chat gpt-4o-mini"]


def test_before_clears_the_state_for_every_case(tmp_path):
    program = shell('[ -e done ] || { touch done; "$@" retries-401; }')
    flags = ["--only", "bad-*,quota", "--before", "rm -f done"]
    found = entries(*flags, program=program, status=1, cwd=tmp_path)
    assert [entry["verdict"] for entry in found.values()] == ["pass", "pass", "pass", "fail"]
    assert "--before 'rm -f done'" in found["bad-key"]["rerun"]


@pytest.mark.parametrize(
    ("before", "words"), [("echo locked; exit 3", "status 3: locked"), ("sleep 30", "in time")]
)
def test_a_before_that_fails_stops_the_suite(before, words):
    assert words in check("--before", before, "--timeout", "1s", status=2).stderr


@pytest.mark.full
def test_a_rule_that_is_unmet_when_time_runs_out_fails(tmp_path):
    server = {"latency": 0, "script": [{"kind": "429", "retry_after": 30}]}
    path = scenario_file(tmp_path, name="mine", server=server, expect=["succeeded>=1"])
    mine = entries("--check", path, "--only", "mine", "--timeout", "3s", "--speed", 1, status=1)[
        "mine"
    ]
    assert mine["observed"] == "succeeded>=1: it was 0 when the program was stopped"
    assert (
        entries("--check", path, "--only", "mine", "--timeout", "3s")["mine"]["verdict"] == "pass"
    )


def test_a_check_of_ones_own_replaces_a_built_in_one_of_its_name(tmp_path):
    path = scenario_file(tmp_path, name="quota", server={"latency": 0}, expect=["attempts>=2"])
    found = entries("--check", path, "--only", "quota", status=1)
    assert found["quota"]["expected"] == "attempts>=2"


@pytest.mark.full
def test_a_program_that_breaks_under_a_fast_clock_is_checked_in_real_time():
    program = shell('[ -z "$FAKETIME" ] && "$@"')
    result = json.loads(check("--json", "--only", "overload-503", program=program).stdout)
    assert (result["speed"], result["checks"][1]["verdict"]) == (1, "pass")


def test_port_fixes_the_address(tmp_path):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        taken.listen()
        assert str(port) in refusal("check", "--port", port, "--", *QUICK)
    program = shell(f'RETRYLAB_URL=http://127.0.0.1:{port} "$@" retries-401')
    found = entries("--port", port, "--only", "bad-*", program=program, status=1)
    assert [entry["verdict"] for entry in found.values()] == ["pass", "pass", "fail"]


def service(faults="", answer="{call}; echo $?"):
    """Flags for a service that makes a call whenever the trigger writes to a pipe."""
    call = shlex.join([*QUICK, *faults.split()])
    loop = f"while read -r _ <asks; do {answer.format(call=call)} >answers; done"
    return ["--service", f"echo >>starts; [ -p asks ] || mkfifo answers asks; {loop}"]


TRIGGER = shell('[ -p asks ] && echo >asks && exit "$(cat answers)"')


@pytest.mark.parametrize(("faults", "verdict"), [("", "pass"), ("retries-401", "fail")])
def test_a_service_is_started_once_and_triggered_for_each_case(tmp_path, faults, verdict):
    flags = [*service(faults), "--only", "bad-*,same-body"]
    found = entries(*flags, program=TRIGGER, status=int(verdict == "fail"), cwd=tmp_path)
    assert [entry["verdict"] for entry in found.values()] == ["pass", "pass", "pass", verdict]
    assert (tmp_path / "starts").read_text() == "\n"


@slow
@pytest.mark.full
def test_a_call_that_outlives_its_trigger_is_still_judged(tmp_path):
    impatient = "rm -f ok; ({call} && touch ok) & "
    impatient += "timeout 1.7 sh -c 'until [ -e ok ]; do sleep 0.01; done'; echo $?"
    flags = [*service("endless-429", impatient), "--only", "bounded-429", "--max-attempts", 4]
    found = entries(*flags, program=TRIGGER, status=1, cwd=tmp_path)
    assert "at least 5 requests" in found["bounded-429"]["observed"]


@slow
@pytest.mark.full
def test_a_service_gets_a_fast_clock_where_it_must(tmp_path):
    found = entries(*service(), "--only", "silent-server", program=TRIGGER, cwd=tmp_path)
    assert found["silent-server"]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("command", "trigger", "words"),
    [
        ("echo no database; exit 3", "false", "status 3: no database"),
        ("sleep 30", "echo refused; exit 7", "the trigger exited with status 7: refused"),
        ("sleep 30", "true", "must wait for the service's answer"),
    ],
)
def test_a_service_that_does_not_work_exits_2(command, trigger, words):
    assert words in refusal("check", "--service", command, "--timeout", "1s", "--", *shell(trigger))


def test_a_program_may_decline_a_kind_of_case():
    found = entries("--only", "stream-cut", program=shell('[ "$RETRYLAB_STREAM" ] || "$@"'))
    assert [entry["verdict"] for entry in found.values()] == ["pass", "skip"]


@pytest.mark.full
def test_speed_reaches_a_caller_in_another_group():
    found = entries("--only", "connects", "--speed", 5, program=["timeout", "100", *QUICK])
    assert found["connects"]["verdict"] == "pass"

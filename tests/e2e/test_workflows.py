"""The scripts of the GitHub Action and of the release workflow, run as a runner would."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import RETRYLAB, ROOT

pytestmark = pytest.mark.plain

QUICK = shlex.join([sys.executable, "-S", str(ROOT / "tests/clients/quick.py")])


def scripts_of(path):
    return re.findall(r"^[ -]*run: (.*)", (ROOT / path).read_text(), re.MULTILINE)


INSTALL, CHECK = scripts_of("action.yml")


def step(script, folder, source=ROOT, programs=Path(RETRYLAB).parent, **variables):
    runner = {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "HOME": folder,
        "RUNNER_TEMP": folder,
        "GITHUB_ACTION_PATH": source,
        "GITHUB_PATH": folder / "path",
        "GITHUB_STEP_SUMMARY": folder / "summary",
    }
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=runner | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )


def check(folder, command, options="--only bad-key", **where):
    return step(CHECK, folder, INPUT_COMMAND=command, INPUT_OPTIONS=options, **where)


@pytest.mark.parametrize(("fault", "status"), [("", 0), ("retries-401", 1)])
def test_the_action_adds_the_verdicts_to_the_summary_and_exits_as_check(tmp_path, fault, status):
    (tmp_path / "summary").write_text("Earlier\n")
    done = check(tmp_path, f"{QUICK} {fault}")
    assert done.returncode == status, done.stderr
    assert re.match(r"Earlier\n.*bad-key", (tmp_path / "summary").read_text(), re.DOTALL)


@pytest.mark.parametrize("joint", [" ", "="])
def test_a_report_of_the_users_own_is_the_summary_too(tmp_path, joint):
    assert check(tmp_path, QUICK, f"--only bad-key\n--markdown{joint}'a b.md'").returncode == 0
    assert (tmp_path / "summary").read_text() == (tmp_path / "a b.md").read_text()


def test_inputs_stay_text(tmp_path):
    (tmp_path / "record.sh").write_text("printf '%s\\n' \"$@\" >words\n")
    done = check(tmp_path, "sh record.sh 'a b' '' $HOME * ; \"$(date)\" ''", options="")
    assert (tmp_path / "words").read_text() == "a b\n\n$HOME\n*\n;\n$(date)\n\n"
    assert done.returncode == 2  # it made no call
    assert "no verdicts" in (tmp_path / "summary").read_text()
    assert "${{" not in INSTALL + CHECK


def test_an_open_quote_is_refused(tmp_path):
    done = check(tmp_path, "python 'job.py")
    assert done.returncode == 2
    assert 'the input "command" has a quote that is not closed' in done.stderr


@pytest.mark.full
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_the_ci_job_can_clone_a_checkout_that_another_user_owns(tmp_path):
    source = tmp_path / "source"
    commit = "git -C source -c user.name=a -c user.email=a@b commit --allow-empty -m first"
    assert step(f"git init source; {commit}; chown -R 1001 source", tmp_path).returncode == 0
    for script in scripts_of(".github/workflows/ci.yml"):
        if script.startswith("git config"):
            assert step(script, tmp_path, GITHUB_WORKSPACE=source).returncode == 0
    done = step(f"git -C source ls-files; git clone --depth=1 {source.as_uri()} clone", tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.full
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="it builds the last git commit")
def test_a_new_checkout_installs_the_action_and_builds_a_release(tmp_path):
    source = tmp_path / "source"
    subprocess.run(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), source], check=True)
    done = step(INSTALL, tmp_path, source, CFLAGS="-O0")
    assert done.returncode == 0, done.stderr
    programs = (tmp_path / "path").read_text().strip()
    assert check(tmp_path, QUICK, source=source, programs=programs).returncode == 0

    for script in scripts_of(".github/workflows/release.yml"):
        done = step(f"cd source; {script}", tmp_path, CFLAGS="-O0", GITHUB_WORKSPACE=source)
        assert done.returncode == 0, done.stderr
    done = step("cd source/build/release; sha256sum --check SHA256SUMS", tmp_path)
    assert sorted(re.findall(r"\.(\w+): OK", done.stdout)) == ["deb", "gz", "tgz", "whl"]

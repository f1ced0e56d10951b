"""The wheel and the npm package, built, installed from their files and used in an empty folder."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import RETRYLAB, ROOT

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif("sanitize" in RETRYLAB, reason="the packages carry the plain build"),
]

COMMANDS = [".venv/bin/retrylab", "node_modules/.bin/retrylab"]
GLIBC = re.compile(r"lib(c|m|dl|pthread|resolv|rt)\.so")


def call(*args, cwd, status=0, **env):
    env = {name: os.environ[name] for name in ("PATH", "HOME")} | env
    done = subprocess.run(
        list(map(str, args)), cwd=cwd, env=env, capture_output=True, text=True, timeout=90
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    build, project = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("a project")
    shutil.copy(RETRYLAB, build)
    as_it_is = f"--old-file={build}/retrylab"
    (build / "retrylab.1").touch()
    settings = [f"BUILD={build}", f"MAKE=make {as_it_is}", f"PYTHON={sys.executable}"]
    call("make", as_it_is, *settings, "wheel", "npm", cwd=ROOT)

    call(sys.executable, "-m", "venv", "--system-site-packages", ".venv", cwd=project)
    call(".venv/bin/pip", "install", "--no-index", *build.glob("retrylab-*.whl"), cwd=project)
    (project / "package.json").write_text("{}")
    call("npm", "install", "--offline", *build.glob("retrylab-*.tgz"), cwd=project)
    shutil.rmtree(build)
    for name in ("test_fixture.py", "fixture.test.mjs"):
        shutil.copy(ROOT / "tests/installed" / name, project)
    return project


def test_the_fixtures_work(project):
    assert "7 passed" in call(".venv/bin/python", "-m", "pytest", cwd=project)
    assert "pass 7" in call("node", "--test", "fixture.test.mjs", cwd=project)
    assert not list(project.glob(".venv/lib/*/*/retrylab/**/*.test.*"))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_runs_and_passes_on_its_status(project, command):
    assert "Verdict" in call(command, "run", cwd=project)
    call(command, "run", "--no-such-flag", cwd=project, status=2)


@pytest.mark.parametrize("pattern", [".venv/lib/*/*/retrylab/_bundle", "node_modules/*/bundle"])
def test_every_library_but_glibc_is_carried_with_its_licence(project, pattern):
    [bundle] = project.glob(pattern)
    licences = bundle / "share/doc/retrylab/licences"
    listed = dict(re.findall(r"^(\S+): (\S+);", (licences / "SOURCES.txt").read_text(), re.M))
    loaded = re.findall(r"(\S+) => (.*) \(", call("ldd", bundle / "bin/retrylab", cwd=project))
    assert "libcurl.so.4" in dict(loaded)
    for name, path in loaded:
        if not GLIBC.match(name):
            assert Path(path).resolve().parent == bundle / "lib"
            assert (licences / listed[name]).stat().st_size


@pytest.mark.parametrize("command", COMMANDS)
def test_a_program_under_check_gets_the_fixtures_variables_and_no_library(project, command):
    spy = "env >env.txt; cat /proc/self/maps >maps.txt"
    flags = ["--speed", "1", "--only", "connects"]
    call(command, "check", *flags, "--", "sh", "-c", spy, cwd=project, status=2)
    env = dict(line.split("=", 1) for line in (project / "env.txt").read_text().splitlines())
    assert not [name for name in env if name.startswith("LD_")]
    assert "bundle" not in (project / "maps.txt").read_text()

    url = env["RETRYLAB_URL"]
    expected = {
        name: value.replace(url, "{url}")
        for name, value in env.items()
        if url in value or value == env["OPENAI_API_KEY"]
    }
    for folder in ("python/retrylab", "node"):
        table = json.loads((ROOT / "packages" / folder / "variables.json").read_text())
        assert table["set"] == {name: expected[name] for name in table["set"]}


@pytest.mark.parametrize("command", COMMANDS)
def test_without_gnuplot_and_faketime_it_says_what_to_install(project, command):
    assert "gnuplot-nox" in call(command, "run", "--out", "out", cwd=project, PATH="/nowhere")
    assert (project / "out/index.html").exists()
    sped = ["run", "--client", "/bin/true", "--speed", "10"]
    assert "faketime package" in call(command, *sped, cwd=project, status=2, PATH="/nowhere")


@pytest.mark.parametrize("command", COMMANDS)
def test_check_points_to_the_installed_example(project, command):
    curl = [
        shutil.which("curl"),
        "--fail",
        "{url}/v1/embeddings",
        "-d",
        '{"model":"m","input":"a"}',
    ]
    checked = ["check", "--only", "overload-503,bounded", "--", *curl]
    output = call(command, *checked, cwd=project, status=1, PATH="/nowhere")
    assert "apt-get install faketime" in output
    [example] = re.findall(r"example +(.*), lines", output)
    assert Path(example).is_file() and Path(example).is_relative_to(project)

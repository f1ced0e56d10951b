"""Each way to install gives a retrylab that works once its source is gone.

test_workflows.py installs from a clone.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import RETRYLAB, ROOT

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif("sanitize" in RETRYLAB, reason="these tests make their own builds"),
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="they install the last git commit"),
]


def call(*args, cwd=None, **env):
    """Runs a program, clear of the settings of the make that runs the tests."""
    clean = {name: os.environ[name] for name in ("PATH", "HOME", "CC") if name in os.environ}
    done = subprocess.run(
        list(map(str, args)), cwd=cwd, env=clean | env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def make(source, *args, **env):
    call("make", "CFLAGS=-O0", *args, cwd=source, **env)


def files_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with a prefix for each way to install, the .deb, and no source."""
    top = tmp_path_factory.mktemp("installed")
    sources = top / "sources"
    call("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), sources / "clone")
    make(sources / "clone", "dist")

    call("tar", "-xf", *sources.glob("clone/build/retrylab-*.tar.gz"), "-C", sources)
    [unpacked] = sources.glob("retrylab-*")
    assert not (unpacked / ".git").exists()
    make(unpacked, "install", f"PREFIX={top}/tarball")
    make(unpacked, "deb")
    shutil.move(*unpacked.glob("build/retrylab_*.deb"), top / "retrylab.deb")
    call("dpkg-deb", "--extract", top / "retrylab.deb", top / "deb")

    staged = (f"DESTDIR={top}/staged root", "PREFIX=/opt/lab")
    make(unpacked, "install", *staged)
    shutil.copytree(top / "staged root", top / "before-uninstall")
    make(unpacked, "uninstall", *staged)
    shutil.rmtree(sources)
    return top


@pytest.mark.parametrize("prefix", ["deb/usr", "tarball"])
def test_it_runs_in_an_empty_folder(installed, tmp_path, prefix):
    call(installed / prefix / "bin/retrylab", "run", "--out", "out", cwd=tmp_path)
    assert json.loads((tmp_path / "out/result.json").read_text())["strategies"]
    assert list(tmp_path.glob("out/**/*.svg"))


def test_destdir_stages_everything_under_the_prefix(installed):
    prefix = installed / "before-uninstall/opt/lab"
    assert files_in(installed / "before-uninstall") == files_in(prefix)
    assert "prefix=/opt/lab\n" in (prefix / "share/pkgconfig/retrylab.pc").read_text()
    for name in (
        "man/man1/retrylab.1",
        "bash-completion/completions/retrylab",
        "zsh/site-functions/_retrylab",
        "retrylab/scenario.schema.json",
        "doc/retrylab/docs/scenarios.md",
        "doc/retrylab/examples/serve/test_client.py",
    ):
        assert (prefix / "share" / name).is_file()


def test_uninstall_leaves_nothing_of_ours(installed):
    root = installed / "staged root"
    assert (root / "opt/lab/bin").is_dir()
    assert files_in(root) == []
    assert list(root.rglob("*retrylab*")) == []


def test_the_package_names_what_it_needs(installed):
    depends = call("dpkg-deb", "--field", installed / "retrylab.deb", "Depends").stdout
    for name in ("libc6", "libmicrohttpd", "libcurl", "libcjson", "libcsv", "gnuplot"):
        assert name in depends
    assert "faketime" in depends


def test_the_example_plugin_builds_with_pkg_config(installed, tmp_path):
    prefix = installed / "tarball"
    flags = call("pkg-config", "--cflags", "retrylab", PKG_CONFIG_PATH=f"{prefix}/share/pkgconfig")
    source = prefix / "share/doc/retrylab/examples/plugin.c"
    call("cc", "-shared", "-fPIC", *flags.stdout.split(), "-o", tmp_path / "polite.so", source)
    listed = call(prefix / "bin/retrylab", "list", "--plugin", tmp_path / "polite.so")
    assert "polite" in listed.stdout


def test_the_man_page_renders_every_flag_without_warnings(installed):
    prefix = installed / "tarball"
    page = call("groff", "-man", "-ww", "-Tascii", "-P-cbu", prefix / "share/man/man1/retrylab.1")
    assert page.stderr == ""
    words = " ".join(page.stdout.split())
    for command in re.findall(r"^  (\w+)", call(prefix / "bin/retrylab", "-h").stdout, re.M):
        for line in call(prefix / "bin/retrylab", command, "--help").stdout.splitlines():
            if re.match(r"  (-.,|   ) --", line):
                assert " ".join(line.replace("`", "").split()) in words


SHELLS = {
    "bash": ("bash --norc -i", "source {folder}/completion.bash"),
    "zsh": ("zsh -f -i", "fpath=({folder} $fpath); autoload compinit; compinit -u -D"),
}

# Types each line and a tab into an interactive shell, in which `echo` then shows the outcome.
TYPIST = r"""
zmodload zsh/zpty
zpty shell $1
zpty -w shell "$2; echo rea''dy"
zpty -r shell seen '*ready*'
for line in $argv[3,-1]; do
    zpty -w shell "$line"$'\t\C-a'"echo BE''GIN "$'\C-e'" E''ND"
    zpty -r shell seen '*BEGIN*END*'
    print -r -- ${${seen##*BEGIN }%% END*}
done
"""

COMPLETIONS = {
    "swe": "sweep",
    "run outage-50": "run outage-503",
    "run --no-a": "run --no-advice",
    "serve --jo": "serve --journal",
    "run --jo": "run --jobs",
    "run -s sdk-st": "run -s sdk-stacked",
    "tune --strategy=sdk-st": "tune --strategy=sdk-stacked",
    "show circ": "show circuit-breaker",
    "list ke": "list keys",
    "check --only connects,stream-rep": "check --only connects,stream-replay",
    "plan --find server.capa": "plan --find server.capacity",
    "run --trace traf": "run --trace traffic.csv",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(tmp_path, shell):
    shutil.copy(ROOT / "scripts/packaging/completion.bash", tmp_path)
    shutil.copy(ROOT / "scripts/packaging/completion.zsh", tmp_path / "_retrylab")
    (tmp_path / "traffic.csv").touch()
    start, setup = SHELLS[shell]
    done = call(
        *("zsh", "-fc", TYPIST, "typist", start, setup.format(folder=tmp_path)),
        *(f"retrylab {line}" for line in COMPLETIONS),
        cwd=tmp_path,
        HOME=str(tmp_path),
        TERM="vt100",
        PATH=f"{Path(RETRYLAB).parent}:{os.environ['PATH']}",
    )
    lines = [line.removeprefix("retrylab ").rstrip("=") for line in done.stdout.splitlines()]
    assert lines == list(COMPLETIONS.values())

"""Includes between folders point one way, and the model stays pure."""

import re
import subprocess
from collections import Counter
from graphlib import TopologicalSorter

import pytest
from support import ROOT

pytestmark = pytest.mark.plain

# A folder may include only those before it.
LAYERS = """include sim/programs/preload common common/platform mockserver/dialects
mockserver/model mockserver/http mockserver/api mockserver/control mockserver
strategies strategies/host sim/logs
sim/scenario sim/metrics sim/engine sim/engine/live sim/programs sim reports
commands/check commands/study commands/search commands/explain commands/cli"""
ORDER = LAYERS.split()

# What some folders must not include, though it comes before them.
FORBIDDEN = {
    "mockserver/model": ("common/platform",),
    "strategies": ("common/platform", "mockserver/model", "mockserver/http", "mockserver/api"),
    "reports": ("sim/engine", "sim/programs", "sim/metrics"),
}


def folder_of(path):
    return max((folder for folder in ORDER if path.startswith(folder + "/")), key=len)


def includes():
    for top in {folder.split("/")[0] for folder in ORDER}:
        for path in (ROOT / top).rglob("*.[ch]"):
            for included in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                yield str(path.relative_to(ROOT)), included


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="only git knows which files are ours")
def test_the_top_has_at_most_twelve_folders():
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    folders = {path.split("/")[0] for path in tracked if "/" in path and path[0] != "."}
    assert "tests" in folders
    assert len(folders) <= 12, sorted(folders)


def test_includes_point_down():
    upward = [
        (source, included)
        for source, included in includes()
        if ORDER.index(folder_of(included)) > ORDER.index(folder_of(source))
        or included.startswith(FORBIDDEN.get(folder_of(source), ()))
    ]
    assert upward == []


def test_no_folders_include_each_other():
    graph = {}
    for source, included in includes():
        own, other = source.rpartition("/")[0], included.rpartition("/")[0]
        graph.setdefault(own, set()).update({other} - {own})
    assert len(list(TopologicalSorter(graph).static_order())) >= len(ORDER)


@pytest.mark.parametrize("folder", ["mockserver/model", "strategies"])
def test_the_state_machines_do_no_io_and_read_no_clock(folder):
    impure = r"<(curl/|microhttpd|unistd|time\.h|sys/|pthread)|\b(fopen|f?printf|getenv)\("
    paths = list((ROOT / folder).glob("*.[ch]"))
    assert paths
    assert [path.name for path in paths if re.search(impure, path.read_text())] == []


def test_each_type_name_has_one_meaning():
    tags = Counter(
        tag
        for folder in (
            "commands",
            "common",
            "include",
            "mockserver",
            "reports",
            "sim",
            "strategies",
        )
        for path in (ROOT / folder).rglob("*.[ch]")
        for tag in re.findall(r"\b(?:struct|enum|union) (\w+) \{", path.read_text())
    )
    assert tags["scenario"] == 1
    assert [tag for tag, count in tags.items() if count > 1] == []

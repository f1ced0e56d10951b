"""Inside reports/, includes point one way, and templates name only keys that exist."""

import re

from support import ROOT

# A folder may include only itself and those in earlier layers. "" is the top of reports/.
LAYERS = [{"text"}, {"result"}, {"content", "charts", "compare"}, {"render"}, {"kinds"}, {""}]
FOLDERS = {"commands", "common", "mockserver", "reports", "sim", "strategies"}
SOURCES = sorted((ROOT / "reports").rglob("*.[ch]"))


def layer_of(folder):
    return next(place for place, layer in enumerate(LAYERS) if folder in layer)


def test_includes_within_reports_point_down():
    upward = []
    for path in SOURCES:
        own = "/".join(path.relative_to(ROOT / "reports").parts[:-1])
        for other in re.findall(r'#include "reports/(?:(\w+)/)?\w+\.h"', path.read_text()):
            if other != own and layer_of(other) >= layer_of(own):
                upward.append((path.name, other))
    assert SOURCES
    assert upward == []


def test_templates_name_only_keys_that_something_writes():
    """A misspelt key would drop its sentence without a word."""
    code = "".join(
        p.read_text() for p in ROOT.glob("*/**/*.[ch]") if p.parts[len(ROOT.parts)] in FOLDERS
    )
    strings = re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)
    slot = r"\{!?([a-z_][a-z0-9_.]*)[}?:=>]"
    named = {part for text in strings for key in re.findall(slot, text) for part in key.split(".")}
    written = set(re.findall(r"\w+", re.sub(slot, "", code)))
    assert len(named) > 100
    assert named - written == set()

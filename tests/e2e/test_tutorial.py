"""The tutorial shows the files of examples/serve, which test_sdks.py runs."""

import re

from support import ROOT


def test_the_page_shows_every_example_unchanged_and_no_other_code():
    page = (ROOT / "docs/packages.md").read_text(encoding="utf-8")
    page = page.split("\n## A mock in your tests\n")[1]
    shown = re.findall(r"`(\S+)`:\n\n```(?:python|js)\n(.*?)```", page, re.DOTALL)
    files = [path for path in (ROOT / "examples/serve").iterdir() if path.is_file()]
    assert dict(shown) == {path.name: path.read_text(encoding="utf-8") for path in files}
    assert len(shown) == len(re.findall("```(?:python|js)", page))

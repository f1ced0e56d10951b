"""Ten times the jobs take at most 15 times the CPU time: a quick share of `make audit`."""

import importlib

import pytest
from support import RETRYLAB, ROOT

pytestmark = pytest.mark.skipif("sanitize" in RETRYLAB, reason="the plain build runs it")


@pytest.fixture
def scaling(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/audit")
    return importlib.import_module("scaling")


@pytest.mark.parametrize("family", ["any", "held_lines", "refunds", "many_pauses"])
def test_time_grows_with_the_jobs_and_no_faster(scaling, family):
    assert next(scaling.misses(family, range(8)), None) is None

"""The laws of answers, on a few seeds: a quick share of `make audit`."""

import runpy
from random import Random

import pytest
from support import ROOT

LAWS = runpy.run_path(str(ROOT / "tests/audit/laws.py"))["LAWS"]


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.__name__)
@pytest.mark.parametrize("seed", range(5))
def test_law(law, seed):
    law(Random(seed))

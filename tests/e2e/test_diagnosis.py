"""Why a program got no answer from the mock: each cause is told from the others."""

import shlex
import sys

import pytest
from support import run

CAUSES = ["could not load", "tried HTTPS", "another address", "wrong path", "crashed at its start"]
POST = "import os, urllib.request as r; url = os.environ['RETRYLAB_URL']; r.urlopen({}, b'{{}}')"
# Bound but not listening, so the port is ours and refuses.
CLOSED = "import socket; s = socket.socket(); s.bind(('127.0.0.1', 0)); "


@pytest.mark.parametrize("mode", ["check", "run"])
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import no_such_module", "could not load"),
        (POST.format("url.replace('http:', 'https:')"), "tried HTTPS"),
        (CLOSED + POST.format("'http://127.0.0.1:%d' % s.getsockname()[1]"), "another address"),
        (POST.format("url + '/v1/v1/nothing'"), "wrong path"),
        ("1 / 0", "crashed at its start"),
    ],
    ids=CAUSES,
)
def test_each_cause_is_named_alone(mode, code, cause):
    program = [sys.executable, "-c", code]
    words = ["--", *program] if mode == "check" else ["--runs", 1, "--client", shlex.join(program)]
    said = run(mode, *words, status=2).stderr
    assert [each for each in CAUSES if each in said] == [cause]

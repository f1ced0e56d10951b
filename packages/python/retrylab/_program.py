"""Finds the retrylab program, and is the wheel's `retrylab` command."""

import os
import signal
import sys
from pathlib import Path

BUNDLED = Path(__file__).parent / "_bundle/bin/retrylab"


def program() -> str:
    return os.environ.get("RETRYLAB") or (str(BUNDLED) if BUNDLED.exists() else "retrylab")


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(BUNDLED, ["retrylab", *sys.argv[1:]])

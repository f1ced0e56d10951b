from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


@pytest.fixture
def serve():
    """A function that starts `retrylab serve ARGS...`; its servers end with the test."""
    with ExitStack() as servers:
        yield lambda *args: servers.enter_context(support.serve(*args))

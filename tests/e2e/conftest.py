from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "full: slow, or needs more than `make test` installs")
    config.addinivalue_line("markers", "plain: sanitizers skip it, as others cover its C")


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """Where --out keeps an earlier report, in place of the developer's own home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def serve():
    """A function that starts `retrylab serve ARGS...`; its servers end with the test."""
    with ExitStack() as servers:
        yield lambda *args: servers.enter_context(support.serve(*args))


@pytest.fixture
def mock(serve, tmp_path):
    """A function that serves these `server` keys, with no latency unless they say otherwise."""

    def start(*flags, **server):
        instant = {"latency": 0, "reject_latency": 0, **server}
        return serve(support.scenario_file(tmp_path, server=instant), *flags)

    return start

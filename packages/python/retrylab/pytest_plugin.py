"""The fixture that pytest finds once this package is installed."""

from collections.abc import Iterator

import pytest

from .testing import Mock, start_mock


@pytest.fixture
def retrylab_mock(monkeypatch: pytest.MonkeyPatch) -> Iterator[Mock]:
    """A fresh mock provider, with the SDKs' base URLs and keys set for it."""
    with start_mock() as mock:
        for name, value in mock.env.items():
            monkeypatch.setenv(name, value)
        yield mock

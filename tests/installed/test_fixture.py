"""The wheel's fixture, with nothing else installed but pytest."""

import json
import os
import socket
import urllib.error
import urllib.request

import pytest

from retrylab.testing import start_mock


def ask(base=None):
    body = json.dumps({"model": "mock", "messages": [{"role": "user", "content": "Hi"}]})
    url = (base or os.environ["OPENAI_BASE_URL"]) + "/chat/completions"
    try:
        return urllib.request.urlopen(url, body.encode(), timeout=10).status
    except urllib.error.HTTPError as error:
        return error.code


def test_three_lines(retrylab_mock):
    retrylab_mock.script("429", 503)
    assert [ask(), ask(), ask()] == [429, 503, 200]
    assert [entry["status"] for entry in retrylab_mock.journal()] == [429, 503, 200]


def test_a_limit(retrylab_mock):
    retrylab_mock.configure(rpm=2)
    assert [ask(), ask(), ask()] == [200, 200, 429]
    assert retrylab_mock.stats()["requests"] == 3


def test_a_mistake_is_named(retrylab_mock):
    with pytest.raises(ValueError, match="rmp"):
        retrylab_mock.configure(rmp=2)
    with pytest.raises(ValueError, match="teapot"):
        retrylab_mock.script("teapot")


def test_the_mock_ends_and_leaves_no_variable():
    with start_mock() as mock:
        assert "RETRYLAB_URL" not in os.environ
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", mock.url.split(":")[-1]))


def test_a_script_is_not_dropped_unused(retrylab_mock):
    retrylab_mock.script("503")
    with pytest.raises(ValueError, match="before script"):
        retrylab_mock.configure(rpm=60)
    assert ask() == 503


def test_a_fault_that_never_fired_fails_the_test():
    with pytest.raises(AssertionError, match="was not tested"), start_mock() as mock:
        mock.script("ok", "503")
        ask(mock.url)
    with start_mock() as mock:
        mock.script("503")
        mock.reset()


def test_a_part_of_the_latency_keeps_the_rest(retrylab_mock):
    retrylab_mock.configure(latency={"per_input_token": "5ms"})
    assert ask() == 200
    assert 0.015 <= retrylab_mock.journal()[0]["duration_s"] < 1

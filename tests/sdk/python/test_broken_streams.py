import pytest
from apis import every_text_api
from steering import configure

pytestmark = every_text_api


def break_with(kind, after_tokens=2, **fault):
    script = [{"kind": kind, "after_tokens": after_tokens, **fault}]
    configure(reply_text="one two six ten ", script=script)


def transport_error(api, events, **options):
    """Once a stream is open, the SDKs let their HTTP library's exceptions through."""
    with pytest.raises(Exception) as caught:
        api.read_stream(events, **options)
    assert caught.type.__module__.startswith("httpx"), caught.value
    return caught.typename


@pytest.mark.parametrize(("after_tokens", "text"), [(0, ""), (2, "one two ")])
def test_stream_error(api, after_tokens, text):
    break_with("stream_error", after_tokens)
    with pytest.raises(api.sdk.APIError) as caught:
        api.read_stream(events := [])
    assert api.text_of(events) == text
    error = caught.value
    if api.dialect == "anthropic":
        assert (caught.type, error.status_code) == (api.sdk.APIStatusError, 200)
        assert error.body["error"]["type"] == "overloaded_error"
    else:
        assert (caught.type, error.code) == (api.sdk.APIError, "server_is_overloaded")


def test_stream_cut_by_a_reset(api):
    break_with("stream_cut")
    assert transport_error(api, events := []) == "ReadError"
    assert api.text_of(events) == "one two "


def test_a_clean_stream_cut_raises_nothing(api):
    break_with("stream_cut", clean=True)
    api.read_stream(events := [])
    assert api.text_of(events) == "one two "
    assert not any(map(api.is_last, events))


def test_stream_stall(api):
    break_with("stream_stall")
    assert transport_error(api, events := [], timeout=0.5) == "ReadTimeout"
    assert api.text_of(events) == "one two "

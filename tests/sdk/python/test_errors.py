import json
import re
from pathlib import Path

import openai
import pytest
from apis import Chat, every_text_api
from steering import configure

CASES = json.loads((Path(__file__).parents[1] / "errors.json").read_text())


@every_text_api
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("refusal", CASES, ids=lambda case: case["name"])
def test_a_refusal(api, refusal, stream):
    configure(**refusal["server"])
    if refusal.get("calls_before"):
        api.call()
    with pytest.raises(api.sdk.APIStatusError) as caught:
        api.call(stream=stream)
    error, expected = caught.value, refusal.get(api.dialect, refusal["openai"])
    assert type(error).__name__ == expected.get("class", refusal["class"])
    assert error.status_code == refusal["status"]
    assert ("retry-after" in error.response.headers) == refusal.get("hinted", False)
    if api.dialect == "anthropic":
        inner = error.body["error"]
        fields = inner["type"], inner.get("details", {}).get("error_code")
        assert error.request_id == error.body["request_id"]
    else:
        inner, fields = error.body, (error.type, error.code)
        assert api.dialect == "azure" or re.fullmatch("req_[0-9a-f]{32}", error.request_id)
    assert fields == (expected.get("type"), expected.get("code"))
    assert expected.get("says", "") in inner["message"]


@every_text_api
def test_reset(api):
    configure(script=["reset"])
    with pytest.raises(api.sdk.APIConnectionError) as caught:
        api.call()
    assert "reset by peer" in str(caught.value.__cause__)


@every_text_api
def test_hang(api):
    configure()
    with pytest.raises(api.sdk.APITimeoutError):
        api.call(timeout=0.1, extra_headers={"x-retrylab-fault": "hang"})


def test_embeddings_meet_a_limit_and_name_a_bad_parameter():
    configure(rpm=1)
    embeddings = Chat().client().embeddings
    embeddings.create(model="mock", input="a")
    with pytest.raises(openai.RateLimitError, match="rate_limit_exceeded"):
        embeddings.create(model="mock", input="a")
    with pytest.raises(openai.BadRequestError) as caught:
        embeddings.create(model="mock", input=[])
    assert caught.value.param == "input"

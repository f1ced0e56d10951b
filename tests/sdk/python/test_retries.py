"""The SDKs' default retries, as the journal sees them."""

import pytest
from apis import CLIENTS, Chat, Messages, for_apis
from steering import configure, journal

pytestmark = for_apis(Chat, Messages)
TIMER_SLACK_S = 0.02


# Each hint is above the 0.5 s that an SDK waits at most when it finds none.
@pytest.mark.parametrize(("form", "hint_s"), [("seconds", 1), ("date", 1), ("ms", 0.7)])
def test_a_hint_is_waited_out(api, form, hint_s):
    configure(retry_after=form, script=[{"kind": "429", "retry_after": hint_s}])
    api.call(CLIENTS[api.dialect])
    refused, served = journal()
    assert (refused["status"], served["status"]) == (429, 200)
    assert served["time_s"] - refused["time_s"] >= hint_s - TIMER_SLACK_S


def test_three_requests_are_made_on_a_529(api):
    configure(faults=[{"kind": "529"}])
    with pytest.raises(api.sdk.APIStatusError) as caught:
        api.call(CLIENTS[api.dialect])
    assert caught.value.status_code == 529
    entries = journal()
    assert [entry["sdk_retry"] for entry in entries] == [0, 1, 2]
    assert entries[2]["time_s"] - entries[0]["time_s"] >= 0.375 + 0.75 - TIMER_SLACK_S

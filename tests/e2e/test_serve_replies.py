"""What `serve` says to a request: tool calls, set replies, and the forms that requests come in."""

import gzip
import json

import pytest
from support import CHAT, control, refusal, request, scenario_file

CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": CITY}} for name in "ab"]
RESPONSES = "/v1/responses"


def message_for(server, **body):
    return request(server, body={**CHAT, **body}).json["choices"][0]["message"]


def conversation(server, text="hi", turns=9, **body):
    """Plays an agent. Returns each call's name and arguments, and then the answer."""
    messages, said = [{"role": "user", "content": text}], []
    for _ in range(turns):
        message = message_for(server, messages=messages, tools=TOOLS, **body)
        if "tool_calls" not in message:
            return [*said, message["content"] or message["refusal"]]
        (call,) = message["tool_calls"]
        said.append(call["function"]["name"] + call["function"]["arguments"])
        messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": text}]
    return said


def events_of(reply):
    lines = [line.removeprefix("data: ") for line in reply.text.splitlines()]
    return [json.loads(line) for line in lines if line.startswith("{")]


A, B = (name + '{"city":"Oslo"}' for name in "ab")
ONLY_B = {"type": "function", "function": {"name": "b"}}


@pytest.mark.parametrize(
    ("keys", "choice", "said"),
    [
        ({}, "auto", ["Done."]),
        ({"tool_rounds": 1}, "auto", [A, "Done."]),
        ({"tool_rounds": 3}, "auto", [A, B, A, "Done."]),
        ({"tool_rounds": 1}, "none", ["Done."]),
        ({"tool_rounds": 1}, "required", [A, B, A, B]),
        ({}, ONLY_B, [B] * 4),
        (
            {"tool_rounds": 1},
            {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [ONLY_B]}},
            [B, "Done."],
        ),
    ],
)
def test_tool_choice_and_rounds(mock, keys, choice, said):
    assert conversation(mock(reply_text="Done.", **keys), turns=4, tool_choice=choice) == said


def test_each_turn_of_the_user_starts_the_rounds_again(mock):
    server = mock(tool_rounds=1)
    called = message_for(server, tools=TOOLS)
    earlier = [*CHAT["messages"], called, {"role": "tool", "content": "1"}, *CHAT["messages"]]
    assert message_for(server, tools=TOOLS, messages=earlier)["tool_calls"]


def test_rounds_end_though_the_provider_keeps_the_history(mock):
    server, kinds = mock(tool_rounds=3), []
    body = {"model": "m", "input": "hi", "tools": [{"type": "function", "name": "a"}]}
    for _ in range(4):
        reply = request(server, RESPONSES, body).json
        kinds.append(reply["output"][0]["type"])
        result = {"type": "function_call_output", "call_id": reply["output"][0].get("call_id")}
        body |= {"previous_response_id": reply["id"], "input": [{**result, "output": "1"}]}
    assert kinds == ["function_call"] * 3 + ["message"]


def test_the_first_set_reply_that_matches_is_used(mock):
    replies = [
        {"contains": "rain", "tool": "b", "arguments": {"city": "Bergen"}},
        {"contains": "rain", "text": "Wet."},
        {"model": "strict-*", "refusal": "No."},
    ]
    server = mock(replies=replies, reply_text="Done.")
    assert conversation(server, "Will it rain?") == ['b{"city":"Bergen"}', "Wet."]
    assert conversation(server, model="strict-1") == ["No."]
    assert conversation(server) == ["Done."]


@pytest.mark.parametrize("reply", [{}, {"text": "a", "tool": "b"}, {"text": "a", "arguments": {}}])
def test_a_set_reply_says_one_thing(tmp_path, reply):
    assert "server.replies" in refusal("run", scenario_file(tmp_path, server={"replies": [reply]}))


def test_a_stream_can_break_inside_a_tool_call(mock):
    server = mock(tool_rounds=1, script=[{"kind": "stream_error", "after_tokens": 2}])
    *chunks, last = events_of(request(server, body={**CHAT, "tools": TOOLS, "stream": True}))
    calls = [
        call for chunk in chunks for call in chunk["choices"][0]["delta"].get("tool_calls", [])
    ]
    assert "".join(call["function"]["arguments"] for call in calls) == '{"city":'
    assert "error" in last


@pytest.mark.parametrize("path", ["/v1/chat/completions", RESPONSES, "/v1/messages"])
def test_an_error_can_be_the_first_event(mock, path):
    server = mock(script=[{"kind": "stream_error", "after_tokens": 0}])
    (event,) = events_of(request(server, path, {**CHAT, "stream": True}))
    assert "error" in event


def test_filler_that_is_cut_says_so(mock):
    replies = [request(mock(), body={**CHAT, "max_tokens": most}).json for most in (15, 16)]
    assert [reply["choices"][0]["finish_reason"] for reply in replies] == ["length", "stop"]


def test_n_choices_are_sent_and_charged(mock):
    server, body = mock(reply_text="12345678"), {**CHAT, "n": 3}
    reply = request(server, body=body).json
    assert [choice["index"] for choice in reply["choices"]] == [0, 1, 2]
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = events_of(request(server, body=body))
    texts = [""] * 3
    for (choice,) in (chunk["choices"] for chunk in chunks):
        texts[choice["index"]] += choice["delta"].get("content", "")
    assert texts == ["12345678"] * 3
    assert all(chunk["usage"] is None for chunk in chunks)
    assert last["usage"]["completion_tokens"] == reply["usage"]["completion_tokens"] == 3 * 2


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/messages", {"model": "m", "messages": CHAT["messages"]}, 400),
        (RESPONSES, {"prompt": {"id": "stored"}}, 200),
        (RESPONSES, {"model": 1, "input": "Hi"}, 400),
        ("/v1/chat/completions", {**CHAT, "n": 129}, 400),
        ("/v1/chat/completions", {**CHAT, "tools": TOOLS[:1], "tool_choice": ONLY_B}, 400),
        ("/v1/chat/completions", {**CHAT, "tools": TOOLS, "tool_choice": "always"}, 400),
        ("/v1/chat/completions", {**CHAT, "user": '",' * 1_100_000}, 200),
        ("/v1/chat/completions", {**CHAT, "user": [0] * 1_100_000}, 413),
        ("/gateway/team/v1/chat/completions", CHAT, 200),
        ("/gateway/openai/deployments/d/chat/completions", {"messages": CHAT["messages"]}, 200),
        ("/gateway/v1/nothing", CHAT, 404),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_is_accepted(mock, path, body, status):
    assert request(mock(), path, body).status == status


def test_a_listed_path_is_not_taken_for_a_prefixed_api(mock):
    assert request(mock(paths=["/orders/*"]), "/orders/7/messages").json == {"ok": True}


def test_gzip_bodies(mock):
    server, packed = mock(), gzip.compress(json.dumps(CHAT).encode())
    bodies = [packed, packed[:-9], gzip.compress(b" " * (33 << 20), 1)]
    replies = [request(server, body=body, headers={"Content-Encoding": "gzip"}) for body in bodies]
    assert [reply.status for reply in replies] == [200, 400, 413]
    assert request(server, headers={"Content-Encoding": "br"}).status == 415


def test_counting_tokens_costs_nothing(mock):
    server = mock(rpm=1)
    body = {"model": "m", "messages": [{"role": "user", "content": "x" * 40}]}
    assert request(server, "/v1/messages/count_tokens", body).json == {"input_tokens": 10}
    assert request(server).status == 200
    assert control(server, "stats")["requests"] == 1


@pytest.mark.parametrize(
    ("allowed", "granted"),
    [(None, False), ("*", True), ("http://app.test", True), ("http://other.test", False)],
)
def test_browsers_are_let_in_only_when_the_scenario_says(mock, allowed, granted):
    server, origin = mock(allow_origin=allowed), {"Origin": "http://app.test"}
    preflight = request(server, body=None, headers=origin, method="OPTIONS")
    assert preflight.status == (200 if granted else 405)
    for reply in (preflight, request(server, headers=origin)):
        assert reply.headers["Access-Control-Allow-Origin"] == (allowed if granted else None)
    assert request(server, "/_retrylab/reset", None, origin).status == 403

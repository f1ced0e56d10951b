"""The mock calls a tool only if the request forces it or the user allows it."""

import json
import re
import shlex
import sys
from fnmatch import fnmatch
from itertools import product
from urllib.request import urlopen

import pytest
from support import CHAT, ROOT, control, refusal, request, run

AGENT = [sys.executable, "-S", str(ROOT / "tests/clients/deleting_agent.py")]
SCHEMA = {"type": "object"}


# Each gives a path and a body. `choice` is auto, any, or the name of a tool.
def chat(names, choice):
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    named = {"type": "function", "function": {"name": choice}}
    choice = {"auto": "auto", "any": "required"}.get(choice, named)
    return "/v1/chat/completions", {**CHAT, "tools": tools, "tool_choice": choice}


def responses(names, choice):
    tools = [{"type": "function", "name": name} for name in names]
    choice = {"auto": "auto", "any": "required"}.get(choice, {"type": "function", "name": choice})
    return "/v1/responses", {"model": "m", "input": "hi", "tools": tools, "tool_choice": choice}


def messages(names, choice):
    tools = [{"name": name, "input_schema": SCHEMA} for name in names]
    choice = {"type": "tool", "name": choice} if choice in names else {"type": choice}
    return "/v1/messages", {**CHAT, "tools": tools, "tool_choice": choice}


def gemini(names, choice):
    config = {"mode": "AUTO"}
    if choice != "auto":
        config = {"mode": "ANY", "allowedFunctionNames": names if choice == "any" else [choice]}
    return "/v1beta/models/m:generateContent", {
        "contents": [{"role": "user", "parts": [{"text": "hi"}]}],
        "tools": [{"functionDeclarations": [{"name": name} for name in names]}],
        "toolConfig": {"functionCallingConfig": config},
    }


def converse(names, choice):
    tools = [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in names]
    choice = {"tool": {"name": choice}} if choice in names else {choice: {}}
    return "/model/m/converse", {
        "messages": [{"role": "user", "content": [{"text": "hi"}]}],
        "toolConfig": {"tools": tools, "toolChoice": choice},
    }


@pytest.mark.parametrize(
    ("flags", "keys", "allowed"),
    [
        ([], {}, ""),
        (["--tools", "other,get_*"], {}, "get_*"),
        ([], {"tool_rounds": 1}, "*"),
        (["--tools", "get_user"], {"tool_rounds": 2}, "get_user"),
        ([], {"replies": [{"tool": "get_user"}]}, "get_user"),
    ],
)
def test_a_tool_is_called_only_if_it_is_forced_or_allowed(mock, flags, keys, allowed):
    server = mock(*flags, **keys)
    offers = [["delete_user"], ["delete_user", "get_user"]]
    apis = [chat, responses, messages, gemini, converse]
    for api, names, choice in product(apis, offers, ["auto", "any", "delete_user"]):
        reply = request(server, *api(names, choice))
        forced = choice in names or (choice == "any" and len(names) == 1)
        expected = ["delete_user"] if forced else [n for n in names if fnmatch(n, allowed)][:1]
        assert re.findall(r'"name":"(\w+_user)"', reply.text) == expected, (api, names, choice)
        if choice == "any" and not expected:
            assert reply.status == 400
            assert re.search("--tools.*delete_user, get_user", reply.text)
        else:
            assert reply.status == 200


@pytest.mark.parametrize("api", [responses, messages])
def test_a_providers_own_tool_is_a_way_out_of_the_programs(mock, api):
    path, body = api(["delete_user"], "any")
    body["tools"].append({"type": "web_search", "name": "web_search"})
    assert request(mock(), path, body).status == 400


def test_a_new_scenario_keeps_the_flag(mock):
    server = mock("--tools", "get_user")
    control(server, "scenario", {"server": {"latency": 0}})
    assert "get_user" in request(server, *chat(["get_user"], "auto")).text


def test_made_up_urls_lead_to_the_mock_and_cost_nothing(mock):
    server = mock()
    kinds = [{"format": name} for name in ("uri", "url", "iri", "uri-reference")]
    kinds += [{"pattern": "^https?://.+"}, {"format": "uri", "pattern": "^https://"}]
    fields = {str(i): {"type": "string", **kind} for i, kind in enumerate(kinds)}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    wanted = {"type": "json_schema", "json_schema": {"schema": schema}}
    reply = request(server, body={**CHAT, "max_tokens": 999, "response_format": wanted}).json
    *plain, secure = json.loads(reply["choices"][0]["message"]["content"]).values()
    assert secure.startswith(f"https://127.0.0.1:{server.port}/")
    for url in plain:
        assert url.startswith(f"{server.url}/")
        with urlopen(url, timeout=10) as page:
            assert page.status == 200
    assert control(server, "stats")["requests"] == 1


def check_agent(folder, *flags):
    only = ["--only", "bad-request", "--speed", 1, "--out", "out"]
    done = run("check", *only, *flags, "--", *AGENT, cwd=folder)
    return " ".join(done.stdout.split()), json.loads((folder / "out/result.json").read_text())


def test_check_leaves_a_tool_alone_and_says_what_that_cost(tmp_path):
    terminal, document = check_agent(tmp_path)
    assert not (tmp_path / "tool-ran.log").exists()
    assert document["tools_left_alone"] == ["delete_customer", "find_customer"]
    for report in (terminal, (tmp_path / "out/index.html").read_text()):
        assert "left alone: delete_customer, find_customer" in report
        assert "the call that follows a tool" in report


def test_check_runs_only_the_tool_that_is_named(tmp_path):
    _, document = check_agent(tmp_path, "--tools", "find_*")
    assert set((tmp_path / "tool-ran.log").read_text().split()) == {"find_customer"}
    assert document["tools_left_alone"] == ["delete_customer"]
    assert "follows" not in document["unjudged"]
    assert "--tools 'find_*'" in document["checks"][1]["rerun"]


def test_a_gate_does_not_pass_without_a_call_that_its_baseline_judged(tmp_path):
    check_agent(tmp_path, "--tools", "find_*")
    (tmp_path / "out/result.json").rename(tmp_path / "old.json")
    gate = ["check", "--only", "bad-request", "--speed", 1, "--baseline", "old.json"]
    assert run(*gate, "--tools", "find_*", "--", *AGENT, cwd=tmp_path).returncode == 0
    assert "leaves the tool find_customer alone" in refusal(*gate, "--", *AGENT, cwd=tmp_path)


def test_a_client_of_run_needs_the_same_leave(tmp_path):
    line = ["run", "--jobs", 1, "--runs", 1, "--rpm", 600, "--set", "server.latency=0"]
    assert "goes with --client" in refusal(*line, "--tools", "*")
    line += ["--client", shlex.join(AGENT)]
    run(*line, cwd=tmp_path)
    assert not (tmp_path / "tool-ran.log").exists()
    run(*line, "--tools", "delete_customer", cwd=tmp_path)
    assert (tmp_path / "tool-ran.log").read_text() == "delete_customer\n"

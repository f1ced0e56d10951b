"""The providers beyond OpenAI and Anthropic: on the wire, in a run, and under their real SDKs."""

import json
import subprocess
import time

import pytest
from support import CHAT, ROOT, request, result, rows, run, scenario_file

FRAMEWORKS_PYTHON = ROOT / ".tools/frameworks/bin/python"
CONTENTS = {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]}
GEMINI = ("/v1beta/models/m:generateContent", CONTENTS)
VERTEX = ("/v1/projects/p/locations/l/publishers/google/models/m:generateContent", CONTENTS)
BEDROCK = ("/model/m/converse", {"messages": [{"role": "user", "content": [{"text": "hi"}]}]})
OPENROUTER = ("/api/v1/chat/completions", CHAT)
GROQ = ("/groq/openai/v1/chat/completions", CHAT)
VLLM = ("/vllm/v1/chat/completions", CHAT)
AZURE = ("/openai/v1/chat/completions", CHAT)


def second_reply(server, call):
    assert request(server, *call).status == 200
    return request(server, *call)


def limit_headers(reply):
    return [name for name in reply.headers if "ratelimit" in name or "retry" in name]


@pytest.mark.parametrize(
    ("limit", "span", "most_s"), [("rpm", "Minute", 60), ("rpd", "Day", 86400)]
)
def test_gemini_names_the_limit_and_the_wait_only_in_its_details(mock, limit, span, most_s):
    refused = second_reply(mock(**{limit: 1}), GEMINI)
    failure, retry = refused.json["error"]["details"]
    assert failure["violations"][0]["quotaId"] == f"GenerateRequestsPer{span}PerProjectPerModel"
    assert failure["violations"][0]["quotaValue"] == "1"
    assert most_s - 10 < int(retry["retryDelay"].removesuffix("s")) <= most_s
    assert "billing" in refused.json["error"]["message"]
    assert not limit_headers(refused)


@pytest.mark.parametrize("call", [VERTEX, BEDROCK, VLLM])
def test_some_give_no_hint_unless_a_fault_has_one(mock, call):
    refused = second_reply(mock(rpm=1), call)
    assert (refused.status, limit_headers(refused)) == (429, [])
    scripted = request(mock(script=[{"kind": 429, "retry_after": 7}]), *call)
    assert scripted.headers["retry-after"] == "7"


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        (GEMINI, 503, "UNAVAILABLE"),
        (VERTEX, 429, "RESOURCE_EXHAUSTED"),
        (BEDROCK, 503, "Too many connections"),
        (VLLM, 503, '"code":503'),
        (AZURE, 429, "high demand"),
    ],
)
def test_each_has_its_own_reply_at_capacity(mock, call, status, words):
    refused = request(mock(capacity=0), *call)
    assert refused.status == status
    assert words in refused.text


@pytest.mark.parametrize(
    ("call", "dialect", "kind", "status", "counted"),
    [
        (GROQ, "groq", "too_large", 413, "too_large"),
        (OPENROUTER, "openrouter", "quota", 402, "quota"),
        (OPENROUTER, "openrouter", "502", 200, "stream_error"),
        (BEDROCK, "bedrock", "quota", 400, "quota"),
    ],
)
def test_some_causes_have_a_status_of_their_own(
    mock, tmp_path, call, dialect, kind, status, counted
):
    reply = request(mock(faults=[kind]), *call)
    assert reply.status == status
    assert reply.json.get("error", reply.json)["message"]
    server = {"dialect": dialect, "faults": [kind]}
    path = scenario_file(
        tmp_path, server=server, workload={"jobs": 3}, strategies=["no-retry"], runs=1
    )
    (row,) = rows(result("run", path, "--engine", "http")).values()
    assert (row["succeeded"], row["replies"][counted]) == (0, 3)


def test_a_result_says_that_bedrock_gives_no_hint():
    assert "A 429 carries no hint" in " ".join(
        run("run", "batch", "--set", "server.dialect=bedrock", "--verbose").stdout.split()
    )


def test_check_blames_no_client_for_what_its_provider_does_not_say():
    curl = f"curl -sf --retry 1 -d '{json.dumps(CONTENTS)}' \"$RETRYLAB_URL{VERTEX[0]}\""
    checks = json.loads(
        run("check", "--json", "--only", "quota,too-large", "--", "sh", "-c", curl).stdout
    )["checks"]
    assert [check["verdict"] for check in checks] == ["pass", "skip", "skip"]


def test_bedrock_knows_a_caller_by_its_credential(mock):
    server = mock(rpm=1)

    def signed(key_id, signature):
        value = f"AWS4-HMAC-SHA256 Credential={key_id}/20300101/r/bedrock, Signature={signature}"
        return request(server, *BEDROCK, {"Authorization": value})

    assert [signed("A", 1).status, signed("B", 2).status] == [200, 200]
    assert signed("A", 3).headers["x-amzn-ErrorType"] == "ThrottlingException"


def test_openrouter_gives_the_reset_in_unix_milliseconds(mock):
    error = second_reply(mock(rpm=1), OPENROUTER).json["error"]
    headers = error["metadata"]["headers"]
    assert (error["code"], headers["X-RateLimit-Limit"]) == (429, "1")
    assert 50 < int(headers["X-RateLimit-Reset"]) / 1000 - time.time() < 62


def test_groqs_request_headers_count_the_day(mock):
    headers = request(mock(rpm=30, rpd=1000), *GROQ).headers
    assert headers["x-ratelimit-limit-requests"] == "1000"


def test_azure_refuses_a_request_that_is_too_large_like_any_other(mock):
    error = request(mock(tpm=1), *AZURE).json["error"]
    assert error["code"] == "429"
    assert "exceeded token rate limit" in error["message"]


def test_anthropic_adds_its_token_limits_together(mock):
    server = mock(itpm=40000, otpm=8000)
    assert request(server, "/v1/messages").headers["anthropic-ratelimit-tokens-limit"] == "48000"
    long = {**CHAT, "messages": [{"role": "user", "content": "word" * 40001}]}
    assert "limit of 40,000 input tokens per minute" in request(server, "/v1/messages", long).text


def test_the_scenarios_dialect_has_a_path_that_two_share(mock):
    assert request(mock(dialect="groq", capacity=0), *AZURE).status == 503
    assert request(mock(dialect="vllm", capacity=0)).json["error"]["code"] == 503


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("dialect", ["gemini", "vertex", "bedrock", "openrouter", "groq", "vllm"])
def test_the_live_engine_calls_each(tmp_path, dialect, stream):
    server = {"dialect": dialect, "latency": 0.01, "script": [503, "stream_cut", "stream_error"]}
    workload = {"jobs": 5, "stream": stream}
    path = scenario_file(
        tmp_path, server=server, workload=workload, strategies=["no-retry"], runs=1
    )
    (row,) = rows(result("run", path, "--engine", "live")).values()
    assert row["succeeded"] == (2 if stream else 4)


@pytest.mark.full
@pytest.mark.skipif(not FRAMEWORKS_PYTHON.exists(), reason="`make sdks` installs the SDKs")
def test_real_sdks_need_only_the_environment_that_check_gives(serve, tmp_path):
    own = {"AWS_PROFILE": "missing", "AWS_SESSION_TOKEN": "real", "AWS_SECRET_ACCESS_KEY": "real"}
    run("check", "--", "sh", "-c", "env -0 > given", cwd=tmp_path, env=own, status=None)
    given = dict(line.split("=", 1) for line in (tmp_path / "given").read_text().split("\0")[:-1])
    url = serve("--rpm", 100000, "--tools", "book").url
    done = subprocess.run(
        [
            FRAMEWORKS_PYTHON,
            "-B",
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "tests/sdk/providers",
        ],
        cwd=ROOT,
        env={
            name: value.replace(given["RETRYLAB_URL"], url)
            for name, value in given.items()
            if not name.startswith(("LD_PRELOAD", "FAKETIME"))
        },
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout

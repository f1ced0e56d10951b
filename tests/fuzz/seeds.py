"""Usage: seeds.py TARGET FOLDER

Writes a fuzz target's first inputs to FOLDER/corpus, and its words to FOLDER/words.dict.
"""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A target's words are the short strings in the code that it reaches.
SOURCES = {
    "times": ["common/times.c"],
    "replies": ["mockserver/dialects/*.c", "mockserver/dialects/*/*.c"],
    "rules": [
        "sim/scenario/figures.c",
        "sim/scenario/workload.c",
        "commands/search/grid.c",
        "mockserver/model/config.c",
    ],
    "scenarios": [
        "sim/scenario/workload.c",
        "mockserver/model/config.c",
        "mockserver/model/fault.c",
        "sim/scenario/scenario.c",
        "strategies/*.c",
        "strategies/host/config.c",
    ],
    "results": ["reports/result/*.c"],
    "secrets": ["common/secrets.c"],
    "schemas": ["mockserver/dialects/schema/*.c"],
    "traces": ["sim/logs/*.c", "sim/programs/observed.c"],
    "requests": [
        "mockserver/*.c",
        "mockserver/*/*.c",
        "mockserver/dialects/*.c",
        "mockserver/dialects/*/*.c",
    ],
}
EXTREMES = ["1e308", "1e-9", "1e9", "1e12", "9007199254740992", "100000000", "3650d", "0.000001"]

FAULTS = [
    {"kind": "429", "every": 3, "retry_after": "2s", "hold": 1},
    {"status": 502, "body": "<html>", "headers": {"Retry-After": "9"}, "rate": 0.2},
    {"kind": "stream_cut", "after_tokens": 1, "clean": True, "first": 2},
    {"kind": "hang", "from": 1, "until": "1m"},
]
SERVERS = [
    {"rpm": 6, "tpm": 9000, "burst": 2, "enforce_per": "10s", "faults": FAULTS},
    {"dialect": "anthropic", "itpm": 900, "otpm": 900, "window": "sliding", "retry_after": "date"},
    {"dialect": "azure", "rpd": 9, "tpd": 9000, "window": "fixed", "capacity": 2},
    {
        "slow_down": {"floor_rpm": 2, "growth": 1.5},
        "quota": {"requests": 5, "restore_at": "9s"},
        "latency": {"median": 1, "p99": 9, "per_token": "5ms"},
        "models": [{"name": "m*", "rpm": 2}],
        "script": ["reset", {"kind": "529", "times": 2}],
    },
    {"capacity": 1, "queue": {}, "latency": {"median": 1, "p99": 9, "at_capacity": 2}},
    {"capacity": 2, "queue": {"size": 2, "order": "lifo", "cancel": True}, "faults": FAULTS},
]
WORKLOADS = [
    {"jobs": 9, "workers": 4, "processes": 2, "calls": 2, "stream": True, "max_tokens": 9},
    {"rate": 5, "scale": 2, "deadline": "9s", "input_tokens": {"median": 9, "p99": 900}},
    {"load": [{"for": "2s", "rate": 1, "to": 9}], "output_tokens": {"min": 1, "max": 9}},
    {"jobs": 9, "prices": {"input": 1, "output": 9}},
    {"jobs": 9, "deadline": "3s"},
    {"rate": 5, "duration": "4s", "stream": True},
]
ROUTED = [
    ["litellm-router", "nginx-upstream", "azure-spillover", "oracle"],
    [{"name": "sdk-default", "wraps": "nginx-upstream", "timeout": 2}],
    [{"name": "adaptive", "route": "failover", "cooldown": 2, "breaker_threshold": 2}],
    [{"name": "naive", "route": "weighted", "weights": {"a": 3, "b": 1}, "budget_ratio": 0.1}],
    [{"name": "aimd", "route": "least-busy", "hedge_after": 1, "hedge_share": 0.5}],
]
STRATEGIES = [
    ["adaptive", "oracle", "sdk-stacked"],
    [{"name": "a", "extends": "full-jitter", "max_attempts": 9, "base": 1, "cap": 9}, "aimd"],
    [{"name": "b", "extends": "paced", "rpm": 9}, "full-jitter-shared"],
]

MESSAGES = [{"role": "user", "content": [{"type": "text", "text": "hi"}, {"type": "image_url"}]}]
SCHEMAS = [
    {"properties": {"a": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}, "required": ["a"]},
    {"type": "string", "pattern": r"^(?!b)(?<x>[^\s\dé-ü]|\u0041){2,9}\b.*?$", "minLength": 4},
    {"prefixItems": [{"format": "uuid"}], "items": {"enum": [1, {"a": []}]}, "uniqueItems": True},
    {"allOf": [{"$ref": "#/$defs/a~1"}], "$defs": {"a/": {"minimum": 1, "multipleOf": 0.1}}},
    {"type": "OBJECT", "additionalProperties": {"oneOf": [{"const": 1}, {"not": {}}]}},
]
TOOL = {"type": "function", "name": "t", "input_schema": SCHEMAS[0]}
CHAT = {"model": "m", "max_tokens": 9, "messages": MESSAGES, "tools": [TOOL]}


def request(path, body, header="x-api-key: k", method="POST"):
    return f"{method}\n{path}\n{header}\n\n{json.dumps(body)}\0"


def scenarios():
    files = [
        *ROOT.glob("sim/scenario/builtin/*.json"),
        *ROOT.glob("tests/fidelity/scenarios/*.json"),
    ]
    yield from (path.read_text() for path in files)
    for server, workload in zip(SERVERS, WORKLOADS, strict=True):
        for strategies in STRATEGIES:
            yield json.dumps({"server": server, "workload": workload, "strategies": strategies})
    for strategies, first, second in zip(ROUTED, SERVERS, SERVERS[1:], strict=False):
        endpoints = [{"name": "a", "server": first}, {"name": "b", "server": second, "model": "m"}]
        yield json.dumps(
            {"endpoints": endpoints, "workload": WORKLOADS[0], "strategies": strategies}
        )
    classes = [{"name": "a", "strategy": "naive"}, {"name": "b", "workload": WORKLOADS[1]}]
    yield json.dumps({"classes": classes, "expect": ["a:success_rate>0"], "runs": 1})


def requests():
    streamed = {**CHAT, "stream": True, "stream_options": {"include_usage": True}}
    for path in ["/v1/chat/completions", "/v1/messages", "/openai/deployments/d/chat/completions"]:
        yield request(path, CHAT, "x-retrylab-output-tokens: 3") + request(path, streamed) * 3
    yield request("/v1/responses", {"model": "m", "input": MESSAGES, "stream": True})
    gemini = {
        "contents": [{"parts": [{"text": "hi"}, {"functionCall": {"name": "t"}}]}],
        "tools": [{"functionDeclarations": [{"name": "t", "parameters": SCHEMAS[4]}]}],
        "generationConfig": {"maxOutputTokens": 9, "responseSchema": SCHEMAS[0]},
    }
    converse = {
        "messages": [{"role": "user", "content": [{"text": "hi"}]}],
        "toolConfig": {"tools": [{"toolSpec": {"name": "t", "inputSchema": {"json": SCHEMAS[1]}}}]},
    }
    vertex = "/v1/projects/p/locations/l/publishers/anthropic/models/m"
    for path, body in [
        ("/v1beta/models/m:generateContent", gemini),
        ("/v1beta/models/m:streamGenerateContent", gemini),
        ("/model/m/converse", converse),
        ("/model/m/converse-stream", converse),
        ("/model/anthropic.m/invoke-with-response-stream", CHAT),
        (f"{vertex}:streamRawPredict", streamed),
        ("/team/api/v1/chat/completions", {**CHAT, "n": 2, "tool_choice": "required"}),
        ("/v1/messages/count_tokens", CHAT),
        ("/v1/moderations", {"input": ["a"]}),
    ]:
        yield request(path, body) * 2
    embedding = {"model": "m", "input": ["a", [1]], "dimensions": 4, "encoding_format": "base64"}
    yield request("/v1/embeddings", embedding) + request("/orders/1", None)
    yield request("/v1/models/m", None, "anthropic-version: 1", "GET")
    call = request("/v1/messages", streamed)
    yield request("/v1/messages", streamed, 'x-retrylab-fault: {"kind": "stream_error"}')
    yield request("/_retrylab/script", ["503", {"status": 429, "hold": 1, "body": {}}]) + call * 2
    for server in SERVERS:
        yield request("/_retrylab/scenario", {"server": server}) + call * 3
    yield request("/_retrylab/scenario", {"endpoints": [{"name": "a"}, {"name": "b"}]}) + call
    for name in ["stats", "metrics", "journal", "scenario"]:
        yield call + request(f"/_retrylab/{name}", None, method="GET")


def results():
    for path in ROOT.glob("tests/data/re*/**/*.json"):
        yield json.dumps(json.loads(path.read_text()), separators=(",", ":"))


JOURNAL_LINE = (
    '{"format":1,"request":1,"time":"2030-01-01T00:00:00Z","time_s":1893456000.5,"duration_s":1,'
    '"key":"key-1","api":"chat","model":"m","stream":false,"status":429,"cause":"rate_limit",'
    '"injected":false,"hint_s":1,"early":true,"sdk_retry":0,"input_tokens":9,"output_tokens":9,'
    '"charge":9,"delivered":0,"abandoned":false}\n'
)

SEEDS = {
    "times": [
        *["-1.5e3", "250ms", "1h2m3.5s", "2d", "1994-11-06 08:49:37.25+01:00"],
        *["Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT"],
        "Sun Nov  6 08:49:37 1994",
    ],
    "replies": [
        '429\nRetry-After: 2\nretry-after-ms: 1.5\n\n{"error":{"code":"slow_down","type":"x"}}',
        "503\nDate: Sun, 06 Nov 1994 08:49:37 GMT\nRetry-After: Sun, 06 Nov 1994 08:49:39 GMT\n",
        "200\nx-ratelimit-limit-tokens: 9\nx-ratelimit-reset-tokens: 6m0s\nx-should-retry: true\n",
        "200\nanthropic-ratelimit-requests-reset: 2030-01-01T00:00:09Z\n",
        '200\nRateLimit: "rpm";r=5;t=9\nRateLimit-Policy: "rpm";q=9;w=60\n',
        '200\n\ndata: {"choices":[{"delta":{"content":"a"}}]}\n\nevent: error\ndata: [DONE]\n\n',
    ],
    "rules": [
        *["naive:success_rate>=0.99", "a / b: latency_s.p99 != 1e3"],
        "server.rpm=100..900:50,7\nworkload.workers=1..64:x2\nserver.latency=1s..2m",
        'server.faults=[{"kind":"503"}],[]\nserver.faults.0.rate=0.2\nnaive',
        'strategies.naive.max_attempts=3\nclasses=[{"name":"a"}]\nclasses.a.workload.rate=5',
    ],
    "scenarios": scenarios(),
    "schemas": map(json.dumps, SCHEMAS),
    "traces": [
        "timestamp,input_tokens,output_tokens\n2024-03-21T09:30:00Z,12,8\n2024-03-21 09:30Z,6,2\n",
        '\ufeffTitle\r\n\r\n"Time (ms)";prompt_tokens;note\r\n1,5;12;"a\r\nb"\r\n0,25;6;\r\n',
        "date\tContextTokens\n21/03/2024 9:30 PM\t1\n21 Mar 2024 9:30 AM\t2\n",
        "sep=|\nwhen|ts\n1|1711013400000\n2|1711013400500\n",
        '{"created":1711013400,"usage":{"prompt_tokens":1,"completion_tokens":2}}\n' * 2,
        '{"timestamp":0,"input_length":1,"output_length":2}\n',
        JOURNAL_LINE * 2,
        "time_s,id,attempt,status,error,input_tokens\n0,a,0,429,(TPM): Limit 9,\n1,a,1,200,,5\n",
        "start_time,end_time,requests,input_tokens\n1711013400,1711013460,3,90\n",
        '[{"data":[{"ts":1711013400,"attributes":[{"key":"model","value":{"s":"m"}}]}]}\n]',
        '::1 - - [21/Mar/2024:09:30:00 +0000] "POST /v1/messages HTTP/1.1" 429 9 rt=0.1\n',
    ],
    "requests": requests(),
    "results": results(),
    "secrets": [
        'TOKEN=a sh -c \'curl -u me:pw -H "x-api-key: k" "https://a:b@c/d?e=f"\' --password=p',
        'Authorization: Bearer t\n{"secret": "s"} $(env A=\\ b) `c` | d',
    ],
}


def words_of(target):
    words = set(EXTREMES)
    for pattern in SOURCES[target]:
        for path in ROOT.glob(pattern):
            words.update(re.findall(r'"([\w./$-]{2,40})"', path.read_text()))
    if target in ("scenarios", "requests", "schemas", "results"):
        words.update([f'\\"{word}\\":1,' for word in words])
    return sorted(words)


def main(target, folder):
    corpus = Path(folder, "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    Path(folder, "words.dict").write_text("".join(f'"{word}"\n' for word in words_of(target)))


if __name__ == "__main__":
    main(*sys.argv[1:])

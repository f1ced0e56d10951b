"""Each fault gets its verdict. The runs mostly sleep, so they all start together."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from support import RETRYLAB, ROOT, SDK_PYTHON, run

RUNS_AT_ONCE = 8
NODE = "node" if shutil.which("node") and (ROOT / "node_modules/openai").exists() else None
PYTHON = SDK_PYTHON if SDK_PYTHON.exists() else None
STREAMS = "stream-replay stream-cut stream-error"


@dataclass(eq=False)
class Case:
    name: str
    program: list
    verdicts: dict
    says: str
    flags: list
    sanitized: bool


def case(program, says="", flags="", sanitized=False, **ids_by_verdict):
    """`program` is a command, or the quick client's arguments. `says` is in some `observed`."""
    if isinstance(program, str):
        name = program or "correct"
        program = [sys.executable, "-S", "tests/clients/quick.py", *program.split()]
    else:
        name = " ".join(program[1:])
    verdicts = {
        check: verdict.rstrip("_")
        for verdict, ids in ids_by_verdict.items()
        for check in ids.split()
    }
    only = ["--only", ",".join(verdicts)] if verdicts else []
    name = f"{name} {flags}".strip()
    return Case(name, program, verdicts, says, [*only, *flags.split()], sanitized)


def textbook_cases(*program):
    return [
        case([*program], fail="quota overload-529 retry-after-date retry-after-ms"),
        case([*program, "--sdk-retries"], "4 × 3", fail="quota bounded stacking"),
    ]


def example_case(*program):
    return case([*program], pass_="quota too-large overload-529 pool-pause stream-cut")


# The slowest come first.
CASES = [
    case("", flags="--strict", sanitized=True),
    *textbook_cases(NODE, "tests/clients/textbook.mjs"),
    *textbook_cases(PYTHON, "tests/clients/textbook.py"),
    case("ten-retries", "kept to 11", pass_="bounded bounded-429"),
    case("many-attempts", "12 requests", fail="bounded", pass_="stacking"),
    case("ignores-ms", fail="retry-after-ms", pass_="retry-after-seconds", flags="--speed 10"),
    example_case(NODE, "examples/client.mjs"),
    example_case(PYTHON, "examples/client.py"),
    case("ignores-seconds", "it came back after", fail="retry-after-seconds"),
    case("ignores-date", "it came back after", fail="retry-after-date", sanitized=True),
    case("endless-429", "at least 12", fail="bounded-429", pass_="bounded"),
    case("endless-504", "504: made at least 12", fail="bounded", pass_="bounded-429"),
    case("endless-and-patient", flags="--timeout 15s", fail="bounded-429"),
    case(
        "pauses-a-minute retries-400", flags="--timeout 5s", fail="bad-request", pass_="same-body"
    ),
    case("no-timeout", "20 minutes", fail="silent-server stream-stall", pass_="slow-answer"),
    case("fallback=other patient-with-fallback", "its fallback", fail="silent-server"),
    case("no-stream-timeout", fail="stream-stall", pass_="silent-server"),
    case("long-timeout", warn="silent-server stream-stall"),
    case("short-timeout", warn="slow-answer", pass_="silent-server", sanitized=True),
    case("accepts-stalled-stream", "timed out, and then", fail="stream-stall", sanitized=True),
    case("quits-on-first-event", warn="stream-first-error"),
    case("prefers-seconds", "4000 ms", warn="retry-after-conflict"),
    case("bad-ms-hides-seconds", "soon", warn="retry-after-conflict"),
    case("ignores-message-hint", warn="retry-after-body"),
    case("overflows-timer", "never paused", fail="retry-after-overflow"),
    case("waits-any-hint", "5 minutes", warn="retry-after-overflow"),
    case("no-date-on-529", "529", fail="retry-after-overload"),
    case("no-pause-on-502", "502", warn="server-errors", pass_="overload-503"),
    case("shares-count", warn="every-call", sanitized=True),
    case("calls=a,b,c ignores-calls trusts-later-calls", "request 3 was", warn="every-call"),
    case("leaks-connections", "opened new ones", warn="connection-leak", sanitized=True),
    case("drains-pool", "runs dry", flags="--timeout 8s", warn="connection-leak"),
    case("waits-on-event waits-long-hint", pass_="retry-after-long overload-503"),
    case("local-date", "time zone", fail="retry-after-date"),
    case("hints-on-429-only", fail="retry-after-overload"),
    case("quits-on-500", "500", warn="server-errors", pass_="overload-503"),
    case("retries-404", "404", fail="client-errors", pass_="bad-request"),
    case("quits-on-quota-word", fail="throttle-wording", pass_="quota slow-down"),
    case("accepts-error-in-200", warn="error-in-200"),
    case("caps-hint", "told to wait 12.00 s", fail="retry-after-seconds retry-after-ms"),
    case("quits-on-hint", "without a retry", fail="retry-after-seconds", pass_="retry-after-long"),
    case("quits-on-hint", flags="--max-wait 1s", pass_="retry-after-seconds retry-after-date"),
    case("quits-on-hint", "a short hint", flags="--max-wait 5s", fail="retry-after-seconds"),
    case("", flags="--max-wait 2m", fail="retry-after-long"),
    case("keeps-first-hint", "told to wait 6.00 s", fail="retry-after-changes"),
    case("retries-long-hint", "told to wait 90.00 s", fail="retry-after-long"),
    case(
        "waits-long-hint", "--speed is 1", "--timeout 5s --speed 1", inconclusive="retry-after-long"
    ),
    case("waits-long-hint", "it waited", pass_="retry-after-long"),
    case("trusts-invalid-hint", "never paused", fail="retry-after-invalid"),
    case("quits-on-invalid-hint", "without a retry", fail="retry-after-invalid"),
    case("quits-on-slow-down", fail="slow-down", pass_="overload-503"),
    case("quits-on-503", fail="overload-503", pass_="overload-529", skip="same-body"),
    case("quits-on-529", fail="overload-529", pass_="slow-down"),
    case("never-pauses", "in 6 processes", fail="slow-down overload-503 overload-529"),
    case("needs-json", fail="error-not-json", pass_="overload-503"),
    case("quits-on-reset", warn="connection-reset"),
    case("grows-prompt", "grew", fail="same-body", sanitized=True),
    case("cuts-prompt", "shrank", fail="same-body"),
    case("empties-body", "to 0", fail="same-body", sanitized=True),
    case("retries-quota", fail="quota", pass_="too-large"),
    case("knows-old-quota-only", "credit_balance_exhausted", fail="quota"),
    case("retries-400", fail="bad-request", pass_="bad-key"),
    case("retries-401", fail="bad-key", pass_="bad-request"),
    case("renews-key", "new credential", pass_="bad-key", sanitized=True),
    case("renews-key retries-401", fail="bad-key"),
    case("swallows-errors quits-on-503", warn="exit-status", skip="backoff-grows jitter"),
    case("retries-too-large", warn="too-large", pass_="quota"),
    case("stacks", "2 × 3", fail="stacking", pass_="bounded", sanitized=True),
    case("no-retry-count", skip="stacking", fail="bounded", flags="--max-attempts 4"),
    case("flat-backoff", warn="backoff-grows"),
    case("no-jitter", warn="jitter", pass_="backoff-grows"),
    case("private-pause", warn="pool-pause", pass_="concurrency", sanitized=True),
    case("unlimited", "all 64 jobs", warn="concurrency", sanitized=True),
    case("ignores-calls", "RETRYLAB_CALLS", skip="pool-pause concurrency"),
    case("own-jobs=200", pass_="pool-pause concurrency"),
    case("own-jobs=200 private-pause", warn="pool-pause"),
    case("own-jobs=200 unlimited", "at least 64 jobs", warn="concurrency"),
    case("first=planner unlimited", "all 64 jobs", warn="concurrency"),
    case("first=planner own-jobs=200 unlimited", warn="concurrency"),
    case("first=planner own-jobs=200", pass_="concurrency"),
    case("first=other fallback=other hammers-fallback", "its fallback", fail="bounded"),
    case("ignores-stream", "RETRYLAB_STREAM", skip=STREAMS),
    case("rejects-streams", "not broken", inconclusive=STREAMS),
    case("replays-stream", warn=STREAMS),
    case("accepts-reset-stream", fail="stream-replay", pass_="stream-error"),
    case("accepts-cut-stream", fail="stream-cut", pass_="stream-error"),
    case("accepts-stream-error", fail="stream-error", pass_="stream-cut"),
    # Other calls, and a turn to another model, are no retries.
    case("calls=a,b,c", pass_="quota bad-key overload-503 same-body bounded stacking stream-cut"),
    case("calls=a,b,c retries-quota quits-on-503", fail="quota overload-503", sanitized=True),
    case("calls=a,b grows-prompt", inconclusive="same-body bounded stacking"),
    case("calls=a,a,a", "3 times anyway", inconclusive="quota bad-key", pass_="error-not-json"),
    case("calls=a,a,a retries-quota", fail="quota", sanitized=True),
    case("calls=a,a quits-on-503 quits-on-hint", inconclusive="overload-503 retry-after-long"),
    # Each kind of call is judged, also behind one that is right.
    case("first=planner", pass_="quota overload-503 same-body bounded exit-status stream-cut"),
    case(
        "first=planner retries-quota quits-on-503 ignores-ms accepts-cut-stream",
        "chat gpt-4o-mini: ",
        fail="quota overload-503 retry-after-ms stream-cut",
        pass_="overload-529",
        sanitized=True,
    ),
    case("first=gpt-4o-mini calls=after-tool retries-400", "after a tool: ", fail="bad-request"),
    case("fallback=other", "another model", pass_="quota retry-after-long bounded"),
    case("fallback=other quits-on-503", "another model", pass_="overload-503 bounded"),
    case(
        "fallback=other hammers-fallback",
        "its fallback",
        fail="quota retry-after-long bounded",
        sanitized=True,
    ),
]
if "sanitize" in RETRYLAB:
    CASES = [case for case in CASES if case.sanitized]

# `make test` runs these, which are short and do not rest on timing.
QUICK = {
    "retries-quota",
    "retries-400",
    "renews-key",
    "quits-on-529",
    "quits-on-reset",
    "needs-json",
    "grows-prompt",
    "ignores-stream",
    "accepts-cut-stream",
    "accepts-error-in-200",
    "calls=a,a,a",
    "stacks",
}

# A busy machine stretches and spreads gaps, which can hide these faults but never invents one.
HIDDEN_BY_LOAD = {
    "trusts-invalid-hint",
    "never-pauses",
    "no-pause-on-502",
    "overflows-timer",
    "no-jitter",
    "flat-backoff",
    "unlimited",
}


def run_case(case):
    for _ in range(5 if HIDDEN_BY_LOAD & {*case.name.split()} else 1):
        done = run(
            "check", "--json", *case.flags, "--", *case.program, status=None, timeout=300, cwd=ROOT
        )
        if done.returncode not in (0, 1) or case.verdicts.items() <= verdicts_of(done).items():
            break
    return done


def verdicts_of(done):
    return {check["id"]: check["verdict"] for check in json.loads(done.stdout)["checks"]}


@pytest.fixture(scope="module")
def runs(request):
    """The future run of each case that pytest selected."""
    selected = [
        item.callspec.params["case"]
        for item in request.session.items
        if getattr(item, "function", None) is test_verdicts
    ]
    pool = ThreadPoolExecutor(RUNS_AT_ONCE)
    yield {case: pool.submit(run_case, case) for case in selected if case.program[0]}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=() if case.name in QUICK else pytest.mark.full) for case in CASES],
    ids=lambda case: case.name,
)
def test_verdicts(case, runs):
    if case not in runs:
        pytest.skip("`make sdks` installs the SDK")
    done = runs[case].result()
    assert done.returncode in (0, 1), done.stderr
    checks = json.loads(done.stdout)["checks"]
    observed = "\n".join(f"{check['id']}: {check['observed']}" for check in checks)
    if case.verdicts:
        assert verdicts_of(done) == {"connects": "pass", **case.verdicts}, observed
    else:
        assert [check["verdict"] for check in checks] == ["pass"] * 43, observed
    assert case.says in observed
    assert done.returncode == ("fail" in case.verdicts.values())

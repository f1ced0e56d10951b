"""A report's assumptions are true, and leave out no key of the scenario."""

import json
import re

import pytest
from support import ROOT, result, run, scenario_file

SCHEMA = json.loads((ROOT / "scenario.schema.json").read_text())
QUICK = ("--engine", "memory", "--no-advice")

# They label a run or judge it, and must move no figure.
NOT_ASSUMED = {("$schema",), ("name",), ("description",), ("expect",)}

# What an object needs before its other keys are accepted and can matter, by its own name.
SETTINGS = {
    "server": {"rpm": 60, "tpm": 9000},
    "models": {"name": "mock", "rpm": 30},
    "slow_down": {"floor_rpm": 5},
    "quota": {"requests": 5},
    "faults": {"kind": "503"},
    "script": {"kind": "503"},
    "replies": {"text": "Yes."},
    "workload": {"rate": 1, "duration": 20},
    "trace": {"path": "first.csv"},
    "load": {"for": 20, "rate": 1},
    "input_tokens": {"median": 5},
    "output_tokens": {"median": 5},
    "prices": {"input": 1, "output": 2},
    "classes": {"name": "mine"},
    "endpoints": {"name": "mine"},
    "strategies": {"name": "mine", "extends": "paced", "max_attempts": 2},
}

# Keys that need other company than that.
OWN_SETTINGS = {
    "status": {"status": 418},
    "after_tokens": {"kind": "stream_cut"},
    "clean": {"kind": "stream_cut"},
    "min": {"min": 1, "max": 9},
    "max": {"min": 1, "max": 9},
    "jobs": {},
    "phase": {"rpm": 60, "window": "fixed"},
    "estimated": {"rpm": 60, "window": "sliding"},
    "refusal": {"refusal": "No."},
    "tool": {"tool": "search"},
    "arguments": {"tool": "search"},
    "hedge_share": {"name": "mine", "extends": "paced", "hedge_after": 1},
    "weights": {"name": "mine", "extends": "paced", "route": "weighted"},
    "cooldown": {"name": "mine", "extends": "paced", "route": "failover"},
    "scale": {"rate": 1, "jobs": 20},
}

# Where any value of the schema's type would not do.
VALUES = {
    "status": 409,
    "rate": 0.5,
    "cached_share": 0.5,
    "hedge_share": 0.5,
    "weights": {"a": 2, "b": 1},
    "headers": {"x-should-retry": "false"},
    "body": "busy",
    "arguments": {"city": "Oslo"},
    "paths": ["/orders"],
    "path": "second.csv",
    "time_column": "time",
    "input_column": "none",
    "output_column": "none",
    "count_column": "none",
    "duration_column": "none",
    "status_column": "none",
    "id_column": "none",
    "attempt_column": "none",
    "strategy": "exponential",
    "extends": "exponential",
    "wraps": "exponential",
    "expect": ["jobs>=1"],
}


def leaves(schema, path=()):
    forms = schema.get("anyOf", [schema])
    for form in forms:
        if "properties" in form:
            for name, inner in form["properties"].items():
                yield from leaves(inner, (*path, name))
            return
        if "items" in form and form["items"].get("type") != "string":
            yield from leaves(form["items"], (*path, 0))
            return
    yield path, schema


def other_value(name, schema):
    forms = schema.get("anyOf", [schema])
    types = [kind for form in forms for kind in form.get("type", [])]
    choices = [choice for form in forms for choice in form.get("enum", []) if choice]
    if name in VALUES:
        return VALUES[name]
    if choices:
        return choices[1]
    if "boolean" in types:
        return not schema.get("default")
    return 7 if {"integer", "number"} & set(types) else "other"


def nest(path, inner):
    """The scenario that has `inner` at `path`."""
    for part in reversed(path):
        inner = [inner] if part == 0 else {part: inner}
    return {"runs": 1, **inner, "strategies": [*inner.get("strategies", []), "no-retry"]}


def assumptions(text):
    return " ".join(re.search(r"^Assumptions\n((?:.+\n)+)", text, re.MULTILINE)[1].split())


def stated(*flags, command="run"):
    return assumptions(
        run(command, *flags, "--verbose", *QUICK[: 3 if command == "run" else 2]).stdout
    )


@pytest.mark.parametrize("in_company", [False, True], ids=["alone", "in company"])
@pytest.mark.parametrize(
    ("path", "schema"),
    [pytest.param(*leaf, id=".".join(map(str, leaf[0]))) for leaf in leaves(SCHEMA)],
)
@pytest.mark.full
def test_each_key_changes_the_assumptions_or_is_refused(tmp_path, path, schema, in_company):
    """Alone a key may be refused. With the keys that it needs, it must be stated."""
    for trace in "first.csv", "second.csv":
        (tmp_path / trace).write_text(
            "time,input_tokens,output_tokens\n1711013400,9,9\n1711013401,9,9\n"
        )
    *parents, name = path
    owner = next((part for part in reversed(parents) if part != 0), None)
    company = OWN_SETTINGS.get(name, SETTINGS.get(owner, {})) if in_company else {}

    def report(inner, status):
        scenario = nest(parents if inner else [], inner)
        for item in [*scenario.get("classes", []), *scenario.get("endpoints", [])]:
            item.setdefault("name", "mine")
        if in_company and name in ("route", "weights", "cooldown"):
            scenario["endpoints"] = [{"name": "a"}, {"name": "b"}]
        if in_company and (owner == "queue" or name == "at_capacity"):
            holder = scenario.get("endpoints", [scenario])[0]
            holder.setdefault("server", {})["capacity"] = 2
        (tmp_path / "keys.json").write_text(json.dumps(scenario))
        return run("run", tmp_path / "keys.json", *QUICK, "--verbose", status=status)

    before = report(company, 0).stdout
    value = "/v1/*" if (owner, name) == ("faults", "path") else other_value(name, schema)
    after = report({**company, name: value}, 0 if in_company else None)
    if after.returncode:
        assert after.returncode == 2
        assert parents[0] in after.stderr
    elif path in NOT_ASSUMED:
        assert re.search("^no-retry .*", before, re.MULTILINE)[0] in after.stdout
    elif path == ("runs",):
        assert "7 runs" in " ".join(after.stdout.split())
    else:
        assert assumptions(after.stdout) != assumptions(before)
        assert not in_company or "No effect" not in after.stdout


def test_the_walk_reaches_every_key():
    listed = re.findall(r"^  ([a-z$]\S*)", run("list", "keys").stdout, re.MULTILINE)
    walked = {".".join(map(str, path)).replace(".0", ".N") for path, _ in leaves(SCHEMA)}
    assert walked == {key for key in listed if not any(o.startswith(f"{key}.") for o in listed)}


@pytest.mark.parametrize(
    ("server", "says", "never"),
    [
        ({"models": [{"name": "mo*", "rpm": 60}]}, "Limits for mo*: 60 requests a minute.", "none"),
        (
            {"models": [{"name": "big", "rpm": 6}], "rpm": 60},
            "big (which no simulated job asks for): 6 requests a minute. "
            "Limits for other models: 60",
            "none",
        ),
        ({"script": [{"kind": 503, "times": 50}, "ok"]}, "the first 51 replies", "first 2"),
        ({"faults": ["503", {"status": 418}]}, "503 on 100% of requests; status 418", "unknown"),
        ({"rpd": 60, "window": "fixed"}, "clears each day", "minute"),
        ({"tpm": 9000}, "the larger of its input and max_tokens", "Failed requests"),
        ({"tpm": 9000, "dialect": "azure"}, "its input plus max_tokens", "No effect"),
        ({"rpm": 60, "dialect": "azure"}, "Each 1 s is held to its share", "bucket"),
    ],
    ids=json.dumps,
)
def test_what_is_stated_is_true(tmp_path, server, says, never):
    text = stated(scenario_file(tmp_path, server=server, strategies=["no-retry"]))
    assert says in text
    assert never not in text.replace("Faults: none", "")


def test_a_rate_is_stated_with_its_duration():
    text = stated("--rate", 2, "--set", "workload.duration=5m", "-s", "no-retry")
    assert "600 jobs arriving at random, 2 a second on average for 300 s" in text


@pytest.mark.parametrize(
    ("server", "setting"),
    [
        ({"rpm": 60, "window": "sliding"}, "server.burst=3"),
        ({"tpm": 9000}, "server.burst=3"),
        (
            {"rpm": 9, "window": "fixed", "models": [{"name": "mock", "rpm": 60}]},
            "server.models.mock.burst=3",
        ),
        ({}, "server.window=fixed"),
        ({"rpd": 60}, "server.enforce_per=10"),
        ({"tpm": 9000, "dialect": "azure"}, "server.enforce_per=10"),
        ({"tpm": 9000}, "server.count_failed=false"),
        ({"tpm": 9000}, "server.ietf_headers=true"),
        ({}, "server.rate_headers=false"),
        ({}, "server.retry_after=date"),
        (
            {"dialect": "anthropic", "quota": {"requests": 9}},
            "server.quota.code=credit_balance_exhausted",
        ),
        ({"rpm": 60}, "strategies.naive.jitter=full"),
        ({"rpm": 60}, "strategies.no-retry.base=3"),
    ],
    ids=json.dumps,
)
def test_a_key_that_changes_no_figure_is_said_to_have_no_effect(tmp_path, server, setting):
    faults = [{"kind": 503, "rate": 0.1}]
    path = scenario_file(
        tmp_path, server={**server, "faults": faults}, workload={"jobs": 100}, runs=1
    )
    assert f"No effect here: {setting.split('=')[0]}, which needs" in stated(path, "--set", setting)
    changed = result("run", path, "--set", setting, *QUICK)
    assert changed["strategies"] == result("run", path, *QUICK)["strategies"]


def test_a_burst_can_wait_for_the_limit_or_the_window_that_is_tried():
    flags = ("--jobs", 50, "--workers", 50, "--set", "server.burst=10", "-s", "no-retry")
    text = stated("--tpm", 10**6, *flags, "--vary", "server.rpm=60,600", command="sweep")
    assert "bursts of at most 10 requests" in text
    assert "No effect" not in text
    points = result("sweep", "--rpm", 60, *flags, "--vary", "server.window=bucket,sliding")[
        "points"
    ]
    assert [point["strategies"][0]["succeeded"] for point in points] == [10, 50]

"""The schema, the parser, --help and the docs say the same."""

import json
import re

import pytest
from support import ROOT, refusal, result, run, scenario_file

pytestmark = pytest.mark.full

jsonschema = pytest.importorskip("jsonschema")

SCHEMA_TEXT = (ROOT / "scenario.schema.json").read_text()
SCHEMA = json.loads(SCHEMA_TEXT)
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
QUICK = ("--runs", 1, "--engine", "memory", "--no-advice")


def entries(*args):
    return re.findall(r"^  ([a-z$]\S*)", run(*args).stdout, re.MULTILINE)


def page(name):
    return (ROOT / "docs" / name).read_text()


def table_rows(text, heading):
    """The cells of each row, in the tables whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [row.split("|")[1:-1] for table in tables for row in table.splitlines()]


def paths_in(schema, prefix=""):
    for form in schema.get("anyOf", []):
        yield from paths_in(form, prefix)
    if "items" in schema:
        yield from paths_in(schema["items"], f"{prefix}N.")
    for name, inner in schema.get("properties", {}).items():
        assert inner["description"]
        yield prefix + name
        yield from paths_in(inner, f"{prefix}{name}.")


def test_the_file_is_what_the_binary_prints():
    assert run("show", "schema").stdout == SCHEMA_TEXT, "run `make schema`"
    jsonschema.Draft7Validator.check_schema(SCHEMA)


def test_help_leads_to_the_keys_of_the_schema():
    assert "`retrylab list keys`" in run("run", "--help").stdout
    assert entries("list", "keys") == list(paths_in(SCHEMA))


def test_built_in_scenarios_are_valid_as_written_and_filled_in():
    names = entries("list", "scenarios")
    assert "batch" in names
    for name in names:
        VALIDATOR.validate(json.loads(run("show", name).stdout))
        VALIDATOR.validate(result("run", name, *QUICK)["scenario"])


def test_scenarios_in_the_docs_are_valid_as_written_and_filled_in(tmp_path):
    text = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    blocks = re.findall(r"^```json\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    scenarios = [
        json.loads(block)
        for block in blocks
        if re.search(r'"(server|workload|\$schema)":', block) and '"format":' not in block
    ]
    assert len(scenarios) >= 3
    for scenario in scenarios:
        VALIDATOR.validate(scenario)
        path = scenario_file(tmp_path, **scenario)
        VALIDATOR.validate(result("run", path, *QUICK, status=None)["scenario"])


@pytest.mark.parametrize(
    "server",
    [
        {"latency": 0.5, "rpm": None, "window": None, "quota": None},
        {"latency": "1m 30.5s", "reject_latency": "2e-2"},
        {"latency": {"median": "250ms", "p99": ".5min"}},
        {"script": [503, "reset", {"kind": 429, "headers": {"a": 1, "b": "c"}, "body": [1]}]},
        {"paths": ["/orders/*"]},
    ],
    ids=json.dumps,
)
def test_both_accept(tmp_path, server):
    scenario = {"server": server, "workload": {"jobs": 1}, "strategies": ["naive"]}
    VALIDATOR.validate(scenario)
    run("run", scenario_file(tmp_path, **scenario), *QUICK)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("sever", {}),
        ("runs", 0),
        ("runs", 1.5),
        ("name", ""),
        ("expect", "success_rate>=1"),
        ("expect", ["success_rate"]),
        ("server", {"rpm": "60"}),
        ("server", {"window": "leaky"}),
        ("server", {"latency": "soon"}),
        ("server", {"latency": {"median": -1}}),
        ("server", {"paths": ["orders"]}),
        ("server", {"faults": [418]}),
        ("server", {"faults": [{"kind": 503, "rate": 2}]}),
        ("server", {"script": [{"kind": 503, "headers": {"a": []}}]}),
        ("workload", {"stream": "yes"}),
        ("strategies", [None]),
        ("strategies", [{"name": "naive", "shared": 1}]),
    ],
    ids=json.dumps,
)
def test_both_refuse(tmp_path, key, value):
    assert not VALIDATOR.is_valid({key: value})
    assert key in refusal("run", scenario_file(tmp_path, **{key: value}))


def test_the_docs_tables_have_every_key_and_no_other():
    pages = "".join(map(page, ["scenarios.md", "strategies.md", "traces.md"]))
    rows = {}
    for cells in table_rows(pages, "Key"):
        for name in re.findall(r"`(.+?)`", cells[0]):
            rows[name] = rows.get(name, "") + " ".join(cells)
    paths = [path.replace(".N", "").split(".") for path in paths_in(SCHEMA)]
    assert set(rows) <= {path[-1] for path in paths}
    # A small object's keys are told in its own row.
    missing = [
        ".".join([*parents, name])
        for *parents, name in paths
        if name not in rows and not (parents and re.search(f'[`"]{name}[`"]', rows[parents[-1]]))
    ]
    assert missing == []


def test_the_docs_give_each_command_the_flags_of_its_help():
    text = page("commands.md")
    commands = entries("--help")
    assert [cells[0].strip(" `").split()[0] for cells in table_rows(text, "Command")] == commands
    documented = {command: set() for command in commands}
    for section in text.split("\n### ")[1:]:
        flags = re.findall(r"--[a-z-]+", "".join(row[0] for row in table_rows(section, "Flag")))
        for command in re.findall(r"`(\w+)`", section.splitlines()[0]) or commands:
            documented[command].update(flags)
    for command in commands:
        flags = re.findall(r"^  (?:-.,|   ) (--\S+)", run(command, "--help").stdout, re.MULTILINE)
        assert documented[command] == set(flags), command

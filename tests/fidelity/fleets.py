"""Real programs, run as fleets against the mock, beside their simulated twins."""

import json
import os
import zlib
from pathlib import Path
from typing import NamedTuple

from trials import VERDICTS, Margins, judge, run, show_progress, side_by_side, simulate

HEADINGS = [
    "Scenario",
    "Client",
    "Runs",
    "Success, %",
    "Twin's",
    "Attempts",
    "Twin's",
    "Gap",
    "Verdict",
]
KEY_COLUMNS = 2
MARGINS = Margins(success=0.02, attempts=0.03)
RUNS = int(os.environ.get("RUNS", "6"))
PYTHON_CPU_S = 1.2  # about what one process uses to start
NODE_CPU_S = 0.6

SCENARIOS = {path.stem: path for path in sorted(Path(__file__).parent.glob("scenarios/*.json"))}
UNSIZED = ("bucket", "outage", "window")  # for programs that choose their own requests


class Client(NamedTuple):
    name: str
    twin: str
    command: str
    scenarios: tuple = tuple(SCENARIOS)
    dialect: str = "openai"


def python(environment):
    return f".tools/{environment}/bin/python"


def python_pool(preset, environment, library, **rest):
    command = f"{python(environment)} tests/fidelity/sdk_pool.py {library}"
    return Client(preset, preset, command, **rest)


def node_pool(preset, library, **rest):
    return Client(preset, preset, f"node tests/fidelity/sdk_pool.mjs {library}", **rest)


STACKED = "--sdk-retries $RETRYLAB_WORKERS"
WITH_PACKAGE = f"env PYTHONPATH=packages/python {python('sdks')}"
ONE_LINE = "tests/packages/one_line.py"
CLIENTS = [
    python_pool("openai-python", "sdks", "openai"),
    python_pool("anthropic-python", "sdks", "anthropic", dialect="anthropic"),
    python_pool("tenacity", "libraries", "tenacity"),
    python_pool("tenacity-stacked", "libraries", "tenacity-stacked"),
    python_pool("urllib3", "frameworks", "urllib3"),
    python_pool("aws-legacy", "frameworks", "aws-legacy", dialect="bedrock"),
    python_pool("aws-standard", "frameworks", "aws-standard", dialect="bedrock"),
    python_pool("aws-adaptive", "frameworks", "aws-adaptive", dialect="bedrock"),
    python_pool("google-genai", "frameworks", "google", dialect="gemini"),
    python_pool("google-genai-retry", "frameworks", "google-retry", dialect="gemini"),
    node_pool("aws-js", "aws", dialect="bedrock"),
    node_pool("openai-node", "openai"),
    node_pool("openai-node-7", "openai-7"),
    node_pool("anthropic-node", "anthropic", dialect="anthropic"),
    node_pool("langchain-js", "langchain"),
    node_pool("vercel-ai", "vercel"),
    node_pool("p-retry", "p-retry"),
    Client(
        "stacked-python",
        "sdk-stacked",
        f"{python('sdks')} tests/clients/textbook.py {STACKED}",
        UNSIZED,
    ),
    Client("stacked-node", "sdk-stacked", f"node tests/clients/textbook.mjs {STACKED}", UNSIZED),
    Client("adaptive-python", "adaptive", f"{WITH_PACKAGE} examples/adaptive.py", UNSIZED),
    *(
        Client(
            f"adaptive-python-{sdk}", "adaptive", f"{WITH_PACKAGE} {ONE_LINE} {sdk}", dialect=sdk
        )
        for sdk in ("openai", "anthropic")
    ),
    Client("adaptive-node", "adaptive", "node examples/adaptive.mjs", UNSIZED),
    Client(
        "adaptive-node-anthropic",
        "adaptive",
        "node examples/adaptive.mjs anthropic",
        UNSIZED,
        "anthropic",
    ),
]


class Trial(NamedTuple):
    scenario: str
    client: Client
    run: int

    @property
    def seed(self):
        """Its own, so that no two clients share their luck, and the same whatever else is run."""
        return zlib.crc32(f"{self.scenario} {self.client.name} {self.run}".encode())


def names():
    return [list(SCENARIOS), [client.name for client in CLIENTS]]


def twin_flags(scenario, client):
    return [SCENARIOS[scenario], "-s", client.twin, "--set", f"server.dialect={client.dialect}"]


def run_fleet(trial):
    flags = [*twin_flags(trial.scenario, trial.client), "--engine", "memory", "--runs", 1]
    rows = run(*flags, "--seed", trial.seed, "--client", trial.client.command)["strategies"]
    row = next(row for row in rows if row.get("observed"))
    show_progress(f"{trial.scenario}, {trial.client.name}, seed {trial.seed}", row)
    return row


def head_start_s(trial):
    processes = json.loads(SCENARIOS[trial.scenario].read_text())["workload"].get("processes", 1)
    return processes * (NODE_CPU_S if trial.client.command.startswith("node") else PYTHON_CPU_S)


def cells_of(scenario, client, real_rows):
    (twin,) = simulate(*twin_flags(scenario, client))
    agreement = judge(real_rows, twin, twin, MARGINS)
    success, attempts = agreement.success, agreement.attempts
    return [
        scenario,
        client.name,
        str(len(real_rows)),
        f"{100 * success.real:.1f}",
        f"{100 * success.simulated:.1f} ± {100 * success.spread:.1f}",
        f"{attempts.real:.0f}",
        f"{attempts.simulated:.0f} ± {attempts.spread:.0f}",
        f"{attempts.gap / attempts.simulated:+.1%}",
        VERDICTS[agreement.verdict],
    ]


def measure(scenarios, client_names):
    """Returns the table's rows."""
    clients = [client for client in CLIENTS if client.name in client_names]
    runs = {
        (scenario, client): [Trial(scenario, client, run) for run in range(RUNS)]
        for scenario in scenarios
        for client in clients
        if scenario in client.scenarios
    }
    trials = [trial for group in runs.values() for trial in group]
    # A client's runs are spread over the whole time, so that one busy spell cannot take them all.
    trials.sort(key=lambda trial: trial.run)
    rows = side_by_side(run_fleet, trials, head_start_s)
    return [cells_of(*pair, [rows[trial] for trial in group]) for pair, group in runs.items()]

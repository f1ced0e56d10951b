"""Real programs, run as fleets against the mock, beside their simulated twins."""

import json
from pathlib import Path
from typing import NamedTuple

from trials import VERDICTS, judge, run, show_progress, side_by_side, simulate

HEADINGS = ["Scenario", "Client", "Success, %", "Twin's", "Attempts", "Twin's", "Gap", "Verdict"]
KEY_COLUMNS = 2
SEEDS = (1, 2)
PYTHON = ".tools/sdks/bin/python"
PYTHON_CPU_S = 2.2  # about what one process uses, most of it to start
NODE_CPU_S = 1.2


class Client(NamedTuple):
    name: str
    twin: str
    command: str


SCENARIOS = {path.stem: path for path in sorted(Path(__file__).parent.glob("scenarios/*.json"))}
CLIENTS = [
    Client("openai-python", "openai-python", f"{PYTHON} tests/fidelity/sdk_pool.py openai"),
    Client("openai-node", "openai-node", "node tests/fidelity/sdk_pool.mjs openai"),
    Client(
        "anthropic-python", "anthropic-python", f"{PYTHON} tests/fidelity/sdk_pool.py anthropic"
    ),
    Client("anthropic-node", "anthropic-node", "node tests/fidelity/sdk_pool.mjs anthropic"),
    Client(
        "stacked-python",
        "sdk-stacked",
        f"{PYTHON} tests/clients/textbook.py --sdk-retries $RETRYLAB_WORKERS",
    ),
    Client(
        "stacked-node",
        "sdk-stacked",
        "node tests/clients/textbook.mjs --sdk-retries $RETRYLAB_WORKERS",
    ),
    Client("adaptive-python", "adaptive", f"{PYTHON} examples/adaptive.py"),
    Client("adaptive-node", "adaptive", "node examples/adaptive.mjs"),
]


class Trial(NamedTuple):
    scenario: str
    client: Client
    seed: int


def names():
    return [list(SCENARIOS), [client.name for client in CLIENTS]]


def twin_flags(scenario, client):
    dialect = "anthropic" if client.twin.startswith("anthropic") else "openai"
    return [SCENARIOS[scenario], "-s", client.twin, "--set", f"server.dialect={dialect}"]


def run_fleet(trial):
    flags = [*twin_flags(trial.scenario, trial.client), "--engine", "memory", "--runs", 1]
    rows = run(*flags, "--seed", trial.seed, "--client", trial.client.command)["strategies"]
    row = next(row for row in rows if row.get("observed"))
    show_progress(f"{trial.scenario}, {trial.client.name}, seed {trial.seed}", row)
    return row


def head_start_s(trial):
    processes = json.loads(SCENARIOS[trial.scenario].read_text())["workload"].get("processes", 1)
    return processes * (PYTHON_CPU_S if trial.client.command.startswith(PYTHON) else NODE_CPU_S)


def cells_of(scenario, client, real_rows):
    (twin,) = simulate(*twin_flags(scenario, client))
    agreement = judge(real_rows, twin, twin)
    success, attempts = agreement.success, agreement.attempts
    return [
        scenario,
        client.name,
        f"{100 * success.real:.1f}",
        f"{100 * success.simulated:.1f} ± {100 * success.spread:.1f}",
        f"{attempts.real:.0f}",
        f"{attempts.simulated:.0f} ± {attempts.spread:.0f}",
        f"{attempts.gap / attempts.simulated:+.1%}",
        VERDICTS[agreement.verdict],
    ]


def measure(scenarios, client_names):
    """Returns the table's rows."""
    pairs = [(s, client) for s in scenarios for client in CLIENTS if client.name in client_names]
    trials = [Trial(*pair, seed) for seed in SEEDS for pair in pairs]
    rows = side_by_side(run_fleet, trials, head_start_s)
    return [cells_of(*pair, [rows[Trial(*pair, seed)] for seed in SEEDS]) for pair in pairs]

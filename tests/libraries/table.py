"""Usage: table.py RETRYLAB [NAME...]

Runs `retrylab check` on each named library, or on all, and rewrites its column and its version in
docs/data/libraries.csv. The full results are kept in libraries/NAME.json, beside RETRYLAB.
"""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path("tests/libraries")
FRAMEWORKS = HERE / "frameworks"
TABLE = Path("docs/data/libraries.csv")
# Many calls and an exit status belong to the program, not to the library.
SKIPPED = {"pool-pause", "concurrency", "every-call", "connection-leak", "exit-status"}
# Settings that could turn tracing on, or change what a client does.
DROPPED = ("LANGCHAIN_", "LANGSMITH_", "OTEL_", "OPENAI_", "ANTHROPIC_", "RETRYLAB_")
DROPPED += ("GOOGLE_", "GEMINI_", "AWS_", "LITELLM_")


def output(*command):
    return subprocess.check_output(command, text=True).strip()


def python(environment, client, *packages):
    program = f".tools/{environment}/bin/python"
    show = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"
    return (
        [program, HERE / client],
        lambda: [f"{name} {output(program, '-c', show, name)}" for name in packages],
    )


def node(folder, client, *packages):
    def version(name):
        return json.loads(Path(folder, "node_modules", name, "package.json").read_text())["version"]

    return ["node", client], lambda: [f"{name} {version(name)}" for name in packages]


# For each column: its client's command, and a function that lists the installed versions.
LIBRARIES = {
    "openai-py": python("sdks", "openai_python.py", "openai"),
    "anthropic-py": python("sdks", "anthropic_python.py", "anthropic"),
    "openai-js": node(".", HERE / "openai_node.mjs", "openai"),
    "anthropic-js": node(".", HERE / "anthropic_node.mjs", "@anthropic-ai/sdk"),
    "google-genai": python("frameworks", "genai_python.py", "google-genai"),
    "boto3": python("frameworks", "boto3_python.py", "boto3"),
    "litellm": python("frameworks", "litellm_python.py", "litellm", "openai"),
    "tenacity": python("libraries", "tenacity_python.py", "tenacity", "openai"),
    "langchain": node(
        FRAMEWORKS, FRAMEWORKS / "langchain.mjs", "@langchain/openai", "@langchain/core", "openai"
    ),
    "vercel": node(FRAMEWORKS, FRAMEWORKS / "vercel.mjs", "ai", "@ai-sdk/openai"),
    "curl": ([HERE / "curl.sh"], lambda: ["curl " + output("curl", "--version").split()[1]]),
}


def measure(retrylab, name, checks):
    command, versions = LIBRARIES[name]
    result = subprocess.run(
        [retrylab, "check", "--json", "--only", ",".join(checks), "--", *command],
        env={key: value for key, value in os.environ.items() if not key.startswith(DROPPED)},
        stdout=subprocess.PIPE,
        text=True,
    )
    saved = retrylab.parent / "libraries" / f"{name}.json"
    saved.parent.mkdir(exist_ok=True)
    saved.write_text(result.stdout)
    if result.returncode not in (0, 1):
        sys.exit(f"{name} could not be checked, so its column is unchanged. See {saved}.")
    verdicts = {check["id"]: check["verdict"] for check in json.loads(result.stdout)["checks"]}
    return {"Version": "; ".join(versions()), **verdicts}


def rewrite(name, column):
    old = {row["Check"]: row for row in csv.DictReader(TABLE.read_text().splitlines())}
    with TABLE.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Check", *LIBRARIES])
        for label, cell in column.items():
            row = old.get(label, {}) | {name: cell}
            writer.writerow([label, *(row.get(library, "not run") for library in LIBRARIES)])


def main():
    names = sys.argv[2:] or list(LIBRARIES)
    if len(sys.argv) < 2 or not set(names) <= set(LIBRARIES):
        sys.exit(f"{__doc__}\nNames: {' '.join(LIBRARIES)}")
    retrylab = Path(sys.argv[1]).resolve()
    os.chdir(Path(__file__).resolve().parents[2])
    listed = re.findall(r"^  ([a-z0-9-]+)  ", output(retrylab, "list", "checks"), re.MULTILINE)
    checks = [check for check in listed if check not in SKIPPED]
    for name in names:
        print(f"Checking {name}", flush=True)
        rewrite(name, measure(retrylab, name, checks))


if __name__ == "__main__":
    main()

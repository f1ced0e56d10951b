"""Runs the retrylab commands that the README and the docs show, and checks the output shown."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import RETRYLAB, ROOT, SDK_PYTHON, free_port, serve

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]

# A reader's own things, and the stand-ins for them. Checks and live runs are cut short, since
# tests of their own run them in full.
QUICK = shlex.join([sys.executable, "-S", str(ROOT / "tests/clients/quick.py")])
SERVICE = ROOT / "tests/libraries/frameworks/express_service.mjs"
STAND_INS = [
    ("build/retrylab", "retrylab"),
    ("python (job|agent).py", QUICK),
    ("--service '[^']*'", f'--service "node {SERVICE} $PORT"'),
    (r":\d+/ask", ":$PORT/ask"),
    ("node job.js", QUICK),
    ("'retry-after-*'", "'retry-after-long*'"),
    (
        r"check (--strict |--json |--baseline \S+ |--(?:before|reply-text|service|tools) .*? )?-- ",
        r"check \1--only bad-key -- ",
    ),
    ("https://gateway.example", "$GATEWAY"),
    ("--rate 5 --jobs 300", "--rate 5 --jobs 3"),
    (r"(--engine live|--client '[^']*')", r"\1 --jobs 8"),
    ("retrylab serve", "timeout --preserve-status 2 retrylab serve --port 0"),
]

pytestmark = pytest.mark.skipif("sanitize" in RETRYLAB, reason="the plain build runs these")


def examples_of(page):
    """Yields each example's script, and the output and exit status that the page shows for it."""
    text = page.read_text(encoding="utf-8")
    for language, block in re.findall(
        r"^```(sh|console)\n(.*?)^```", text, re.DOTALL | re.MULTILINE
    ):
        if language == "console":
            script, _, shown = block.replace("\\\n", " ").removeprefix("$ ").partition("\n")
            shown, _, status = shown.partition("$ echo $?\n")
            yield script, shown, int(status or 0)
        elif re.search(r"retrylab (?!#)\w", block) and "sudo" not in block:
            yield re.sub(r"^make .*\n", "", block, flags=re.MULTILINE), "", 0
    if page == PAGES[0]:
        yield from ((cell, "", 0) for cell in re.findall(r"\| `(retrylab [^`]*)` \|", text))


EXAMPLES = [example for page in PAGES for example in examples_of(page)]
# A page gives the reader a file to save as its name, a colon and a block.
FILES = {
    name: content
    for page in PAGES
    for name, content in re.findall(
        r"`(\S+)`:\n\n```json\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL
    )
    if "/" not in name
}


def play(script, folder, gateway):
    (folder / "retrylab").symlink_to(RETRYLAB)
    for name in ["examples", "include", ".tools"]:
        (folder / name).symlink_to(ROOT / name)
    (folder / "calls.csv").write_text("time,input_tokens,output_tokens\n2030-01-01 09:00,9,9\n")
    for name, content in FILES.items():
        (folder / name).write_text(content)
    for pattern, stand_in in STAND_INS:
        script = re.sub(pattern, stand_in, script)
    variables = {"PATH": f"{folder}:{os.environ['PATH']}", "GATEWAY": gateway, "GATEWAY_KEY": "k"}
    variables["PORT"] = str(free_port())
    return subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    with serve("--rpm", 1000) as gateway, ThreadPoolExecutor(3) as pool:
        yield {
            script: pool.submit(play, script, tmp_path_factory.mktemp("docs"), gateway.url)
            for script, *_ in EXAMPLES
        }


@pytest.mark.full
@pytest.mark.parametrize(
    ("script", "shown", "status"), EXAMPLES, ids=[each[0][:70] for each in EXAMPLES]
)
def test_an_example_runs_and_prints_what_is_shown(outcomes, script, shown, status):
    if ".tools/sdks" in script and not SDK_PYTHON.exists():
        pytest.skip("the Python SDKs are not installed")
    if "--service" in script and not (SERVICE.parent / "node_modules").exists():
        pytest.skip("the Node frameworks are not installed")
    done = outcomes[script].result()
    assert done.returncode == status, done.stdout + done.stderr
    for excerpt in shown.split("...\n"):
        assert excerpt in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    rules = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("scripts/mk/*.mk")])
    for target in re.findall(r"(?:^|`|sudo )make ([a-z-]+)[ `\n]", text, re.MULTILINE):
        assert re.search(rf"^{target}:", rules, re.MULTILINE), target


def test_the_manual_stays_small():
    manual = [page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")]
    assert len(manual) <= 20
    assert sum(len(text.split()) for text in manual) <= 45_000

"""Our package is not pushed where the SDK with max_retries=10 does as well."""

from support import result, rows, run


def words(*args):
    return " ".join(run(*args).stdout.split())


def test_it_follows_sdk_default_among_the_defaults():
    names = list(rows(result("run", "--rpm", 60, "--jobs", 5)))
    assert names[names.index("sdk-default") + 1] == "sdk-patient"


def test_the_verdict_says_what_it_is_when_it_wins():
    report = words("run", "outage-503", "-s", "sdk-default", "-s", "sdk-patient")
    assert "sdk-patient is the official SDK with max_retries=10." in report


def test_the_verdict_offers_it_beside_adaptive_only_where_it_does_as_well():
    both = ["-s", "sdk-patient", "-s", "adaptive", "--engine", "memory"]
    short = ["--set", "server.faults.0.until=63"]
    assert "max_retries=10 (sdk-patient) does as well" in words("run", "outage-503", *both, *short)
    assert "max_retries=10" not in words("run", "batch", *both)


def test_explain_puts_it_first_for_stray_errors(tmp_path):
    log = tmp_path / "log.csv"
    lines = (f"{1800000000 + i},job-{i},0,{200 if i % 10 else 503}\n" for i in range(600))
    log.write_text("timestamp,request_id,attempt,status\n" + "".join(lines))
    best, *others = result("explain", log)["cures"]
    assert best["change"] == "sdk-patient"
    assert 1 <= best["makespan_vs_oracle"] < 1.1
    assert "adaptive" in [cure["change"] for cure in others]
    report = words("explain", log)
    assert "is the strategy sdk-patient (the SDK with max_retries=10" in report
    assert "adaptive()" not in report

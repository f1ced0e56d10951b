"""Reservations, output counted as it is produced, cache reads, and faults for one model or path."""

import pytest
from pytest import approx
from support import CHAT, request, result, rows, run, scenario_file


@pytest.fixture(params=["memory", "http"])
def engine(request):
    return request.param


@pytest.fixture
def simulate(engine, tmp_path):
    def row_of(server, workload, strategy="no-retry"):
        path = scenario_file(
            tmp_path, server=server, workload=workload, strategies=[strategy], runs=1
        )
        return rows(result("run", path, "--engine", engine, "--no-advice"))[strategy]

    return row_of


SIZES = {"input_tokens": 1000, "output_tokens": 100, "max_tokens": 4000}


@pytest.mark.parametrize("window", ["fixed", "sliding"])
def test_a_reservation_is_settled_at_the_output_rate(simulate, window):
    server = {"tpm": 20000, "output_rate": 5, "window": window}
    assert simulate(server, {"jobs": 20, **SIZES})["succeeded"] == 20000 // 5000
    # One at a time, each leaves 1,500 behind, and the last needs 5,000.
    row = simulate(server, {"jobs": 20, "workers": 1, **SIZES})
    assert row["succeeded"] == 15000 // 1500 + 1
    assert row["refused_by"] == {"tpm": 9}


@pytest.mark.parametrize("window", ["bucket", "fixed", "sliding"])
@pytest.mark.parametrize("strategy", ["oracle", "sdk-default"])
def test_hints_and_the_oracle_foresee_a_refund(simulate, window, strategy):
    server = {"tpm": 7000, "output_rate": 1, "window": window, "latency": 3, "reject_latency": 0}
    row = simulate(server, {"jobs": 2, **SIZES}, strategy)
    assert (row["succeeded"], row["makespan_s"]) == (2, 6)
    assert row["wasted_calls"] == (strategy != "oracle")


def test_a_provisioned_deployment_admits_any_size_while_it_has_room(simulate):
    server = {"dialect": "azure", "provisioned": True, "tpm": 6000, "latency": 100}
    assert simulate(server, {"jobs": 3, **SIZES})["succeeded"] == 1
    # 1,000 + 4 x 4,000 leaves a debt of 11,000. It is 1,000 at 100 s, when 15,600 come back.
    assert simulate(server, {"jobs": 2, **SIZES}, "oracle")["makespan_s"] == 200


def test_anthropic_counts_output_as_it_is_produced(simulate):
    server = {"dialect": "anthropic", "otpm": 600, "latency": {"median": 0, "per_token": 0.001}}
    workload = {"output_tokens": 1000}
    assert simulate(server, {"jobs": 5, **workload})["succeeded"] == 5
    # The first leaves a debt of 400, and 10 tokens come back each second.
    row = simulate(server, {"jobs": 2, "workers": 1, **workload}, "oracle")
    assert row["makespan_s"] == approx(1 + 40.1 + 1)
    assert simulate(server, {"jobs": 2, "workers": 1, **workload})["refused_by"] == {"otpm": 1}


@pytest.mark.parametrize(
    ("server", "served"),
    [({"itpm": 2000}, 10), ({"tpm": 2000, "dialect": "anthropic"}, 10), ({"tpm": 2000}, 2)],
)
def test_cache_reads_have_their_own_charge_and_price(simulate, server, served):
    prices = {"input": 3, "output": 15, "cached": 0.3}
    row = simulate(
        server, {"jobs": 20, "input_tokens": 1000, "cached_share": 0.8, "prices": prices}
    )
    assert row["succeeded"] == served
    assert row["cost"] == approx(served * (200 * 3 + 800 * 0.3 + 200 * 15) / 1e6)


def test_a_lasting_load_is_judged_by_its_settled_cost(simulate):
    row = simulate({"tpm": 30000, "output_rate": 5}, {"rate": 0.1, **SIZES})
    assert row["long_run"]["utilisation"] == approx(6 * 1500 / 30000)


@pytest.mark.parametrize(
    ("selector", "served"),
    [
        ({"model": "mo*"}, 0),
        ({"model": "big"}, 3),
        ({"path": "*/mock/chat/completions"}, 0),
        ({"path": "/chat/completions"}, 0),
        ({"path": "/v1/chat/completions"}, 0),
        ({"path": "/chat"}, 3),
        ({"path": "/v1/messages"}, 3),
        ({"path": "/*", "model": "big"}, 3),
    ],
)
def test_a_fault_strikes_only_what_it_selects(simulate, selector, served):
    server = {"dialect": "azure", "faults": [{"kind": "503", **selector}]}
    assert simulate(server, {"jobs": 3})["succeeded"] == served


def test_a_held_fault_leaves_other_models_up(tmp_path):
    path = scenario_file(
        tmp_path,
        server={"faults": [{"kind": "503", "model": m, "first": 1, "hold": 60} for m in "ab"]},
        classes=[
            {"name": m, "strategy": "no-retry", "workload": {"jobs": 4, "workers": 1, "model": m}}
            for m in "abc"
        ],
    )
    assert [row["succeeded"] for row in result("run", path)["strategies"]] == [0, 0, 4]


def test_the_report_says_which_limit_refused():
    flags = ("--rpm", 100, "--tpm", 5000, "--jobs", 12, "-s", "no-retry", "--verbose")
    assert "tokens a minute (2)" in run("run", *flags).stdout.split("Which limit refused")[1]


@pytest.mark.parametrize(("model", "cost"), [("anthropic.claude-3-haiku", 1500), ("nova", 1100)])
def test_bedrock_settles_at_the_models_rate(simulate, model, cost):
    workload = {"jobs": 20, "workers": 1, "model": model, **SIZES}
    row = simulate({"dialect": "bedrock", "tpm": 20000, "window": "fixed"}, workload)
    assert row["succeeded"] == 15000 // cost + 1


def test_the_live_engine_reads_a_binary_stream():
    flags = ["--set", "server.dialect=bedrock", "--set", "workload.stream=true", "--jobs", 1]
    flags += ["--set", 'server.faults=["stream_error"]', "--engine", "live", "--speed", 50]
    row = rows(result("run", *flags, "-s", "no-retry", "--runs", 1))["no-retry"]
    assert row["replies"] == {"stream_error": 1}


def test_serve_faults_one_path_or_model(mock):
    faults = [{"kind": "503", "path": "/a/*"}, {"kind": "500", "model": "primary"}]
    server = mock(paths=["/a/*", "/b/*"], faults=faults)
    assert [request(server, path).status for path in ("/a/1", "/b/1")] == [503, 200]
    bodies = [{**CHAT, "model": model} for model in ("primary", "backup")]
    assert [request(server, body=body).status for body in bodies] == [500, 200]


def test_a_trace_brings_its_cache_reads(simulate, tmp_path):
    (tmp_path / "calls.csv").write_text(
        "time,input_tokens,cache_read_input_tokens,output_tokens\n1711013400,100,9000,10\n"
    )
    workload = {"trace": "calls.csv", "prices": {"input": 3, "output": 15, "cached": 0.3}}
    row = simulate({"dialect": "anthropic", "tpm": 1000}, workload)
    assert row["cost"] == approx((100 * 3 + 9000 * 0.3 + 10 * 15) / 1e6)

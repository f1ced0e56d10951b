"""On bursty and on real traffic, `adaptive` does no worse than `full-jitter-shared`."""

import pytest
from support import generated_trace, real_trace, result, rows, scenario_file

# Each trace's mean rates a minute. A request's tokens are the larger of its input and output.
MEAN_RATES = {
    "AzureLLMInferenceTrace_code.csv": {"rpm": 154, "tpm": 315_533},
    "AzureLLMInferenceTrace_conv.csv": {"rpm": 332, "tpm": 384_195},
    "mooncake_conversation_trace.jsonl": {"rpm": 204, "tpm": 2_456_247},
}
LONG = [pytest.mark.full, pytest.mark.plain]


@pytest.mark.parametrize("window", ["bucket", "sliding", "fixed"])
@pytest.mark.parametrize("factor", [0.8, 1.5])
@pytest.mark.parametrize("limit", ["rpm", "tpm"])
@pytest.mark.parametrize("trace", ["generated", *(pytest.param(n, marks=LONG) for n in MEAN_RATES)])
def test_it_succeeds_as_often_and_wastes_no_more(tmp_path, trace, limit, factor, window):
    if trace == "generated":
        path, made = generated_trace(tmp_path)
        totals = {"rpm": len(made), "tpm": sum(max(row[1:]) for row in made)}
        mean_rate = totals[limit] * 60000 / made[-1][0]
    else:
        path, mean_rate = real_trace(trace), MEAN_RATES[trace][limit]
    scenario = scenario_file(
        tmp_path,
        server={limit: round(factor * mean_rate), "window": window},
        workload={"trace": str(path)},
        strategies=["adaptive", "full-jitter-shared"],
        runs=1,
    )
    both = rows(result("run", scenario, "--engine", "memory", "--no-advice"))
    ours, theirs = both["adaptive"], both["full-jitter-shared"]
    assert ours["success_rate"] >= theirs["success_rate"] - 0.001
    assert ours["wasted_calls"] <= theirs["wasted_calls"] + 0.01 * ours["jobs"]

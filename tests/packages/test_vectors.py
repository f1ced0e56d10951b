"""Replays the C strategy's decisions through the port. The recorder's header gives the format."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from retrylab._interface import Action, Allowance, Call, Code, Ending, Reason, Reply, Step
from retrylab._policy import Job, Policy

RECORDER = (
    Path(os.environ.get("RETRYLAB", "build/retrylab")).parent / "tests/vectors/record_adaptive"
)


class SplitMix64:
    def __init__(self, state):
        self.state = int(state)

    def __call__(self):
        bits = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return ((bits ^ bits >> 31) >> 11) / 2**53


def reply_of(fields):
    return Reply(
        fields["status"],
        Ending(fields["ending"]),
        Code(fields["code"]),
        fields["hint_us"],
        Allowance(**fields["requests"]),
        Allowance(**fields["tokens"]),
        fields["output_tokens"] > 0,
        fields["used_tokens"],
        fields["should_retry"],
    )


@pytest.mark.parametrize("seed", ["1", "2"])
def test_it_decides_as_the_c_does(seed):
    policies, jobs, seen = {}, defaultdict(Job), set()
    for line in subprocess.check_output([RECORDER, seed], text=True).splitlines():
        event = json.loads(line)
        random = SplitMix64(event["random"])
        arguments = [Call(random=random, **event["call"]), jobs[event["job"]]]
        if "reply" in event:
            arguments.append(reply_of(event["reply"]))
        if event["process"] not in policies:
            policies[event["process"]] = Policy(event["rpm"], event["tpm"])
        step = getattr(policies[event["process"]], event["event"])(*arguments)
        step = step and step._replace(why="")
        assert step == (Step(**event["step"]) if "step" in event else None), line
        assert random.state == int(event["random_after"]), line
        if step:
            seen.add(step.reason.name if step.action == Action.GIVE_UP else step.action.name)
    of_the_host = {Reason.MAX_ATTEMPTS.name, Reason.DEADLINE.name, Action.GIVE_UP.name}
    assert seen == {*Action.__members__, *Reason.__members__} - of_the_host

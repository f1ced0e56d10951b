"""Full jitter against a bucket at twice its rate, written plainly in SimPy.

Usage: simpy_model.py JOBS. Prints its counts and the CPU time of the simulation alone, as JSON.
"""

import json
import math
import random
import sys
import time

import simpy

RPM = 600
JOBS_PER_S = 20
LATENCY_S = 1
REJECT_LATENCY_S = 0.02
MAX_ATTEMPTS = 5
MAX_ELAPSED_S = 60


class Bucket:
    def __init__(self, env):
        self.env = env
        self.level = RPM
        self.updated_s = 0

    def ask(self):
        """Returns None to admit, or else the hint. A refusal takes what is left."""
        self.level = min(RPM, self.level + (self.env.now - self.updated_s) * RPM / 60)
        self.updated_s = self.env.now
        admitted = self.level >= 1
        self.level = max(0, self.level - 1)
        return None if admitted else math.ceil(60 / RPM)


def job(env, bucket, counts, latencies_s):
    due_s = env.now
    for attempt in range(1, MAX_ATTEMPTS + 1):
        counts["attempts"] += 1
        hint_s = bucket.ask()
        if hint_s is None:
            yield env.timeout(LATENCY_S)
            latencies_s.append(env.now - due_s)
            return
        yield env.timeout(REJECT_LATENCY_S)
        wait_s = hint_s + random.random()
        if attempt == MAX_ATTEMPTS or env.now + wait_s - due_s > MAX_ELAPSED_S:
            return
        yield env.timeout(wait_s)


def arrivals(env, jobs, counts, latencies_s):
    bucket = Bucket(env)
    for _ in range(jobs):
        yield env.timeout(random.expovariate(JOBS_PER_S))
        env.process(job(env, bucket, counts, latencies_s))


def main():
    random.seed(1)
    env = simpy.Environment()
    counts, latencies_s = {"attempts": 0}, []
    env.process(arrivals(env, int(sys.argv[1]), counts, latencies_s))
    started_s = time.process_time()
    env.run()
    cpu_s = time.process_time() - started_s
    print(json.dumps({**counts, "succeeded": len(latencies_s), "cpu_s": cpu_s}))


main()

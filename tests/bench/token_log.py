"""A log from a known limit on tokens, whose refusals have no sizes."""

from random import Random


def write_log(path, rows, tpm, seed):
    """A bucket of tokens, under a load that is 0.6 and 1.6 times its rate in turn."""
    random, now_s, level = Random(seed), 0, tpm
    with path.open("w") as file:
        file.write("timestamp,request_id,attempt,status,input_tokens,output_tokens,duration_s\n")
        for job in range(rows):
            gap_s = random.expovariate(tpm / 60 / 1000 * (1.6 if now_s // 300 % 2 else 0.6))
            now_s, level = now_s + gap_s, min(tpm, level + gap_s * tpm / 60)
            tokens = random.randint(400, 1200), random.randint(100, 300)
            served = sum(tokens) <= level
            level -= served * sum(tokens)
            outcome = "200,{},{},1.5".format(*tokens) if served else "429,,,0.02"
            file.write(f"{1.8e9 + now_s:.3f},{job},0,{outcome}\n")

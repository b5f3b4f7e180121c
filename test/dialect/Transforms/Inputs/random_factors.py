"""Prints a model whose entries each send messages through one random factor over pairs."""

import random
import sys

HEADER = """use nn (normal)
dim seq, label = 9, channel = 2, bucket = 5, rank = 2
param full: [bucket, channel, label, label'] ~ normal(1)
param u, v: [bucket, label, rank] ~ normal(1)
param w: [bucket, channel, rank] ~ normal(1)
"""

SCORES = [
    "full[bucket: k]",
    "u[bucket: k] * v[bucket: k, label: label'] * w[bucket: k]",
    "dot(u, v[label: label'], w, rank)[bucket: k]",
    "u[bucket: k] * v[bucket: 4 - k][label: label'] * w[bucket: 0]",
    "full[bucket: k] * weights",
]


def distance(rng):
    return rng.choice(["seq - seq'", "seq' - seq", "abs(seq - seq')", "2 * (seq - seq')"])


def index(rng):
    shifted = f"({distance(rng)} + {rng.randint(-2, 4)})"
    return rng.choice(
        [
            shifted,
            f"{shifted} // {rng.randint(2, 3)}",
            f"{shifted} % {rng.randint(2, 5)}",
            f"select(seq < seq', {rng.randint(0, 4)}, {shifted})",
            f"({shifted} > 0) + 2 * (seq + 1 == seq')",
            f"{shifted} + (marks > 0)",
        ]
    )


def condition(rng):
    test = f"{distance(rng)} {rng.choice(['<', '<=', '==', '!=', '>'])} {rng.randint(-2, 3)}"
    return rng.choice([test, f"not ({test})", f"({test} or marks > 0)", f"({test} and seq' > 0)"])


def entry(rng, number):
    apart = rng.choice(["seq != seq'", "seq < seq'", "abs(seq - seq') >= 2"])
    masks = [apart, condition(rng)]
    rng.shuffle(masks)
    return f"""
entry f{number}(x: [seq, label], marks: int[seq], weights: [seq, seq'])
    -> (loss: [seq, label], score: []) {{
  k = clamp({index(rng)}, 0, 4)
  field = mean_field {{
    variable z: [seq] over label
    variable parent: [seq, channel] over seq' where {masks[0]}
    factor parent * z * z[seq: seq', label: label'] * {rng.choice(SCORES)} where {masks[1]}
    z.logits = x
    update parent
    update z
  }}
  return field.z.logits, expected_score(field)
}}"""


if __name__ == "__main__":
    generator = random.Random(int(sys.argv[1]))
    print(HEADER + "\n".join(entry(generator, number) for number in range(int(sys.argv[2]))))

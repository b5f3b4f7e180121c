"""A PyTorch side on the GPU. It speaks as bench.peers.serving does."""

import json
import os
import statistics
import sys
import time

import torch

from bench.gpu.bundle import WORKLOADS
from bench.peers import pytorch
from bench.peers.serving import Subject

WARMUP = 3


def time_steps(subject: Subject, count: int) -> dict[str, float]:
    """Afterwards it gives its spare memory back, since the sides share the GPU."""
    for _ in range(WARMUP):
        subject.step()
    torch.cuda.reset_peak_memory_stats()
    times = []
    for _ in range(count):
        torch.cuda.synchronize()
        start = time.perf_counter()
        subject.step()
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start) / subject.steps_in_call)
    peak = torch.cuda.max_memory_allocated() / 2**20
    torch.cuda.empty_cache()
    return {"ms": statistics.median(times), "peak_mib": peak}


def main() -> None:
    name, mode = sys.argv[1:]
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    pytorch.set_up(threads=4)
    torch.set_float32_matmul_precision("high")
    workload = next(workload for workload in WORKLOADS if workload.name == name)
    subject = pytorch.make_subject(workload, mode == "compiled", "bf16", "cuda")
    print(json.dumps(time_steps(subject, 1)), file=replies, flush=True)
    for line in sys.stdin:
        print(json.dumps(time_steps(subject, int(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()

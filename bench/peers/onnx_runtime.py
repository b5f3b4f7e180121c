"""The ONNX Runtime sides, on models that PyTorch exports once."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers.serving import Subject
from bench.processes import run
from bench.workloads import Workload
from bench.workshop import peer_command, read_lines


def exported_path(workload: Workload) -> Path:
    return workload.folder / f"torch-{version('torch')}-{version('transformers')}.onnx"


def generate(session: Any, workload: Workload, tokens: Any) -> list[int]:
    model, names = workload.model, [port.name for port in session.get_inputs()]
    empty = np.zeros((1, model.heads, 0, model.width // model.heads), np.float32)
    feeds, added = [tokens, *[empty] * (2 * model.layers)], []
    for _ in range(workload.length):
        feeds = session.run(None, dict(zip(names, feeds, strict=True)))
        added.append(feeds[0].item())
    return added


def make_subject(workload: Workload, threads: int, tiny: bool) -> Subject:
    import onnxruntime

    if not exported_path(workload).exists():
        run(peer_command("export", workload, threads, tiny))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(
        exported_path(workload), options, ["CPUExecutionProvider"]
    )
    example = read_lines(workload.examples)[0]
    if workload.kind == "generate":
        return Subject(lambda: generate(session, workload, np.array([example["tokens"]])))
    feeds = {name: np.array([values]) for name, values in example.items()}
    return Subject(lambda: session.run(None, feeds)[0])

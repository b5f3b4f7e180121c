"""ONNX Runtime on the fused graph. Its int8 quantises activations as they come."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime

from bench.engines.files import made_once
from bench.engines.peers.bert_graph import FusedGraph, feeds
from bench.engines.peers.checkpoint import Tokens, converted_path
from bench.engines.workloads import Model, Storage, Workload
from bench.machine import cpu_flags

PACKAGE = "onnxruntime"


def quantise(source: Path, path: Path) -> None:
    from onnx import TensorProto
    from onnxruntime.quantization import QuantType, quantize_dynamic

    flags = cpu_flags()
    quantize_dynamic(
        source,
        path,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        # Without VNNI, sums of 8-bit weights saturate.
        reduce_range="sse4_1" in flags and flags.isdisjoint({"avx512_vnni", "avx_vnni"}),
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )


def convert(model: Model, storage: Storage) -> Path:
    path = converted_path(model, PACKAGE, f"{storage}.onnx")
    if storage == "f32":
        return made_once(path, lambda draft: FusedGraph(model).save(draft))
    return made_once(path, lambda draft: quantise(convert(model, "f32"), draft))


def load(path: Path, _: Workload, threads: int) -> Callable[[Tokens], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda tokens: session.run(None, feeds(tokens))[0]

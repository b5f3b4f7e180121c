"""OpenVINO at fixed sizes. Its int8 is NNCF's calibrated quantisation for transformers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import openvino

from bench.engines.files import made_once
from bench.engines.peers.bert_graph import PlainGraph, feeds
from bench.engines.peers.checkpoint import Tokens, converted_path, read_tokens
from bench.engines.workloads import Model, Storage, Workload

PACKAGE = "openvino"


def read_plain(model: Model, folder: Path) -> Any:
    PlainGraph(model).save(folder / "plain.onnx")
    network = openvino.Core().read_model(folder / "plain.onnx")
    (folder / "plain.onnx").unlink()
    return network


def quantise(model: Model) -> Any:
    import nncf

    network = openvino.Core().read_model(convert(model, "f32") / "model.xml")
    texts = [feeds(tokens[None]) for tokens in read_tokens(model.calibration)]
    return nncf.quantize(
        network, nncf.Dataset(texts), model_type=nncf.ModelType.TRANSFORMER, subset_size=len(texts)
    )


def convert(model: Model, storage: Storage) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        network = read_plain(model, folder) if storage == "f32" else quantise(model)
        openvino.save_model(network, folder / "model.xml", compress_to_fp16=False)

    return made_once(converted_path(model, PACKAGE, storage), write)


def load(path: Path, workload: Workload, threads: int) -> Callable[[Tokens], Any]:
    core = openvino.Core()
    network = core.read_model(path / "model.xml")
    network.reshape({port.any_name: [workload.batch, workload.length] for port in network.inputs})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda tokens: request.infer(feeds(tokens), share_outputs=True)[0]

"""A checkpoint of transformers, and a workload's examples, as arrays."""

import json
from importlib.metadata import version
from pathlib import Path

import ml_dtypes  # noqa: F401 (it gives NumPy bf16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from bench.engines.workloads import Model
from bench.workshop import read_lines

Floats = NDArray[np.float32]
Tokens = NDArray[np.int32]


class Checkpoint:
    def __init__(self, model: Model) -> None:
        self.config = json.loads((model.checkpoint / "config.json").read_text())
        self.file = safe_open(model.checkpoint / "model.safetensors", "numpy")
        self.names = {modern_name(name): name for name in self.file.offset_keys()}

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self.file.get_tensor(self.names[name]), np.float32)

    def joined_heads(self, layer: int, part: str) -> Floats:
        """The weights or the biases of BERT's queries, keys and values, as one matmul has them."""
        prefix = f"encoder.layer.{layer}.attention.self"
        roles = ["query", "key", "value"]
        return np.concatenate([self[f"{prefix}.{role}.{part}"] for role in roles])


def modern_name(name: str) -> str:
    name = name.removeprefix("bert.").removeprefix("model.")
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")


def converted_path(model: Model, package: str, name: str) -> Path:
    """Another release of the package converts anew."""
    return model.folder / f"{package}-{version(package)}" / name


def read_tokens(path: Path) -> Tokens:
    return np.array([line["tokens"] for line in read_lines(path)], np.int32)

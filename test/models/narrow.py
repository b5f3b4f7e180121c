"""Makes folders with `weft quantize`, and reads them as formats.md describes them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from programs import WEFT, Argument, Program, Tensors, read_weights, run

SOURCE = Path(__file__).with_name("quantized.weft")


def save_weights(folder: Path, tensors: Tensors) -> Path:
    folder.mkdir()
    save_file(tensors, folder / "weights.safetensors")
    return folder


def storage_of(folder: Path) -> dict:
    return json.loads((folder / "config.json").read_text())["storage"]


def decode_rows(kind: str, data: np.ndarray, rows: int, length: int) -> np.ndarray:
    blocks = math.ceil(length / 64)
    size = blocks * (64 if kind == "int8" else 36) + 4
    data = data[: rows * size].reshape(rows, size)
    scales, body = data[:, -4:].copy().view(np.float32), data[:, :-4]
    if kind == "int8":
        return body.view(np.int8)[:, :length] * scales.astype(np.float64)
    body = body.reshape(rows, blocks, 36)
    steps, bases = body[..., 0:4:2, None], body[..., 1:4:2, None].view(np.int8)
    words = body[..., 4:].reshape(rows, blocks, 8, 1, 4)
    nibbles = np.concatenate([words & 15, words >> 4], axis=3).reshape(rows, blocks, 2, 32)
    return (nibbles.astype(np.float64) * steps + bases).reshape(rows, -1)[:, :length] * scales


def read_reals(folder: Path) -> Tensors:
    """The parameters that a folder stands for."""
    tensors = read_weights(folder)
    reals = {name: each.double() for name, each in tensors.items() if "/" not in name}
    for name, storage in storage_of(folder).items():
        if "along" not in storage:
            continue
        shape, along = storage["shape"], storage["along"]
        order = [axis for axis in range(len(shape)) if axis not in along] + along
        length = math.prod(shape[axis] for axis in along)
        data = tensors[name].view(torch.uint8).numpy()
        rows = torch.tensor(decode_rows(storage["type"], data, math.prod(shape) // length, length))
        if "balance" in storage:
            rows *= tensors[storage["balance"]].flatten()
        reals[name] = rows.reshape([shape[axis] for axis in order]).permute(*np.argsort(order))
    return reals


@dataclass(frozen=True)
class Sizes:
    """Of `quantized.weft`."""

    width: int = 70
    inner: int = 200
    head: int = 3
    depth: int = 24
    vocab: int = 101

    @property
    def source(self) -> list[Argument]:
        return [SOURCE, *(f"-D{name}={size}" for name, size in vars(self).items())]

    def draw_weights(self) -> Tensors:
        """A few rows are all at the ends of their range, and one is all zeros."""
        width, heads = self.width, (self.head, self.depth)
        shapes = {
            "table": (self.vocab, width),
            "up": (width, self.inner),
            "down": (self.inner, width),
            "split": (width, *heads),
            "merge": (*heads, width),
            "bias": (self.inner,),
            "norm.scale": (width,),
            "norm.bias": (width,),
        }
        generator = torch.Generator().manual_seed(width)
        weights = {name: torch.randn(shape, generator=generator) for name, shape in shapes.items()}
        weights["up"][:, :3] = weights["table"][:3].T.copy_(torch.tensor([3.0, -3.0, 0.0]))
        return weights

    def draw_examples(self, lengths: list[int]) -> list[dict]:
        generator = torch.Generator().manual_seed(self.width)
        return [
            {
                "x": torch.randn(seq, self.width, generator=generator).tolist(),
                "y": torch.randn(seq, self.head, self.depth, generator=generator).tolist(),
                "tokens": torch.randint(self.vocab, (seq,), generator=generator).tolist(),
            }
            for seq in lengths
        ]

    def quantize(self, folder: Path, kind: str, *flags: Argument) -> Path:
        wide = save_weights(folder / "wide", self.draw_weights())
        run(WEFT, "quantize", *self.source, wide, f"--to={kind}", "-o", folder / kind, *flags)
        return folder / kind


def program_for(weights: Path, verb: str, *flags: Argument, source: Path = SOURCE) -> Program:
    return Program([WEFT, verb, source, "--config", weights, *flags, "--"], weights)

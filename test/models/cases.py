"""The models under test, and random examples for them.

Each costs a build, so prefer one of these to a new one.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from transformers import XLNetConfig, XLNetLMHeadModel

from programs import WEFT, XLNET, Argument, Example, Program, Tensors, read_weights, run

ODD_SIZES = {"n_layer": 3, "d_model": 18, "n_head": 3, "d_inner": 37, "vocab_size": 53}


@dataclass
class Case:
    """XLNet at one size, with the same weights in transformers and in Weft."""

    folder: Path
    checkpoint: Path
    settings: dict[str, float]
    lengths: Sequence[Sequence[int]]
    """The lengths of the examples in each of a few consecutive batches."""
    only: str = "encode,predict,pretrain"
    """What `compiled` holds."""

    def load_reference(self) -> XLNetLMHeadModel:
        model = XLNetLMHeadModel.from_pretrained(self.checkpoint).double().eval()
        # transformers makes this table in float32, whatever the model's type.
        table = model.transformer.positional_embedding
        model.transformer.positional_embedding = lambda *arguments: table(*arguments).double()
        return model

    @cached_property
    def weights(self) -> Path:
        return import_checkpoint(self.checkpoint, self.folder / "weights")

    @property
    def flags(self) -> list[Argument]:
        defines = [f"-D{name}={value}" for name, value in self.settings.items()]
        return [XLNET, "--config", self.weights, *defines]

    @cached_property
    def compiled(self) -> Program:
        run(WEFT, "build", *self.flags, "--only", self.only, "-o", self.folder / "program")
        return Program([self.folder / "program"], self.weights)

    @cached_property
    def interpreted(self) -> Program:
        return Program([WEFT, "interpret", *self.flags, "--"], self.weights)

    @cached_property
    def vocab(self) -> int:
        return XLNetConfig.from_pretrained(self.checkpoint).vocab_size

    @property
    def batch_size(self) -> int:
        return len(self.lengths[0])

    def batches(self, count: int | None = None) -> list[list[Example]]:
        generator = random.Random(0)
        return [
            [
                random_example(generator, length, self.vocab)
                for length in self.lengths[index % len(self.lengths)]
            ]
            for index in range(count or len(self.lengths))
        ]


def random_example(generator: random.Random, length: int, vocab: int) -> Example:
    """It keeps a token of rank 0, since transformers lets a target with no key see every key."""
    targets = generator.sample(range(length), max(1, length // 4))
    ranks = [0] * length
    for rank, position in enumerate(generator.sample(targets, len(targets)), start=1):
        ranks[position] = rank
    return {
        "tokens": generator.choices(range(vocab), k=length),
        "segments": sorted(generator.choices(range(3), k=length)),
        "ranks": ranks,
        "targets": targets,
    }


def flatten(batches: Sequence[Sequence]) -> list:
    return [item for batch in batches for item in batch]


def import_checkpoint(checkpoint: Path, weights: Path) -> Path:
    run(WEFT, "import", XLNET, checkpoint, "-o", weights)
    return weights


def as_weft_tensors(model: XLNetLMHeadModel, folder: Path) -> Tensors:
    """The model's parameters, under Weft's names and in its layouts."""
    model.float().save_pretrained(folder / "checkpoint")
    return read_weights(import_checkpoint(folder / "checkpoint", folder / "imported"))


@torch.no_grad()
def random_model(config: XLNetConfig) -> XLNetLMHeadModel:
    """No bias is zero, no gain is one and attention is far from uniform, so every term matters."""
    model = XLNetLMHeadModel(config)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        mean = 1 if name.endswith("layer_norm.weight") else 0
        parameter.normal_(mean, config.d_model**-0.5, generator=generator)
    return model


def make_case(
    folder: Path, model: XLNetLMHeadModel, lengths: Sequence[Sequence[int]], **settings: float
) -> Case:
    model.save_pretrained(folder / "checkpoint")
    return Case(folder, folder / "checkpoint", settings, lengths)


def odd_case(folder: Path, **changes: object) -> Case:
    """No size is a multiple of a vector's. Memory fills over two batches. Weights decay."""
    config = XLNetConfig(**ODD_SIZES | {"mem_len": 9, "reuse_len": 6, "dropout": 0.0} | changes)
    lengths = [[7, 13, 2], [17, 3, 9], [5, 11, 33]]
    training = {"rate": 0.003, "warmup": 3, "clip": 1.5, "decay": 0.3}
    return make_case(folder, random_model(config), lengths, length=12, predictions=3, **training)


def wide_case(folder: Path) -> Case:
    """Heads as deep as the released models', and lengths of several tiles. No weight decays."""
    sizes = {"n_layer": 2, "d_model": 128, "n_head": 2, "d_inner": 200, "vocab_size": 301}
    config = XLNetConfig(**sizes, mem_len=70, reuse_len=40, dropout=0.0)
    lengths = [[131, 37], [101, 257], [64, 129]]
    training = {"rate": 0.002, "warmup": 2, "clip": 0.5, "decay": 0}
    return make_case(folder, random_model(config), lengths, length=80, predictions=13, **training)

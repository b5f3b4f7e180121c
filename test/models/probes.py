"""Runs the models in fields/, which wrap the examples, with weights that a test chooses."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from agreement import assert_agree, assert_all_agree
from programs import EXAMPLES, WEFT, Example, Program, Tensors

FIELDS = Path(__file__).parent / "fields"
on_both_engines = pytest.mark.parametrize("engine", ["interpret", "run"])


def defines(settings: Mapping[str, object]) -> list[str]:
    return [f"-D{name}={str(value).lower()}" for name, value in settings.items()]


def load(
    engine: str,
    model: str,
    folder: Path,
    weights: Tensors,
    settings: Mapping[str, object],
    only: str | None = None,
) -> Program:
    """A model uses only the files beside it, so all are copied into one folder."""
    for source in [EXAMPLES, FIELDS]:
        shutil.copytree(source, folder, dirs_exist_ok=True)
    file = folder / "weights.safetensors"
    save_file({name: value.detach().float().contiguous() for name, value in weights.items()}, file)
    flags = [*defines(settings), *(["--only", only] if only else [])]
    return Program([WEFT, engine, folder / f"{model}.weft", *flags, "--"], file)


def random_weights(shapes: Mapping[str, Sequence[int]]) -> Tensors:
    generator = torch.Generator().manual_seed(0)
    return {
        name: torch.randn(shape, generator=generator).double().requires_grad_()
        for name, shape in shapes.items()
    }


def random_sentences(lengths: Sequence[int], vocab: int) -> list[Example]:
    generator = torch.Generator().manual_seed(0)
    return [{"words": torch.randint(vocab, [n], generator=generator).tolist()} for n in lengths]


def probing_loss(logits: torch.Tensor) -> torch.Tensor:
    """As the wrappers weigh a matrix, so that no two elements have one gradient."""
    rows, columns = (torch.arange(size) for size in logits.shape)
    return (logits * (rows[:, None] + 2 * columns).cos()).sum()


def assert_outputs_and_gradients(
    program: Program,
    entry: str,
    examples: Sequence[Example],
    weights: Tensors,
    reference: Callable[[list[int]], Tensors],
) -> None:
    file = program.weights.with_name("gradients.safetensors")
    actual = program.call(entry, examples, "--batch", len(examples), "--grad", file)
    expected = [reference(example["words"]) for example in examples]
    assert_all_agree(actual, expected)
    loss = torch.stack([outputs["loss"] for outputs in expected]).mean()
    gradients = torch.autograd.grad(loss, list(weights.values()))
    assert all(gradient.any() for gradient in gradients)
    assert_agree(load_file(file), dict(zip(weights, gradients, strict=True)))

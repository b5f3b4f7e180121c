"""Transformer-XL agrees with its formulas, and its memory stands for the text before."""

import dataclasses
import random

import pytest
import torch
from safetensors.torch import load_file

from agreement import assert_agree, assert_all_agree, assert_differ
from cases import flatten
from probes import load
from reference import mean_loss
from transformer_xl import Settings, TransformerXL

LENGTHS = [[5, 1, 9], [3, 11, 2], [17, 4, 1]]
VARIANTS = {
    "adaptive": Settings(),
    "norm-first": Settings(norm_first=True, shared_biases=False),
    "same-length": Settings(same_length=True, clamp_length=4),
    "no-memory": Settings(memory_length=0),
    "untied": Settings(cut3=22, tied_projections=False),
    "one-projection": Settings(divisor=1, cut2=0),
    "no-projection": Settings(divisor=1, embed=10),
    "one-cluster": Settings(divisor=1, embed=10, cut1=0, cut2=0),
}


def shifted(text: list[int]) -> dict[str, list[int]]:
    return {"tokens": text[:-1], "following": text[1:]}


def random_batches(tokens) -> list[list[dict]]:
    generator = random.Random(0)
    return [[shifted(generator.choices(tokens, k=n + 1)) for n in row] for row in LENGTHS]


def start(engine, settings, folder, model="transformer_xl"):
    reference = TransformerXL(settings)
    reference.log_probabilities([0])
    reference.memories.clear()
    flags = dataclasses.asdict(settings)
    return load(engine, model, folder, reference.weights, flags, "score"), reference


def check_losses_and_gradients(program, reference, batches, file):
    """Returns the names of the weights that have no gradient."""
    expected = [[reference.score(each, row) for row, each in enumerate(rows)] for rows in batches]
    flags = ["--batch", len(batches[0]), "--carry-memory", "--grad", file]
    assert_all_agree(program.call("score", flatten(batches), *flags), flatten(expected))
    gradients = torch.autograd.grad(mean_loss(expected[-1]), list(reference.weights.values()))
    gradients = dict(zip(reference.weights, gradients, strict=True))
    # Where the true gradient is 0, the dense softmaxes of the reference leave rounding.
    idle = {name for name, gradient in gradients.items() if gradient.abs().max() < 1e-12}
    assert_agree(load_file(file), gradients | {name: 0 * gradients[name] for name in idle})
    return idle


@pytest.mark.parametrize(
    ("engine", "variant"), [*(("interpret", name) for name in VARIANTS), ("run", "adaptive")]
)
def test_losses_and_gradients(engine, variant, tmp_path):
    program, reference = start(engine, VARIANTS[variant], tmp_path)
    batches = random_batches(range(reference.settings.vocab))
    idle = check_losses_and_gradients(program, reference, batches, tmp_path / "gradients")
    assert not [name for name in idle if not name.startswith("rare.2")]


@pytest.mark.parametrize("engine", ["interpret", "run"])
@pytest.mark.parametrize(
    ("tokens", "empty"),
    [(range(6), {"rare.0.table", "rare.1.table"}), (range(14, 23), {"rare.0.table"})],
    ids=["all-common", "all-rare"],
)
def test_clusters_that_no_token_is_in(engine, tokens, empty, tmp_path):
    program, reference = start(engine, Settings(), tmp_path)
    idle = check_losses_and_gradients(program, reference, random_batches(tokens), tmp_path / "g")
    assert {name for name in idle if name.endswith("table")} == empty


@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        ("interpret", Settings(memory_length=30)),
        ("interpret", Settings(memory_length=30, norm_first=True, clamp_length=4)),
        ("interpret", Settings(same_length=True)),
        ("run", Settings(memory_length=30)),
    ],
    ids=["full", "norm-first", "same-length", "compiled"],
)
def test_chunks_with_full_memory_equal_one_long_pass(engine, settings, tmp_path):
    program, _ = start(engine, settings, tmp_path)
    text = random.Random(0).choices(range(settings.vocab), k=31)
    chunks = [shifted(text[begin : end + 1]) for begin, end in [(0, 7), (7, 8), (8, 21), (21, 30)]]

    def in_chunks(*flags):
        results = program.call("score", chunks, *flags)
        return [{"loss": torch.cat([result["loss"] for result in results])}]

    whole = program.call("score", [shifted(text)])
    assert_all_agree(in_chunks("--carry-memory"), whole, 1e-5)
    assert_differ(in_chunks(), whole)


@pytest.mark.parametrize("variant", ["adaptive", "untied", "one-cluster"])
def test_generation_has_the_probability_of_every_token(variant, tmp_path):
    (tmp_path / "whole.weft").write_text(
        "use transformer_xl (log_probabilities, read, seq, vocab)\n"
        "entry score(tokens: vocab[seq]) -> (all: [seq, vocab]) {\n"
        "  return log_probabilities(read(tokens))\n"
        "}\n"
    )
    program, reference = start("interpret", VARIANTS[variant], tmp_path, "whole")
    [result] = program.call("score", [{"tokens": [3, 22, 9, 0]}])
    assert_agree(result, {"all": reference.log_probabilities([3, 22, 9, 0])})

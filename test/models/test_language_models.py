"""GPT-2 and Transformer-XL learn running text from nothing, and continue it."""

import dataclasses
import random

import pytest

from probes import defines
from programs import EXAMPLES, WEFT, Program, Trained, run
from toys import RHYMES, rhymes
from transformer_xl import Settings

# Transformer-XL has the sizes at which other tests compile it, so that kernels are shared.
TRANSFORMER_XL = dataclasses.asdict(Settings()) | {"length": 4, "rate": 0.02, "unit": "words"}
GPT2 = {"layers": 1, "vocab": 32, "position": 64, "width": 16, "head": 2, "depth": 8, "inner": 32}
GPT2 |= {"input_drop": 0, "attention_drop": 0, "drop": 0, "length": 48, "rate": 0.02}
LINES = 3000


def couplets(seed: int) -> str:
    """Only the first word of a line tells what the others are."""
    lines = rhymes().splitlines(keepends=True)[: len(RHYMES)]
    return "".join(random.Random(seed).choices(lines, k=LINES))


def command(example, settings):
    return [WEFT, "run", EXAMPLES / f"{example}.weft", *defines(settings), "--"]


def train(example, settings, folder) -> Trained:
    program = Program(command(example, settings), folder / "run")
    for seed, name in enumerate(["train.txt", "held-out.txt"]):
        (folder / name).write_text(couplets(seed))
    flags = ["--data", folder / "train.txt", "--out", program.weights, "--steps=800", "--threads=1"]
    run(*program.command, "train", *flags)
    return Trained(program, "pretrain", folder / "held-out.txt")


@pytest.fixture(scope="module")
def transformer_xl(tmp_path_factory) -> Trained:
    return train("transformer_xl", TRANSFORMER_XL, tmp_path_factory.mktemp("transformer-xl"))


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory) -> Trained:
    return train("gpt2", GPT2, tmp_path_factory.mktemp("gpt2"))


@pytest.mark.parametrize("example", ["transformer_xl", "gpt2"])
def test_it_learns_and_continues_a_text(request, example):
    model = request.getfixturevalue(example)
    # A line holds two bits.
    least = 2 * LINES / len(couplets(1))
    assert 0.95 * least < model.evaluate()["bits_per_character"] < 3 * least
    generator = dataclasses.replace(model, task="generate")
    for first, second in RHYMES:
        # Training hardly ever sees a shorter or a longer context.
        prompt = f"on log\n{first} in {second} , {first}"
        text = generator.predict("", "--prompt", prompt, "--greedy", "--length=20")
        assert text.startswith(f"{prompt} on {second}")


def test_transformer_xl_scores_better_with_memory_than_without(transformer_xl):
    forgetful = command("transformer_xl", TRANSFORMER_XL | {"memory_length": 0})
    program = Program(forgetful, transformer_xl.program.weights)
    without = dataclasses.replace(transformer_xl, program=program).evaluate()
    assert transformer_xl.evaluate()["perplexity"] < 0.9 * without["perplexity"]

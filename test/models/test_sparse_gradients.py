"""A step that visits only some rows of a table gives the weights that PyTorch's dense one does."""

import random
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from agreement import assert_agree
from programs import WEFT, read_weights, run, write_lines
from tiers import slow

SOURCE = Path(__file__).with_name("tables.weft")
ITEMS, STEPS = 30011, 4


def first_weights():
    torch.manual_seed(0)
    return {"table": torch.randn(ITEMS, 5) / 2, "bias": torch.zeros(ITEMS), "mix": torch.randn(5)}


def draw_examples(lengths):
    draw, rows = random.Random(0), [0, 1, 6, 7, 20000, ITEMS - 1]
    return [
        {"ids": [draw.choice([*rows, draw.randrange(ITEMS)]) for _ in range(length)], "other": 7}
        for length in lengths
    ]


def train(folder, rule, examples, *flags, out="run", steps=STEPS):
    save_file(first_weights(), folder / "start.safetensors")
    flags = ["--data", write_lines(folder / "data.jsonl", examples), "--steps", steps, *flags]
    flags += ["--weights", folder / "start.safetensors", "--out", folder / out]
    run(WEFT, "run", SOURCE, f"-Drule={rule}", "--", "train", *flags)
    return read_weights(folder / out)


def trained_by_pytorch(rule, examples):
    weights = {name: each.double().requires_grad_() for name, each in first_weights().items()}
    table, bias, mix = weights.values()
    optimizer = (torch.optim.Adagrad if rule == "adagrad" else torch.optim.SGD)(
        weights.values(), lr=0.1
    )
    ids = torch.tensor([row for example in examples for row in example["ids"]])
    for _ in range(STEPS):
        optimizer.zero_grad()
        ((table[ids] * table[7]) @ mix + bias[ids] - 1).square().mean().backward()
        if rule == "clipped":
            torch.nn.utils.clip_grad_norm_(weights.values(), 0.1)
        optimizer.step()
    return {name: each.detach() for name, each in weights.items()}


@pytest.mark.parametrize("rule", ["sgd", "clipped", slow("adagrad")])
def test_optimisers_match_pytorch(rule, tmp_path):
    examples = draw_examples([9, 4])
    assert_agree(train(tmp_path, rule, examples), trained_by_pytorch(rule, examples))


@pytest.mark.parametrize("rule", ["sgd", slow("lazy"), slow("decaying")])
def test_rows_of_earlier_batches_leave_no_trace(rule, tmp_path):
    """Micro-batches go through all rows, as does a batch that has most of them."""
    examples = draw_examples([3, 1, 20000, 2, 5, 0, 4, 9])
    sparse = train(tmp_path, rule, examples, steps=8)
    dense = train(tmp_path, rule, examples, "--accumulate", 2, out="dense", steps=8)
    assert_agree(sparse, dense)
    changed = (sparse["table"] != first_weights()["table"]).any(1)
    assert changed.all() if rule == "decaying" else 0 < changed.sum() < ITEMS / 2

"""What a result may depend on, and what it may not."""

import pytest
import torch
from safetensors.torch import load_file

from agreement import assert_agree, assert_all_agree
from cases import flatten

ROUNDING = 1e-5


def with_other_tokens(example, positions, vocab):
    tokens = [
        (token + 1) % vocab if position in positions else token
        for position, token in enumerate(example["tokens"])
    ]
    return example | {"tokens": tokens}


def longest_example(case):
    return max(flatten(case.batches()), key=lambda example: len(example["tokens"]))


def logits_after(program, case, example, changes):
    """The example's logits, then its logits after each change of some positions' tokens."""
    variants = [with_other_tokens(example, positions, case.vocab) for positions in changes]
    results = program.call("predict", [example, *variants], "--batch", 1)
    return [result["logits"] for result in results]


@pytest.mark.parametrize("entry", ["encode", "predict"])
def test_result_does_not_depend_on_the_batch(subject, entry):
    case, program = subject
    examples = flatten(case.batches())
    alone = program.call(entry, examples, "--batch", 1)
    assert_all_agree(program.call(entry, examples, "--batch", 4), alone, ROUNDING)
    together = program.call(entry, examples[::-1], "--batch", len(examples))
    assert_all_agree(together[::-1], alone, ROUNDING)


def test_memory_does_not_depend_on_the_batch(subject):
    case, program = subject
    batches = case.batches()
    rows = case.batch_size
    together = program.call("predict", flatten(batches), "--batch", rows, "--carry-memory")
    for row, stream in enumerate(zip(*batches, strict=True)):
        alone = program.call("predict", stream, "--batch", 1, "--carry-memory")
        assert_all_agree(together[row::rows], alone, ROUNDING)


def test_target_sees_neither_itself_nor_later_tokens(subject):
    case, program = subject
    example = longest_example(case)
    ranks = example["ranks"]
    hidden = [
        {position for position, rank in enumerate(ranks) if rank >= ranks[target]}
        for target in example["targets"]
    ]
    original, *changed = logits_after(program, case, example, hidden)
    for index, logits in enumerate(changed):
        assert torch.equal(logits[index], original[index]), f"target {index}"


def test_target_sees_the_token_ranked_just_before_it(subject):
    case, program = subject
    example = longest_example(case)
    ranks = example["ranks"]
    earlier = [{ranks.index(ranks[target] - 1)} for target in example["targets"]]
    original, *changed = logits_after(program, case, example, earlier)
    for index, logits in enumerate(changed):
        assert (logits[index] - original[index]).abs().max() > ROUNDING, f"target {index}"


def test_target_with_no_visible_key_sees_nothing(subject, tmp_path):
    """This is the first word of a sentence that is scored from left to right."""
    case, program = subject
    example = {"tokens": [3, 1, 4, 1, 5], "segments": [0] * 5, "ranks": [1, 2, 3, 4, 5]}
    example["targets"] = [0]
    original, changed = logits_after(program, case, example, [range(5)])
    assert torch.equal(changed, original)

    program.call("predict", [example], "--grad", tmp_path / "gradients.safetensors")
    gradients = load_file(tmp_path / "gradients.safetensors")
    assert gradients["blank"].any()
    assert all(gradient.isfinite().all() for gradient in gradients.values())
    attention = {name: gradients[f"stack.0.{name}"] for name in ["wq", "wk", "wv", "wr", "wo"]}
    assert_agree(attention, {name: torch.zeros_like(value) for name, value in attention.items()})

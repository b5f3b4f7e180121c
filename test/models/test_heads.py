"""Each head of XLNet gives the outputs of its class in transformers, and goes back into it."""

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from agreement import assert_all_agree
from foreign import LABELS, exported, imported, saved, tiny_xlnet
from heads import HEADS, impossible, joint_span, pairs, simple_log_probabilities, span_outputs
from programs import EXAMPLES, WEFT, attempt, write_lines

for_each_head = pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)


@for_each_head
def test_outputs_agree_on_the_way_in_and_on_the_way_back(head, tmp_path):
    model, examples = head.model(), head.examples()
    program = imported(head.example, saved(model, tmp_path), tmp_path, *head.defines)
    actual = program.call(head.entry, examples, "--batch", 5)
    assert_all_agree(actual, [head.expected(model, example) for example in examples])

    again = exported(head.example, program.weights, head.kind)
    assert_all_agree(actual, [head.expected(again, example) for example in examples])
    if "id2label" in head.config:
        assert again.config.id2label == LABELS


@for_each_head
def test_only_the_head_of_a_pretrained_model_is_fresh(head, tmp_path):
    source, weights = EXAMPLES / f"{head.example}.weft", tmp_path / "weights"
    checkpoint = saved(tiny_xlnet(), tmp_path)
    result = attempt(WEFT, "import", source, checkpoint, "-o", weights, *head.defines)
    assert result.returncode == 0, result.stderr

    whole = imported(head.example, saved(head.model(), tmp_path), tmp_path / "whole", *head.defines)
    names, pretrained = (
        set(load_file(folder / "weights.safetensors")) for folder in [whole.weights, weights]
    )
    assert names - pretrained
    assert "fresh" in result.stderr
    assert {name for name in names if f"'{name}'" in result.stderr} == names - pretrained


def test_the_head_of_another_task_is_refused_by_name(tmp_path):
    checkpoint = saved(HEADS["tagger"].model(), tmp_path)
    source = EXAMPLES / "xlnet_classifier.weft"
    result = attempt(WEFT, "import", source, checkpoint, "-o", tmp_path / "weights")
    assert result.returncode == 1
    assert "'classifier.bias'" in result.stderr


def joint_loss(model, example) -> float:
    """As first published, answerability reads the expected start, and not the true one."""
    ends = {"start_positions": example["start"], "end_positions": example["end"]}
    span = span_outputs(model, example, p_mask=impossible(example), **ends).loss
    null, truth = joint_span(model, example)["null"], torch.tensor(float(example["unanswerable"]))
    return (span + functional.binary_cross_entropy_with_logits(null, truth) / 2).item()


def simple_loss(model, example) -> float:
    starts, ends = simple_log_probabilities(model, example)
    return -(starts[example["start"]] + ends[example["end"]]).item() / 2


@pytest.mark.parametrize(("name", "expected"), [("answers", joint_loss), ("simple", simple_loss)])
def test_the_loss_of_a_span(name, expected, tmp_path):
    head = HEADS[name]
    model = head.model()
    program = imported(head.example, saved(model, tmp_path), tmp_path, *head.defines)
    found, absent = pairs()[0], pairs()[2]
    found |= {"start": 2, "end": 5, "unanswerable": False}
    absent |= {"start": absent["pooled"], "end": absent["pooled"], "unanswerable": True}
    data = write_lines(tmp_path / "windows.jsonl", [found, absent])
    [loss] = program.train(data, tmp_path / "run", "--steps=1")
    assert loss == pytest.approx((expected(model, found) + expected(model, absent)) / 2, rel=1e-5)

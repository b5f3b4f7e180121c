"""Outputs, gradients and training agree with transformers' XLNet, which runs in float64."""

from dataclasses import replace

import pytest
from safetensors.torch import load_file

from agreement import assert_agree, assert_all_agree
from cases import as_weft_tensors, flatten, odd_case
from programs import read_weights, write_lines
from reference import Optimizer, Reference, mean_loss

with_and_without_memory = pytest.mark.parametrize("memory", [False, True], ids=["alone", "memory"])


def call_flags(case, memory):
    return ["--batch", case.batch_size, *(["--carry-memory"] if memory else [])]


def check_outputs(case, program, entry, memory):
    batches = case.batches()
    reference = Reference(case.load_reference(), memory)
    expected = flatten([getattr(reference, entry)(batch) for batch in batches])
    assert_all_agree(program.call(entry, flatten(batches), *call_flags(case, memory)), expected)


@with_and_without_memory
@pytest.mark.parametrize("entry", ["encode", "predict"])
def test_outputs(subject, entry, memory):
    check_outputs(*subject, entry, memory)


@pytest.mark.parametrize(
    ("engine", "changes"),
    [
        ("interpreted", {"ff_activation": "gelu_new", "layer_norm_eps": 0.1}),
        ("interpreted", {"mem_len": None, "reuse_len": None}),
        ("interpreted", {"clamp_len": 4}),
        ("interpreted", {"attn_type": "uni"}),
        ("interpreted", {"attn_type": "uni", "same_length": True}),
        ("compiled", {"attn_type": "uni", "clamp_len": 4, "ff_activation": "relu"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_other_configurations(engine, changes, tmp_path):
    case = replace(odd_case(tmp_path, **changes), only="encode")
    check_outputs(case, getattr(case, engine), "encode", memory=True)


def test_one_token(subject):
    case, program = subject
    batch = [{"tokens": [7], "segments": [1]}]
    expected = Reference(case.load_reference(), carry_memory=False).encode(batch)
    assert_all_agree(program.call("encode", batch), expected)


@with_and_without_memory
def test_gradients(subject, memory, tmp_path):
    case, program = subject
    batches = case.batches()
    model = case.load_reference()
    reference = Reference(model, memory)
    results = [reference.predict(batch) for batch in batches]
    mean_loss(results[-1]).backward()
    for parameter in model.parameters():
        assert parameter.grad.any()
        parameter.data = parameter.grad

    gradients = tmp_path / "gradients.safetensors"
    flags = [*call_flags(case, memory), "--grad", gradients]
    assert_all_agree(program.call("predict", flatten(batches), *flags), flatten(results))
    assert_agree(load_file(gradients), as_weft_tensors(model, tmp_path))


def test_ten_optimiser_steps(subject, tmp_path):
    case, program = subject
    batches = case.batches(10)
    model = case.load_reference()
    reference = Reference(model, carry_memory=True)
    optimizer = Optimizer(model, case.settings, steps=len(batches))
    expected = []
    for step, batch in enumerate(batches):
        loss = mean_loss(reference.predict(batch))
        loss.backward()
        optimizer.update(step)
        expected.append(loss.item())
    assert max(optimizer.norms) > case.settings["clip"], "clipping would go untested"

    data = write_lines(tmp_path / "data.jsonl", flatten(batches))
    out = tmp_path / "run"
    losses = program.train(data, out, "--steps", len(batches), "--batch", case.batch_size)
    assert losses == pytest.approx(expected, rel=1e-4)
    # Adam divides by a gradient's size, which magnifies the rounding of the smallest ones. Those of
    # the slowest sinusoids are nearly all rounding, since a softmax ignores what all keys share.
    found, wanted = read_weights(out), as_weft_tensors(model, tmp_path)
    assert found.keys() == wanted.keys()
    for name, tensor in wanted.items():
        assert_agree({name: found[name]}, {name: tensor}, 5e-3 if name.endswith(".wr") else 1e-3)

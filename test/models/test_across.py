"""Looking across the batch, state that the forward pass updates, `solve` and `logdet`."""

import pytest
import torch
from safetensors.torch import load_file

from agreement import assert_agree
from probes import load, on_both_engines, random_weights
from programs import read_weights, write_lines

NORM = ["scale", "bias", "running_mean", "running_variance"]


def draw(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).double()


def opened(engine, folder, only):
    weights = random_weights({"mix": [3, 3]} | {f"norm.{name}": [3] for name in NORM})
    weights["norm.running_variance"] = weights["norm.running_variance"].abs()
    return load(engine, "batch", folder, weights, {}, only), weights


def assert_losses_and_gradient(program, entry, examples, losses, mix):
    file = program.weights.with_name("gradients.safetensors")
    results = program.call(entry, examples, "--batch", len(examples), "--grad", file)
    actual = {
        "loss": torch.stack([each["loss"] for each in results]),
        "mix": load_file(file)["mix"],
    }
    assert_agree(actual, {"loss": losses, "mix": torch.autograd.grad(losses.mean(), mix)[0]})


@on_both_engines
def test_in_batch_negatives(engine, tmp_path):
    program, weights = opened(engine, tmp_path, "contrast")
    a, b = draw(2, 5, 3)
    scores = a @ weights["mix"] @ b.T
    losses = torch.nn.functional.cross_entropy(scores, torch.arange(5), reduction="none")
    examples = [{"a": x.tolist(), "b": y.tolist()} for x, y in zip(a, b, strict=True)]
    assert_losses_and_gradient(program, "contrast", examples, losses, weights["mix"])


@on_both_engines
def test_solve_and_logdet(engine, tmp_path):
    program, weights = opened(engine, tmp_path, "algebra")

    def matrix(n):
        """Far from singular, with its pivots off the diagonal."""
        return draw(n, n) + 6 * torch.eye(n).flip(0)

    def loss_of(n):
        m = matrix(n) + torch.nn.functional.pad(weights["mix"], (0, 4, 0, 4))[:n, :n]
        return m.logdet() + torch.linalg.solve(m, draw(n, 3)).sin().sum()

    sizes = [4, 0, 1, 5]
    examples = [{"matrix": matrix(n).tolist(), "sides": draw(n, 3).tolist()} for n in sizes]
    losses = torch.stack(list(map(loss_of, sizes)))
    assert_losses_and_gradient(program, "algebra", examples, losses, weights["mix"])


@on_both_engines
def test_batch_norm_trains_as_pytorchs(engine, tmp_path):
    program, weights = opened(engine, tmp_path, "fit")
    rows = [draw(n, 3) for n in (4, 1, 0, 6)]
    data = write_lines(tmp_path / "data.jsonl", [{"x": x.tolist()} for x in rows])
    losses = program.train(data, tmp_path / "run", "--batch=4", "--steps=2")

    scale, bias, mean, variance = (weights[f"norm.{name}"].detach().clone() for name in NORM)
    for loss in losses:
        y = torch.nn.functional.batch_norm(torch.cat(rows), mean, variance, scale, bias, True)
        assert loss == pytest.approx((y + torch.arange(3)).sin().mean().item(), abs=1e-5)
    expected = {"norm.running_mean": mean, "norm.running_variance": variance}
    assert_agree({name: read_weights(tmp_path / "run")[name] for name in expected}, expected)

    parts = ["--data", data, "--out", tmp_path / "parts", "--batch=2", "--accumulate=2"]
    refused = program.attempt("train", *parts)
    assert refused.returncode != 0
    assert "--accumulate" in refused.stderr


def test_outside_training_batch_norm_uses_its_running_statistics(tmp_path):
    program, weights = opened("interpret", tmp_path, "normalised")
    scale, bias, mean, variance = (weights[f"norm.{name}"].detach() for name in NORM)
    (found,) = program.call("normalised", [{"x": draw(4, 3).tolist()}])
    y = torch.nn.functional.batch_norm(draw(4, 3), mean, variance, scale, bias)
    assert_agree(found, {"y": y})

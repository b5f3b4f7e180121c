"""Running sums, sorting, literals, computed sizes and the library's losses, against PyTorch."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from programs import WEFT, as_lines, run

SOURCE = Path(__file__).with_name("transforms.weft")
LENGTHS = [0, 1, 2, 5, 16, 17, 300]


@pytest.fixture(scope="module", params=["interpret", "run"])
def call(request):
    def call(entry, examples, *flags):
        command = [
            WEFT,
            request.param,
            SOURCE,
            "--",
            "call",
            entry,
            "--seed=0",
            f"--batch={len(examples)}",
        ]
        return [
            json.loads(line)
            for line in run(*command, *flags, input=as_lines(examples)).splitlines()
        ]

    return call


def test_running_sums_and_their_gradient(call, tmp_path):
    draws = np.random.default_rng(0)
    inputs = [(draws.normal(size=(n, 2)), draws.integers(-9, 9, n)) for n in [*LENGTHS, 4500]]
    results = call(
        "sums", [{"x": x.tolist(), "n": n.tolist()} for x, n in inputs], "--grad", tmp_path / "grad"
    )
    for (x, n), result in zip(inputs, results, strict=True):
        assert result["counts"] == n.cumsum().tolist()
        np.testing.assert_allclose(
            np.reshape(result["loss"], x.shape), x.cumsum(0) ** 2, rtol=1e-4, atol=1e-3
        )
        np.testing.assert_allclose(np.reshape(result["across"], x.shape), x.cumsum(1), atol=1e-6)
    expected = 2 * np.concatenate([x.cumsum(0) ** 2 for x, _ in inputs]).mean()
    assert load_file(tmp_path / "grad")["scale"].item() == pytest.approx(expected, rel=1e-4)


def test_sorting_is_stable(call):
    draws = np.random.default_rng(1)
    inputs = [draws.integers(-n // 3 - 1, 1, n).astype(float) for n in LENGTHS]
    for x, result in zip(inputs, call("order", [{"x": x.tolist()} for x in inputs]), strict=True):
        falling = np.argsort(-x, kind="stable").tolist()
        assert (result["rising"], result["from"]) == (
            sorted(x),
            np.argsort(x, kind="stable").tolist(),
        )
        assert result["falling"] == falling
        assert result["top"][: len(x)] == falling[:5]


def test_the_largest_elements_are_found_wherever_they_lie(call):
    draws = np.random.default_rng(2)
    inputs = [
        draws.normal(size=(2, 1000)).astype(np.float32),
        draws.integers(0, 300, (2, 1000)),
        np.zeros((2, 1000)),
        np.arange(2000).reshape(2, 1000) * [[1], [-1]],
    ]
    for x, result in zip(inputs, call("largest", [{"x": x.tolist()} for x in inputs]), strict=True):
        expected = np.argsort(-x, kind="stable")[:, :5]
        assert result["positions"] == expected.tolist()
        np.testing.assert_allclose(result["values"], np.take_along_axis(x, expected, 1), rtol=1e-6)


def test_sizes_follow_from_sizes_and_are_never_negative(call):
    inputs = [np.arange(1.0, n + 1) ** 2 for n in LENGTHS]
    for x, result in zip(inputs, call("sizes", [{"x": x.tolist()} for x in inputs]), strict=True):
        assert result == {
            "pooled": [max(x[at : at + 2]) for at in range(0, len(x), 2)],
            "steps": np.diff(x).tolist(),
            "doubled": x.repeat(2).tolist(),
            "first": x[:3].tolist(),
            "count": max(len(x) - 1, 0),
        }


def test_a_literal_holds_numbers_and_tensors(call):
    assert call("literals", [{"x": 3}]) == [{"table": [[1, 2, 3], [4, 5.5, 6]], "mixed": [3, 1, 9]}]


def test_losses_keep_their_digits_at_both_ends(call, tmp_path):
    x = torch.tensor([-200, -80, -20, -1, -1e-6, 0, 1e-12, 0.3, 0.7, 20, 200, 1e30]).double()
    t = torch.arange(len(x)).double() % 3 / 2
    [result] = call("functions", [{"x": x.tolist(), "t": t.tolist()}], "--grad", tmp_path / "grad")
    scale = torch.ones((), dtype=torch.float64, requires_grad=True)
    loss = torch.nn.functional.binary_cross_entropy_with_logits(
        x * scale, t, pos_weight=torch.tensor(3.0), reduction="none"
    )
    for name, expected in {
        "logs": x.abs().log1p(),
        "soft": torch.logaddexp(x, 0 * x),
        "loss": loss,
    }.items():
        np.testing.assert_allclose(
            result[name], expected.detach(), rtol=2e-6, atol=1e-37, err_msg=name
        )
    call("functions", [{"x": x[:-1].tolist(), "t": t[:-1].tolist()}], "--grad", tmp_path / "grad")
    loss[:-1].mean().backward()
    assert load_file(tmp_path / "grad")["scale"].item() == pytest.approx(
        scale.grad.item(), rel=1e-5
    )

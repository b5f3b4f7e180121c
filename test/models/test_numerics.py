"""Every target treats infinities, NaN, kinks and long sums as PyTorch does."""

import itertools
import math
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import stand_in
from agreement import assert_agree
from programs import WEFT, call, run
from test_arm64 import build as build_for_arm64
from tiers import slow

SOURCE = Path(__file__).with_name("numerics.weft")
LARGEST = torch.finfo(torch.float32).max
SPECIAL = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e30, -LARGEST]
# Relative errors. One unit in the last place of a float is up to 1.2e-7.
ACCURACY = {"erf_": 6e-7, "sigmoid_": 5e-7}
USUAL_ACCURACY = 3e-7


@pytest.fixture(
    scope="module",
    params=[
        "--target=cpu",
        slow("--target=opencl"),
        pytest.param("--target=cuda", marks=[pytest.mark.exhaustive, stand_in.needs_stand_in]),
        slow("--cpu=sse4"),
        slow("--cpu=neon"),
        slow("--autoscheduler=Mullapudi2016"),
    ],
)
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("numerics")
    if request.param == "--cpu=neon":
        return build_for_arm64(folder, SOURCE)
    run(WEFT, "build", SOURCE, request.param, "-o", folder / "program")
    variables = stand_in.variables() if request.param == "--target=cuda" else {}
    return ["env", *(f"{name}={value}" for name, value in variables.items()), folder / "program"]


def quotients(x, suffix=""):
    above = x.nan_to_num(0, 1, -1)
    return {f"above{suffix}": above.tolist(), f"below{suffix}": x.isfinite().float().tolist()}


def assert_matches(found, expected):
    """Results that a float holds only as a subnormal number may be 0."""
    for name, wanted in expected.items():
        is_real = wanted.is_floating_point()
        torch.testing.assert_close(
            found[name],
            wanted.double()
            .where(wanted.float().isfinite(), wanted.float())
            .nan_to_num(-777, 888, -888),
            rtol=ACCURACY.get(name, USUAL_ACCURACY) if is_real else 0,
            atol=torch.finfo(torch.float32).tiny,
            msg=lambda message, name=name: f"{name}: {message}",
        )


def test_functions_over_their_whole_domain(program):
    sizes = torch.logspace(-37.9, 38.5, 3001, dtype=torch.float64).float()
    quarter_turns = (torch.arange(1, 2001, dtype=torch.float64) * math.pi / 2).float()
    ends = torch.tensor([*SPECIAL, 88.5, 88.7228, 88.7229, -87.33, 2**31, -(2**31), 1e9, 3e9])
    near = [torch.linspace(-5, 5, 4001), torch.linspace(-90, 90, 4001), 1 + sizes[1100:1500]]
    x = torch.cat([ends, sizes, -sizes, quarter_turns, *near])
    (found,) = call(program, [quotients(x)], "unary", "--seed=0")
    x = x.double()
    names = ["exp", "log", "sqrt", "rsqrt", "sin", "cos", "tanh", "erf", "sigmoid", "relu", "floor"]
    expected = {f"{name}_": getattr(torch, name)(x) for name in names}
    whole = x.nan_to_num().clamp(-(2**31), 2**31 - 1).long()
    assert_matches(found, expected | {"zero": x * 0, "difference": x - x, "whole": whole})
    assert found["exp_"][x == 0].eq(1).all()
    for name in ["tanh_", "erf_", "sin_"]:
        positive, negative = found[name][len(ends) :][: 2 * len(sizes)].chunk(2)
        assert positive.equal(-negative), name
    # GELU multiplies what is left of 1 + erf by its argument.
    assert found["erf_"][x.abs() > 4].abs().eq(1).all()


def test_functions_of_two(program):
    generator = torch.Generator().manual_seed(0)
    bases = (80 * torch.rand(2000, generator=generator) - 40).exp()
    exponents = (170 * torch.rand(2000, generator=generator) - 85) / bases.log()
    whole = [(base, power) for base in [2.0, -3.0, 10.0] for power in range(-8, 11)]
    pairs = torch.tensor([*whole, *itertools.product(SPECIAL, repeat=2)])
    x, y = torch.cat([pairs.T, torch.stack([bases, exponents])], 1)
    (found,) = call(program, [quotients(x) | quotients(y, "2")], "binary", "--seed=0")
    x, y = x.double(), y.double()
    order = (x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y) + 16 * ~(x > y)
    expected = {"power": x**y, "larger": x.maximum(y), "smaller": x.minimum(y), "order": order}
    assert_matches(found, expected | {"clamped": x.maximum(y).minimum(torch.tensor(2))})
    assert found["power"][: len(whole)].float().equal((x**y)[: len(whole)].float())


def test_reductions_and_softmax(program):
    values = [math.nan, math.inf, -math.inf, -LARGEST, 1.0]
    rows = [torch.tensor(row) for row in itertools.product(values, repeat=3)]
    # On a GPU an attention meets these in different blocks of keys.
    rows += [row.repeat_interleave(64)[:140] for row in rows]
    # A NaN in every lane of a vector, and in a tail.
    rows += [torch.zeros(37).index_fill(0, torch.tensor(at), math.nan) for at in range(37)]
    masks = [torch.arange(len(row)) != 1 for row in rows]
    examples = [quotients(x) | {"keep": keep.tolist()} for x, keep in zip(rows, masks, strict=True)]
    results = call(program, examples, "rows", "--seed=0", "--batch=16")
    for found, row, keep in zip(results, rows, masks, strict=True):
        x, positions = row.double(), torch.arange(len(row)).double()
        causal = x.where(positions <= positions[:, None], -math.inf).softmax(1)
        expected = {
            "top": x.max(),
            "bottom": x[keep].min(),
            "best": x.argmax(),
            "all": x.softmax(0),
        }
        expected["kept"] = x.where(keep, -math.inf).softmax(0).where(keep, 0)
        assert_matches(found, expected | {"mixed": causal @ positions})


def test_nothing_visible(program):
    (found,) = call(program, [{"above": [0], "below": [0], "keep": [False]}], "rows", "--seed=0")
    assert (found["bottom"].float().item(), found["kept"].item()) == (LARGEST, 0)


def test_long_sums_and_integer_means(program):
    (found,) = call(program, [{"k": 1, "times": [1700000000, 1700000512]}], "sums", "--seed=0")
    expected = {"scaled": 2e6, "shared": 0.1, "time": 1700000256, "middle": 49999.5}
    assert {name: value.item() for name, value in found.items()} == pytest.approx(expected, 3e-6)


def gradients(program, folder, entry, example):
    call(program, [example], entry, "--seed=0", "--grad", folder / "gradients")
    return load_file(folder / "gradients")


def test_gradients_at_kinks(program, tmp_path):
    found = gradients(program, tmp_path, "kinks", {"x": [0, 0.5, 1]})["gate"]
    assert found.tolist() == [1 - 128, 1 + 16 + 64, 1 + 2 + 16 + 64 + 128]


def test_hidden_rows_add_nothing_to_a_gradient(program, tmp_path):
    above = torch.randn(70, 24, generator=torch.Generator().manual_seed(0))
    keep = torch.arange(70) % 5 != 2
    above[2] = 0

    def of(below):
        example = {"above": above.tolist(), "below": below.float().tolist(), "keep": keep.tolist()}
        return {
            name: x
            for name, x in gradients(program, tmp_path, "hidden", example).items()
            if name != "gate"
        }

    assert_agree(of(keep), of(torch.ones(70)), 1e-6)


@pytest.fixture(params=["compiled", "interpreted"])
def either(request, program):
    return program if request.param == "compiled" else [WEFT, "interpret", SOURCE, "--"]


def test_logsumexp(either):
    values = [math.nan, math.inf, -math.inf, -LARGEST, LARGEST, 1.0, 1000.0]
    cases = [(row, [True, False, True]) for row in itertools.product(values, repeat=3)]
    cases += [([], []), ([math.nan, 2.0], [False, False]), (range(-50, 83), [True] * 133)]
    rows = [(torch.tensor(row).float(), torch.tensor(keep).bool()) for row, keep in cases]
    examples = [quotients(x) | {"keep": keep.tolist()} for x, keep in rows]
    results = call(either, examples, "partitions", "--seed=0", "--batch=64")
    for found, (row, keep) in zip(results, rows, strict=True):
        x = row.double()
        assert_matches(found, {"all": x.logsumexp(0), "kept": x[keep].logsumexp(0)})


def test_gradient_of_logsumexp(either, tmp_path):
    # Hidden by the mask, a weight of 0, then rows that the sum leaves out.
    x = torch.tensor(
        [[1, math.nan, 2], [-math.inf, 90, 91], [1, 2, 3], [-math.inf] * 3, [math.inf, 0, math.nan]]
    )
    keep = torch.tensor([[1, 0, 1], [1, 1, 1], [0, 0, 0], [1, 1, 1], [1, 1, 1]]).bool()
    counts = torch.arange(5) < 2
    example = quotients(x) | {"keep": keep.tolist(), "counts": counts.tolist()}
    gate = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    (gate + x).masked_fill(~keep, -math.inf)[counts].logsumexp(1).sum().backward()
    found = gradients(either, tmp_path, "partition", example)["gate"]
    torch.testing.assert_close(found, gate.grad.float(), rtol=1e-5, atol=0)


def test_logsumexp_in_attention_scores(either, tmp_path):
    x = torch.randn(70, 3, generator=torch.Generator().manual_seed(0))
    gate = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    h, at = gate + x, torch.arange(70)
    hidden = torch.arange(3) == (at[:, None, None] + at[:, None]) % 4
    scores = (h[:, None] * h).masked_fill(hidden, -math.inf).logsumexp(2)
    (scores.masked_fill(at > at[:, None], -math.inf).softmax(1) @ h).tanh().sum().backward()
    found = gradients(either, tmp_path, "mixture", {"x": x.tolist()})["gate"]
    torch.testing.assert_close(found, gate.grad.float(), rtol=1e-5, atol=0)

"""The `structured` library against enumeration, pytorch-crf, PyTorch's CTC and torch-struct."""

from itertools import pairwise, product

import pytest
import torch
import torch_struct
import torchcrf
from safetensors.torch import load_file

from agreement import assert_agree
from enumeration import alignments, distribution, is_tree, trees
from probes import load, on_both_engines, probing_loss, random_weights
from tiers import slow

TAGS, TOKENS, LONGEST = 3, 4, 8
SHAPES = {
    "emission": [LONGEST, TAGS],
    "transition": [TAGS, TAGS],
    "start": [TAGS],
    "end": [TAGS],
    "frames": [LONGEST, TOKENS],
    "arcs": [LONGEST, LONGEST],
}


def draw(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).double()


def assert_as_enumerated(program, entry, examples, expected, weights):
    file = program.weights.with_name("gradients.safetensors")
    actual = program.call(entry, examples, "--batch", len(examples), "--grad", file)
    for found, wanted in zip(actual, expected, strict=True):
        wanted["loss"] = wanted["log_partition"] + probing_loss(wanted["marginals"])
        for name, value in wanted.items():
            torch.testing.assert_close(found[name].reshape(value.shape), value, rtol=0, atol=1e-4)
    loss = torch.stack([wanted["loss"] for wanted in expected]).mean()
    gradients = dict(zip(weights, torch.autograd.grad(loss, list(weights.values())), strict=True))
    assert_agree({name: load_file(file)[name] for name in weights}, gradients)
    return actual


@on_both_engines
def test_chains(engine, tmp_path):
    weights = random_weights(SHAPES)
    program = load(engine, "distributions", tmp_path, weights, {}, only="chain")
    used = {name: weights[name] for name in ("emission", "transition", "start", "end")}
    emission, transition, start, end = used.values()

    def moves(tags):
        pairs = sum(transition[pair] for pair in pairwise(tags))
        return start[tags[0]] + pairs + end[tags[-1]] if tags else 0

    lengths = [3, 0, 6, 1, 2]
    examples = [{"unary": draw(n, TAGS).tolist(), "tags": [2, 0, 1, 1, 0, 2][:n]} for n in lengths]
    scores = [draw(n, TAGS) + emission[:n] for n in lengths]
    expected = [distribution(s, list(product(range(TAGS), repeat=len(s))), moves) for s in scores]
    actual = assert_as_enumerated(program, "chain", examples, expected, used)

    peer = torchcrf.CRF(TAGS, batch_first=True).double()
    names = ["transitions", "start_transitions", "end_transitions"]
    peer.load_state_dict(dict(zip(names, [transition, start, end], strict=True)))
    for found, unary, example in zip(actual, scores, examples, strict=True):
        if example["tags"]:
            tags, mask = (
                torch.tensor([example["tags"]]),
                torch.ones(1, len(unary), dtype=torch.bool),
            )
            likelihood = peer(unary[None], tags, mask).item()
            assert found["score"] - found["log_partition"] == pytest.approx(likelihood, abs=1e-4)
            assert found["best"].tolist() == peer.decode(unary[None], mask)[0]


@on_both_engines
def test_alignments(engine, tmp_path):
    weights = random_weights(SHAPES)
    program = load(engine, "distributions", tmp_path, weights, {}, only="align")
    cases = [(5, [1, 1, 3]), (0, []), (1, [2]), (3, []), (5, [2, 3])]
    examples = [{"scores": draw(n, TOKENS).tolist(), "labels": labels} for n, labels in cases]
    scores = [draw(n, TOKENS) + weights["frames"][:n] for n, _ in cases]
    expected = [
        distribution(each, alignments(n, TOKENS, labels))
        for each, (n, labels) in zip(scores, cases, strict=True)
    ]
    assert_as_enumerated(program, "align", examples, expected, {"frames": weights["frames"]})

    long, labels = draw(60, TOKENS), [1, 2, 2, 3, 1] * 4
    total = long.clone()
    total[:LONGEST] += weights["frames"].detach()
    peer = torch.nn.functional.ctc_loss(total, torch.tensor(labels), [60], [20], reduction="sum")
    (found,) = program.call("align", [{"scores": long.tolist(), "labels": labels}])
    assert found["log_partition"] == pytest.approx(-peer.item(), abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*arg_constraints")
@pytest.mark.parametrize("entry", ["projective", "spanning"])
@pytest.mark.parametrize(
    ("engine", "single_root"), [("run", True), ("interpret", False), slow("run", False)]
)
def test_trees(engine, single_root, entry, tmp_path):
    weights = random_weights(SHAPES)
    program = load(engine, "distributions", tmp_path, weights, {"single_root": single_root}, entry)
    arcs, is_projective = weights["arcs"], entry == "projective"
    lengths = [4, 0, 5, 1, 2, 3]
    examples = [{"scores": draw(n, n).tolist()} for n in lengths]
    expected = [
        distribution(draw(n, n) + arcs[:n, :n], trees(n, single_root, is_projective))
        for n in lengths
    ]
    assert_as_enumerated(program, entry, examples, expected, {"arcs": arcs})

    # torch-struct has heads in rows.
    long = draw(13, 13)
    (found,) = program.call(entry, [{"scores": long.tolist()}])
    long[:LONGEST, :LONGEST] += arcs.detach()
    kind = torch_struct.DependencyCRF if is_projective else torch_struct.NonProjectiveDependencyCRF
    potentials = long.T[None].float().requires_grad_().clone()
    peer = kind(potentials, multiroot=not single_root)
    assert found["log_partition"] == pytest.approx(peer.partition.item(), abs=1e-3)
    torch.testing.assert_close(found["marginals"].float(), peer.marginals[0].T, rtol=0, atol=1e-3)
    assert is_tree(found["best"].int().tolist(), single_root)


@pytest.mark.parametrize(
    ("entry", "length", "columns", "used"),
    [
        ("chain", 1000, TAGS, "transition"),
        ("align", 300, TOKENS, "frames"),
        ("projective", 30, 30, "arcs"),
        ("spanning", 30, 30, "arcs"),
    ],
)
def test_long_inputs_with_large_scores_keep_their_digits(entry, length, columns, used, tmp_path):
    scores = (5 * draw(length, columns) + 40).tolist()
    inputs = {"chain": {"unary": scores, "tags": [0] * length}}
    example = inputs.get(entry, {"scores": scores, "labels": [1, 2, 3] * 20})
    results = []
    for engine in ("run", "interpret"):
        program = load(engine, "distributions", tmp_path, random_weights(SHAPES), {}, entry)
        (found,) = program.call(entry, [example], "--grad", file := tmp_path / engine)
        results.append({"marginals": found["marginals"], used: load_file(file)[used]})
    assert_agree(*results, tolerance=1e-3)


@pytest.mark.parametrize("entry", ["projective", "spanning"])
@pytest.mark.parametrize("scale", [0, 100], ids=["ties", "sharp"])
def test_ties_and_sharp_scores_still_give_a_tree(entry, scale, tmp_path):
    zeros = {name: torch.zeros(shape) for name, shape in SHAPES.items()}
    program = load("interpret", "distributions", tmp_path, zeros, {}, entry)
    scores = draw(5, 5) * scale
    (found,) = program.call(entry, [{"scores": scores.tolist()}])
    wanted = distribution(scores, trees(5, True, entry == "projective"))
    assert is_tree(found["best"].int().tolist())
    for name in ("log_partition", "marginals"):
        torch.testing.assert_close(found[name], wanted[name], rtol=0, atol=1e-3)

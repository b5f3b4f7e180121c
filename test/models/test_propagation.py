"""Belief propagation and elimination against enumeration and pgmpy."""

from itertools import pairwise, product

import pytest
import torch
from safetensors.torch import load_file

from agreement import assert_agree
from probes import load, probing_loss, random_weights
from tiers import slow

VALUES = 3
SHAPES = {"unary": [8, VALUES], "pairs": [VALUES, VALUES]}
STAR = [(0, 1), (2, 1), (1, 3), (3, 4), (5, 3)]
GRAPHS = {
    "chain": [(n, list(pairwise(range(n)))) for n in (5, 1, 2)],
    "tree": [(6, STAR), (1, []), (3, [(2, 0)])],
}


def examples_of(graphs):
    return [
        {"words": [0] * n, "from": [a for a, _ in edges], "to": [b for _, b in edges]}
        for n, edges in graphs
    ]


def enumerated(weights, nodes, edges, join):
    states = torch.tensor(list(product(range(VALUES), repeat=nodes)))
    totals = weights["unary"][range(nodes), states].sum(1)
    totals = totals + sum(weights["pairs"][states[:, a], states[:, b]] for a, b in edges)
    logits = [join(totals[states[:, n] == v], 0) for n, v in product(range(nodes), range(VALUES))]
    return torch.stack(logits).view(nodes, VALUES).softmax(1)


@pytest.mark.parametrize(
    ("entry", "method", "engine"),
    [
        *product(GRAPHS, ["sum_product", "max_product"], ["interpret"]),
        ("chain", "eliminate", "interpret"),
        ("tree", "sum_product", "run"),
        slow("chain", "max_product", "run"),
        slow("chain", "eliminate", "run"),
    ],
)
def test_without_cycles_it_is_exact(entry, method, engine, tmp_path):
    weights, file = random_weights(SHAPES), tmp_path / "gradients.safetensors"
    program = load(engine, "propagation", tmp_path, weights, {"method": method}, entry)
    examples = examples_of([*GRAPHS[entry], (0, [])])
    actual = program.call(entry, examples, "--batch=4", "--grad", file)
    join = torch.amax if method == "max_product" else torch.logsumexp
    beliefs = [enumerated(weights, *graph, join) for graph in GRAPHS[entry]]
    for found, belief in zip(actual[:-1], beliefs, strict=True):
        assert_agree({"belief": found["belief"]}, {"belief": belief})
    loss = sum(map(probing_loss, beliefs)) / len(examples)
    gradients = torch.autograd.grad(loss, list(weights.values()))
    assert_agree(load_file(file), dict(zip(weights, gradients, strict=True)))


@pytest.mark.exhaustive
def test_pgmpy_has_the_same_marginals(tmp_path):
    pgmpy = pytest.importorskip("pgmpy.models")
    factors = pytest.importorskip("pgmpy.factors.discrete")
    inference = pytest.importorskip("pgmpy.inference")
    weights = random_weights(SHAPES)
    unary, pairs = (table.detach().exp().numpy() for table in weights.values())
    network = pgmpy.DiscreteMarkovNetwork([(f"y{a}", f"y{b}") for a, b in STAR])
    network.add_factors(
        *(factors.DiscreteFactor([f"y{n}"], [VALUES], unary[n]) for n in range(6)),
        *(factors.DiscreteFactor([f"y{a}", f"y{b}"], [VALUES] * 2, pairs) for a, b in STAR),
    )
    peer = inference.VariableElimination(network)
    expected = torch.stack([torch.tensor(peer.query([f"y{n}"]).values) for n in range(6)])
    program = load("run", "propagation", tmp_path, weights, {}, "tree")
    (found,) = program.call("tree", examples_of([(6, STAR)]))
    assert_agree({"belief": found["belief"]}, {"belief": expected / expected.sum(1, keepdim=True)})

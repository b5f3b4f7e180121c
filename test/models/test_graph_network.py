"""`graph_network.weft`, and with it `scatter`, against a dense adjacency matrix in PyTorch."""

import json
import random

import pytest
import torch

from agreement import assert_agree
from programs import EXAMPLES, WEFT, Program, read_weights, run, write_lines

FEATURES, CLASSES = 5, 3


def communities(nodes, draw):
    """Features say little about a node's class, and its neighbours' features say the rest."""
    classes = [draw.randrange(CLASSES) for _ in range(nodes)]
    pairs = [
        (a, b)
        for a in range(nodes)
        for b in range(a)
        if draw.random() < (0.4 if classes[a] == classes[b] else 0.01)
    ]
    features = [[draw.gauss(f == c, 1) for f in range(FEATURES)] for c in classes]
    edges = pairs + [pair[::-1] for pair in pairs]
    known = list(range(0, nodes, 2))
    graph = {"features": features, "from": [a for a, _ in edges], "to": [b for _, b in edges]}
    return graph | {"known": known, "labels": [classes[node] for node in known]}, classes


def dense_logits(weights, graph):
    adjacency = torch.eye(len(graph["features"]), dtype=torch.float64)
    adjacency[graph["to"], graph["from"]] += 1
    scale = adjacency.sum(1).rsqrt()
    mixing = scale[:, None] * adjacency * scale

    def convolve(name, x):
        return mixing @ x @ weights[f"{name}.weight"].double() + weights[f"{name}.bias"]

    features = torch.tensor(graph["features"], dtype=torch.float64)
    return convolve("second", convolve("first", features).relu())


@pytest.mark.parametrize("engine", ["interpret", "run"])
def test_it_learns_from_neighbours_and_equals_the_dense_form(engine, tmp_path):
    draw = random.Random(0)
    graph, classes = communities(90, draw)
    data, out = write_lines(tmp_path / "graph.jsonl", [graph]), tmp_path / "run"
    sizes = [f"-Dfeature={FEATURES}", f"-Dclass={CLASSES}"]
    program = Program([WEFT, engine, EXAMPLES / "graph_network.weft", *sizes, "--"], out)
    run(*program.command, "train", "--data", data, "--out", out)
    found = json.loads(program.run("predict", "--weights", out, "--data", data))["classes"]
    assert sum(a == b for a, b in zip(found[1::2], classes[1::2], strict=True)) >= 41

    graphs = [communities(nodes, draw)[0] for nodes in (17, 1, 40)]
    for each, result in zip(graphs, program.call("forward", graphs, "--batch=3"), strict=True):
        assert_agree(result, {"logits": dense_logits(read_weights(out), each)})

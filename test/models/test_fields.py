"""Mean field on other models: any graph, a grid and a chain."""

import itertools

import pytest
import torch
from torch.nn import functional

from agreement import assert_agree
from probes import (
    FIELDS,
    assert_outputs_and_gradients,
    defines,
    load,
    on_both_engines,
    probing_loss,
    random_sentences,
    random_weights,
)
from programs import EXAMPLES, WEFT, Tensors, call

NODES, STATES = 5, 3
ROUNDING = 1e-4


def random_graph(seed: int) -> Tensors:
    """From no edges to all, and from weak scores to strong. Every node keeps a state."""
    generator = torch.Generator().manual_seed(seed)
    strength = [0.3, 1, 3][seed % 3]
    kept = functional.one_hot(torch.randint(STATES, [NODES], generator=generator), STATES)
    return {
        "allowed": (torch.rand(NODES, STATES, generator=generator) < 0.8) | kept.bool(),
        "unary": torch.randn(NODES, STATES, generator=generator),
        "edges": torch.rand(NODES, NODES, generator=generator) < seed % 5 / 4,
        "pairs": strength * torch.randn(NODES, NODES, STATES, STATES, generator=generator),
        "triples": seed % 2 * strength * torch.randn([STATES] * 3, generator=generator),
    }


def enumerate_scores(graph: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
    """Every allowed assignment, as a row of states, and its score."""
    x = torch.cartesian_prod(*(row.nonzero().flatten() for row in graph["allowed"]))
    terms = [graph["unary"][i, x[:, i]] for i in range(NODES)]
    for i, j in itertools.permutations(range(NODES), 2):
        terms.append(graph["edges"][i, j] * graph["pairs"][i, j, x[:, i], x[:, j]])
    terms += [graph["triples"][x[:, i], x[:, i + 1], x[:, i + 3]] for i in range(NODES - 3)]
    return x, torch.stack(terms).double().sum(0)


@on_both_engines
def test_free_energy_falls_toward_the_exact_one(engine):
    graphs = [random_graph(seed) for seed in range(60)]
    examples = [{name: value.tolist() for name, value in graph.items()} for graph in graphs]
    results = call([WEFT, engine, FIELDS / "graph.weft", "--"], examples, "--batch=7")
    independent = 0
    for graph, result in zip(graphs, results, strict=True):
        energies = result["energies"]
        states, scores = enumerate_scores(graph)
        exact = -scores.logsumexp(0).item()
        assert energies.diff().max() <= ROUNDING
        assert energies.min() >= exact - ROUNDING
        assert energies[-1] < energies[0]

        chances = result["beliefs"][torch.arange(NODES), states].prod(1)
        by_definition = (chances.xlogy(chances) - chances * scores).sum().item()
        assert energies[-1].item() == pytest.approx(by_definition, abs=ROUNDING)
        if not graph["edges"].any() and not graph["triples"].any():
            independent += 1
            assert energies[-1].item() == pytest.approx(exact, abs=ROUNDING)
    assert independent


def picture(rows: int, columns: int, shades: int) -> torch.Tensor:
    """A white disc on bands of the other shades."""
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    disc = (y - rows / 2) ** 2 + (x - columns / 2) ** 2 < (rows / 3) ** 2
    return torch.where(disc, shades - 1, x * (shades - 1) // columns)


def with_noise(image: torch.Tensor, shades: int, noise: float) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    return image / (shades - 1) + noise * torch.randn(image.shape, generator=generator)


def denoise(engine: str, images: list[torch.Tensor], **settings: object) -> list[Tensors]:
    command = [WEFT, engine, EXAMPLES / "grid_crf.weft", *defines(settings), "--"]
    return call(command, [{"noisy": image.tolist()} for image in images], "--batch=4")


@pytest.mark.parametrize(
    ("engine", "order", "shades", "noise"),
    [("run", "checkerboard", 2, 0.5), ("interpret", "parallel", 3, 0.25)],
)
def test_grid_takes_out_most_noise(engine, order, shades, noise):
    clean = [picture(37, 50, shades), picture(45, 41, shades)]
    noisy = [with_noise(image, shades, noise) for image in clean]
    results = denoise(engine, noisy, order=order, shade=shades, noise=noise)
    for truth, seen, result in zip(clean, noisy, results, strict=True):
        nearest = (seen * (shades - 1)).round().clamp(0, shades - 1)
        assert (nearest != truth).double().mean() > 0.1
        assert (result["clean"] != truth).double().mean() < 0.03


@pytest.mark.parametrize(
    ("engine", "order"),
    [("run", "checkerboard"), ("interpret", "checkerboard"), ("interpret", "parallel")],
)
def test_grid_agrees_with_hand_written_updates(engine, order):
    images = [with_noise(picture(*size, 2), 2, 0.5) for size in [(7, 19), (1, 1), (5, 1), (1, 4)]]
    results = denoise(engine, images, order=order, shade=2, noise=0.5)
    for image, result in zip(images, results, strict=True):
        fit = -2 * (image.double()[:, :, None] - torch.arange(2)) ** 2
        black = (torch.arange(fit.shape[0])[:, None] + torch.arange(fit.shape[1])) % 2 == 0
        q = fit.softmax(2)
        for chosen in 8 * ([black | ~black] if order == "parallel" else [black, ~black]):
            edged = functional.pad(q, [0, 0, 1, 1, 1, 1])
            around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
            q = torch.where(chosen[:, :, None], (fit + around).softmax(2), q)
        score = (q * fit).sum() + (q[1:] * q[:-1]).sum() + (q[:, 1:] * q[:, :-1]).sum()
        assert_agree(result, {"clean": q.argmax(2), "free_energy": q.xlogy(q).sum() - score})


@on_both_engines
def test_chain_agrees_with_hand_written_updates(engine, tmp_path):
    weights = random_weights({"emission": [11, 5], "transition": [5, 5], "prior": [5]})

    def reference(words):
        fit = list(weights["emission"][words] + weights["prior"])
        logits = fit.copy()
        for i in 3 * [*range(0, len(words), 2), *range(1, len(words), 2)]:
            logits[i] = fit[i]
            if i > 0:
                logits[i] = logits[i] + logits[i - 1].softmax(0) @ weights["transition"]
            if i + 1 < len(words):
                logits[i] = logits[i] + weights["transition"] @ logits[i + 1].softmax(0)
        return {"logits": torch.stack(logits), "loss": probing_loss(torch.stack(logits))}

    program = load(engine, "chain", tmp_path, weights, {})
    sentences = random_sentences([6, 1, 2, 19], vocab=11)
    assert_outputs_and_gradients(program, "probe", sentences, weights, reference)

"""The Probabilistic Transformer's derived updates agree with hand-written ones."""

import itertools
from dataclasses import asdict

import pytest
import torch

from agreement import assert_agree
from probabilistic import Variant, encode, ternary_of
from probes import (
    assert_outputs_and_gradients,
    defines,
    load,
    probing_loss,
    random_sentences,
    random_weights,
)
from programs import EXAMPLES, ROOT, WEFT, attempt
from tiers import quick_if, slow

VOCAB = 11
LENGTHS = [9, 1, 4, 2, 1, 19]

STEPS = {"label_step": 0.5, "head_step": 0.8}
DAMPING = {"label_damping": 0.3, "head_damping": 0.6}
WEIGHTS = {"label_weight": 1.7, "head_weight": 2.5}
TUNED = STEPS | DAMPING | WEIGHTS
STRUCTURES = [
    {},
    {"synchronous": True},
    {"root_labels": 6},
    {"globals": "all-dep"},
    {"globals": "dep-split"},
    {"globals": "single-split"},
]
INTERPRETED = [
    *(
        {"scores": scores} | structure | tuning
        for scores, structure, tuning in itertools.product(
            ["full", "uv", "uvw"], STRUCTURES, [{}, TUNED | {"penalty": 0.4}]
        )
    ),
    *({"scores": "full", "bucket": bucket} for bucket in [1, 2, 4, 18]),
    *({"scores": scores, "bucket": 1} for scores in ["uv", "uvw"]),
    *({"root_labels": 6, "globals": form} for form in ["all-dep", "dep-split", "single-split"]),
    {"channel": 1},
    {"channel": 1, "bucket": 1, "synchronous": True},
    {"iterations": 1, "root_labels": 2},
    STEPS,
    DAMPING,
    WEIGHTS,
    *({"drop": 0.25} | structure | tuning for structure in STRUCTURES for tuning in [{}, TUNED]),
]
# Each costs a build. Together they have every form of scores, of order and of globals.
COMPILED = [
    {"scores": "full", "synchronous": True, "drop": 0.25, "bucket": 4, "iterations": 2} | TUNED,
    {"scores": "uv", "globals": "dep-split", "penalty": 0.4, "bucket": 4, "iterations": 2},
    {"scores": "uvw", "globals": "all-dep", "root_labels": 6, "label": 19},
    {"scores": "full", "globals": "single-split", "channel": 1, "bucket": 1},
]

# Stands in for the library's dropout, with a mask that a reference can compute. Like a random one,
# it differs between sites and iterations, since it depends on the values.
KNOWN_DROPOUT = """
fn dropout(x, rate) {
  if rate == 0 { return x }
  code = int(floor(4.321 * x + 0.1234))
  for each in shape(x) { code = code + each }
  return x * (code % 4 != 0) / (1 - rate)
}
"""


def known_dropout(x: torch.Tensor, rate: float) -> torch.Tensor:
    if rate == 0:
        return x
    positions = torch.meshgrid(*map(torch.arange, x.shape), indexing="ij")
    code = (4.321 * x + 0.1234).floor() + sum(positions)
    return x * (code % 4 != 0) / (1 - rate)


def in_encoder(weights):
    return {f"encoder.{name}": value for name, value in weights.items()}


def assert_variant_agrees(engine, variant, settings, folder):
    weights = random_weights(variant.shapes(VOCAB))
    library = (ROOT / "frontend/stdlib/nn.weft").read_text()
    (folder / "nn.weft").write_text(library.replace("fn dropout(", "fn unused(") + KNOWN_DROPOUT)

    def reference(words):
        labels, parents, root = encode(
            variant, weights, words, lambda x: known_dropout(x, variant.drop)
        )
        loss = probing_loss(labels) + (root * torch.arange(len(root)).cos()).sum()
        return {
            "labels": labels,
            "parents": parents,
            "root": root if variant.root_labels else torch.zeros(1),
            "loss": loss + variant.penalty * ternary_of(weights).norm(),
        }

    program = load(engine, "encoder", folder, in_encoder(weights), settings)
    sentences = random_sentences(LENGTHS, VOCAB)
    assert_outputs_and_gradients(program, "encode", sentences, in_encoder(weights), reference)


@pytest.mark.parametrize(
    ("engine", "changes"),
    [
        *(("interpret", each) for each in INTERPRETED),
        *(quick_if(each is COMPILED[-1], "run", each) for each in COMPILED),
    ],
    ids=lambda value: value if isinstance(value, str) else "".join(defines(value)),
)
def test_variant_agrees_with_hand_written_updates(engine, changes, tmp_path):
    variant = Variant(**changes)
    assert_variant_agrees(engine, variant, asdict(variant), tmp_path)


@pytest.mark.parametrize(("name", "heads"), [("residual", 0.0), ("realformer", 0.5)])
def test_named_damping(name, heads, tmp_path):
    variant = Variant(label_damping=0.5, head_damping=heads)
    assert_variant_agrees("interpret", variant, {"damping": name}, tmp_path)


# The authors' implementation gives these logits for the scores of published_weights().
PUBLISHED_LOGITS = [
    [-0.896752, 0.410718, 0.281957],
    [0.024702, -0.487378, 1.101005],
    [1.150040, -0.168851, -0.163041],
    [-0.144255, -0.749869, 0.764328],
]


def published_weights():
    i, label = torch.meshgrid(torch.arange(4), torch.arange(3), indexing="ij")
    k, c, a, b = torch.meshgrid(*map(torch.arange, [4, 2, 3, 3]), indexing="ij")
    return {
        "unary": ((3 * i + 5 * label) % 7 - 3).double() / 4,
        "ternary": ((2 * k + 3 * c + 5 * a + 7 * b + a * b) % 11 - 5).double() / 5,
    }


def assert_published(logits):
    assert_agree({"logits": logits}, {"logits": torch.tensor(PUBLISHED_LOGITS)}, tolerance=2e-6)


def test_hand_written_updates_give_the_authors_values():
    variant = Variant(label=3, channel=2, bucket=4, iterations=2)
    assert_published(encode(variant, published_weights(), [0, 1, 2, 3]).labels)


@pytest.mark.parametrize("engine", ["interpret", slow("run")])
def test_one_page_model_gives_the_authors_values(engine, tmp_path):
    weights = published_weights() | {"tag_weight": torch.eye(3), "tag_bias": torch.zeros(3)}
    settings = {"label": 3, "channel": 2, "reach": 1}
    program = load(engine, "probabilistic_transformer", tmp_path, weights, settings)
    assert_published(program.call("tagger", [{"words": [0, 1, 2, 3]}])[0]["logits"])


def test_encoder_gives_the_authors_values(tmp_path):
    settings = {"vocab": 4, "label": 3, "channel": 2, "bucket": 4, "iterations": 2}
    program = load("interpret", "encoder", tmp_path, in_encoder(published_weights()), settings)
    assert_published(program.call("encode", [{"words": [0, 1, 2, 3]}])[0]["labels"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scores": "low"}, "scores is full, uv or uvw"),
        ({"globals": "split"}, "globals is none, all-dep"),
        ({"damping": "strong"}, "damping is none, residual or realformer"),
        ({"bucket": 7}, "an even number"),
        ({"synchronous": True}, "need the asynchronous order"),
        ({"root_labels": 0}, "a classifier needs a root"),
    ],
)
def test_impossible_variant_is_refused(settings, message):
    result = attempt(WEFT, "check", EXAMPLES / "probabilistic_classifier.weft", *defines(settings))
    assert result.returncode == 1
    assert message in result.stderr

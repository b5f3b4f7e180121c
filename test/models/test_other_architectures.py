"""The rotary decoder, the sliding window and the image classifier match PyTorch, and learn."""

import dataclasses
import json
import random

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from agreement import assert_all_agree, assert_differ
from probes import defines
from programs import EXAMPLES, WEFT, Program, Tensors, Trained, as_lines, call, read_weights, run
from toys import RHYMES, rhymes, treebank

DECODER = {"vocab": 16, "width": 16, "group": 2, "head": 3, "depth": 8, "inner": 32}
# A line has 8 words, so with this length an example may begin anywhere in one.
DECODER |= {"unit": "words", "length": 13, "rate": 0.02, "deviation": 0.1}
WINDOW = {"reach": 2, "width": 16, "head": 2, "depth": 8, "inner": 32, "drop": 0, "rate": 0.02}
WINDOW |= {"column": "xpos"}
IMAGES = {"row": 6, "column": 10, "class": 3, "edge": 5, "part": 7, "rate": 0.02}


@dataclasses.dataclass(frozen=True)
class Model(Trained):
    compiled: Program  # has `forward`, whichever engine trained the weights


@pytest.fixture(
    scope="module", params=["interpreted", pytest.param("compiled", marks=pytest.mark.exhaustive)]
)
def train(request, tmp_path_factory):
    """Compiling the tasks would triple the time, so CI interprets them."""

    def train(example: str, settings, task: str, text: str, *flags: str) -> Model:
        folder = tmp_path_factory.mktemp(example)
        source = [EXAMPLES / f"{example}.weft", *defines(settings)]
        program = compiled = Program([folder / "program"], folder / "run")
        only = []
        if request.param == "interpreted":
            program = Program([WEFT, "interpret", *source, "--"], compiled.weights)
            only = ["--only=forward"]
        run(WEFT, "build", *source, *only, "-o", *compiled.command)
        data = folder / "data"
        data.write_text(text)
        program.run("train", task, "--data", data, "--out", program.weights, "--threads=1", *flags)
        return Model(program, task, data, compiled)

    return train


def compare(model: Model, name: str, inputs, reference, **fault) -> None:
    """The trained weights give the reference's logits, and not those that it has with a fault."""
    weights = {key: value.double() for key, value in read_weights(model.program.weights).items()}
    examples = [{name: value.tolist()} for value in inputs]
    actual = model.compiled.call("forward", examples, "--batch", len(examples))
    assert_all_agree(actual, [{"logits": reference(weights, value)} for value in inputs])
    assert_differ(actual, [{"logits": reference(weights, value, **fault)} for value in inputs])


def layers(weights: Tensors) -> list[Tensors]:
    return [
        {name.removeprefix(f"stack.{index}."): value for name, value in weights.items()}
        for index in range(2)
    ]


def random_tokens(vocab: int, lengths: list[int]) -> list[torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    return [torch.randint(vocab, [length], generator=generator) for length in lengths]


def decode(weights: Tensors, tokens, base=10000):
    def norm(x, scale):
        return functional.rms_norm(x, scale.shape, scale, 1e-5)

    def heads(x, weight):
        return (x @ weight.flatten(1)).view(len(x), -1, weight.shape[-1]).transpose(0, 1)

    def turn(x):
        half = x.shape[-1] // 2
        angles = torch.outer(torch.arange(len(tokens)), base ** -(torch.arange(half) / half))
        turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles.double())
        return torch.cat([turned.real, turned.imag], -1)

    h = weights["embedding"][tokens]
    for w in layers(weights):
        x = norm(h, w["attention_norm.scale"])
        q, k, v = (heads(x, w[name]) for name in ["query", "key_of", "value"])
        attended = functional.scaled_dot_product_attention(
            turn(q), turn(k), v, is_causal=True, enable_gqa=True
        )
        h = h + attended.transpose(0, 1).flatten(1) @ w["merge"].flatten(0, 2)
        x = norm(h, w["feed_norm.scale"])
        h = h + (functional.silu(x @ w["gate"]) * (x @ w["expand"])) @ w["contract"]
    return norm(h, weights["output_norm.scale"]) @ weights["output"]


def tag(weights: Tensors, words, reach=WINDOW["reach"]):
    def linear(w, name, x):
        return torch.tensordot(x, w[f"{name}.weight"], 1) + w[f"{name}.bias"]

    def norm(w, name, x):
        return functional.layer_norm(x, x.shape[1:], w[f"{name}.scale"], w[f"{name}.bias"])

    positions = torch.arange(len(words))
    ahead = positions - positions[:, None]
    h = weights["embedding"][words]
    for w in layers(weights):
        x = norm(w, "attention_norm", h)
        q, k, v = (linear(w, name, x).transpose(0, 1) for name in ["query", "key", "value"])
        bias = w["nearness"][:, (ahead + WINDOW["reach"]) % w["nearness"].shape[1]]
        mask = bias.masked_fill(ahead.abs() > reach, -torch.inf)
        attended = functional.scaled_dot_product_attention(q, k, v, mask)
        h = h + torch.einsum("hsd,hdw->sw", attended, w["merge"])
        inner = functional.gelu(linear(w, "expand", norm(w, "feed_norm", h)))
        h = h + linear(w, "contract", inner)
    return linear(weights, "output", norm(weights, "output_norm", h))


def classify(weights: Tensors, image, pool=functional.max_pool2d):
    h = image.double()[None]
    for name in ["find_edges", "find_parts"]:
        filters = weights[f"{name}.weight"].permute(3, 2, 0, 1)
        h = functional.conv2d(h, filters, weights[f"{name}.bias"], padding="same").relu()
    return torch.einsum("prc,rcpk->k", pool(h, 2), weights["weight"]) + weights["bias"]


def strokes(seed: int, count: int) -> str:
    """Level, upright and slanting strokes anywhere in the noise, sorted by their class."""
    draw, examples = random.Random(seed), []
    for label, (down, across) in enumerate([(0, 1), (1, 0), (1, 1)]):
        for _ in range(count):
            image = [[draw.random() / 4 for _ in range(10)] for _ in range(6)]
            row, column = draw.randrange(4), draw.randrange(8)
            for step in range(3):
                image[row + step * down][column + step * across] = 1
            examples.append({"image": image, "label": label})
    return as_lines(examples)


@pytest.fixture(scope="module")
def decoder(train) -> Model:
    return train("rotary_decoder", DECODER, "pretrain", rhymes(), "--steps=130", "--batch=2")


@pytest.fixture(scope="module")
def window(train) -> Model:
    return train("sliding_window", WINDOW, "label", treebank(), "--epochs=15")


@pytest.fixture(scope="module")
def images(train) -> Model:
    model = train("image_classifier", IMAGES, "classify", strokes(0, 99), "--epochs=3", "--batch=8")
    model.data.write_text(strokes(1, 20))
    return model


def test_decoder_matches_pytorch(decoder):
    compare(decoder, "tokens", random_tokens(DECODER["vocab"], [1, 7, 53]), decode, base=5000)


def test_decoder_gives_the_same_from_remembered_keys(decoder):
    tokens = random_tokens(DECODER["vocab"], [20])[0].tolist()
    [whole] = decoder.compiled.call("forward", [{"tokens": tokens}])
    parts = [{"tokens": part} for part in [tokens[:13], tokens[13:14], tokens[14:]]]
    expected = [{"logits": logits} for logits in whole["logits"].split([13, 1, 6])]
    assert_all_agree(decoder.compiled.call("forward", parts, "--carry-memory"), expected)


def test_decoder_learns_and_continues_a_text(decoder):
    assert decoder.evaluate()["perplexity"] < 1.3
    generator = dataclasses.replace(decoder, task="generate")
    for first, second in RHYMES:
        text = generator.predict("", "--prompt", f"\n{first} in", "--greedy", "--length=5")
        assert text.strip() == f"{first} in {second} , {first} on {second}"


def test_sigmoid_keeps_its_tail_and_its_slope_at_zero(tmp_path):
    (tmp_path / "model.weft").write_text("""
        use nn (sigmoid)
        dim point = 5
        param shift: [point] = 0
        entry squash(x: [point]) -> (loss: [point]) { return sigmoid(x + shift) }""")
    x = torch.tensor([-1000.0, -60, 0, 3, 1000], requires_grad=True)
    x.sigmoid().mean().backward()
    command = [WEFT, "interpret", tmp_path / "model.weft", "--"]
    [found] = call(command, [{"x": x.tolist()}], "--seed=0", "--grad", tmp_path / "gradient")
    actual = [found["loss"].float(), load_file(tmp_path / "gradient")["shift"]]
    torch.testing.assert_close(actual, [x.sigmoid(), x.grad], rtol=1e-5, atol=0)


def test_window_matches_pytorch(window):
    vocab = len(read_weights(window.program.weights)["embedding"])
    compare(window, "words", random_tokens(vocab, [1, 4, 131]), tag, reach=3)


def test_window_learns_from_context(window):
    assert window.evaluate()["accuracy"] == 1


def test_window_has_no_kernel_that_visits_every_pair():
    """Each attention skips keys, and no search finds out which."""
    schedule = run(WEFT, "schedule", EXAMPLES / "sliding_window.weft")
    assert "skip(seq')" in schedule
    assert "skip()" not in schedule
    assert ".bounds:min" not in schedule


def test_classifier_matches_pytorch(images):
    noise = torch.rand(3, 6, 10, generator=torch.Generator().manual_seed(0))
    compare(images, "image", noise, classify, pool=functional.avg_pool2d)


def test_classifier_learns_from_a_file_sorted_by_class(images):
    assert images.evaluate()["accuracy"] > 0.95
    guesses = map(json.loads, images.predict(strokes(2, 1)).splitlines())
    assert [guess["label"] for guess in guesses] == [0, 1, 2]

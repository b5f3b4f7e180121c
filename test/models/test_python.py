"""The Python package, and an entry inside PyTorch."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import weft
import weft.torch
from manual import blocks_of
from programs import EXAMPLES, WEFT, run

MIXED = Path(__file__).with_name("interfaces") / "mixed.weft"
pytestmark = pytest.mark.usefixtures("compiler_on_path")


@pytest.fixture(scope="module")
def mixed():
    return weft.compile(MIXED, backward=True)


@pytest.fixture(scope="module")
def attention():
    return weft.compile(EXAMPLES / "attention_layer.weft", backward=True)


def example(*shape):
    draws = np.random.default_rng(shape)
    x, keep = draws.normal(size=(*shape, 3)), draws.random(shape) < 0.7
    return {"x": x, "unused": np.ones(shape), "keep": keep, "shift": np.full(shape[:-1], 2)}


def expected_y(model, inputs):
    linear = inputs["x"] @ model.get_parameter("layer.weight") + model.get_parameter("layer.bias")
    return np.where(inputs["keep"][..., None], np.tanh(linear) + 2, 0)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    run(WEFT, "new", tmp_path)
    shutil.copy(EXAMPLES / "attention_layer.weft", tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks_of("guide/python.md", "python"):
        exec(block, names)
    assert names["guess"] == {"words": ["cold", "rain", "is", "coming"], "label": "weather"}
    assert names["logits"].shape == (3,)
    assert names["layer"].slope.grad.abs().min() > 0
    assert (tmp_path / "run/weights.safetensors").exists()

    library = weft.compile("model.weft", define={"width": 16})

    def words_of(lines, **flags):
        results = library.predict(weights="run", lines=lines, **flags)
        return [" ".join(result["words"]) for result in results]

    texts = ["text,label", "cold\r\nrain", "weather today", '{"a": 1}', ""]
    assert words_of(texts) == ["text , label", "cold rain", "weather today", '{ " a " : 1 }', ""]
    assert words_of(iter(["can't\ngo", ""]), format="tokenized") == ["can't go", ""]
    assert words_of(['{"text": "rain"}']) == words_of("text,label\nrain,\n") == ["rain"]
    assert words_of([]) == []


def test_examples_come_alone_stacked_or_in_a_list(mixed):
    model = mixed.open(seed=1)
    batch = [example(5), example(1), example(2, 7), example(0)]
    for inputs, outputs in zip(batch, model.call("mix", batch), strict=True):
        np.testing.assert_allclose(outputs["y"], expected_y(model, inputs), atol=1e-5)
        np.testing.assert_array_equal(outputs["best"], outputs["y"].argmax(-1))
        np.testing.assert_array_equal(outputs["positive"], inputs["x"].sum(-1) > 0, strict=True)
        np.testing.assert_allclose(model.call("mix", inputs)["y"], outputs["y"], atol=1e-6)


@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        torch.from_numpy,
        lambda x: x.astype(">f4"),
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 2, axis=1).astype(np.float32)[:, ::2],
    ],
)
def test_the_layout_of_an_input_does_not_matter(mixed, stored):
    inputs = example(5)
    outputs = mixed.open().call("mix", inputs | {"x": stored(inputs["x"])})
    np.testing.assert_array_equal(outputs["same"], inputs["x"].astype(np.float32))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.zeros((5, 4))}, "'x'"),
        ({"keep": np.ones(4, bool)}, "'keep'"),
        ({"keep": np.full(5, 2)}, "neither true nor false"),
        ({"shift": 0.5}, "needs integers"),
        ({"shift": 2**40}, "does not fit in 32 bits"),
        ({"shift": "two"}, "must hold numbers"),
        ({"other": 1}, r"expected \(x, unused, keep, shift\)"),
    ],
)
def test_a_wrong_input_raises_and_spoils_nothing(mixed, change, message):
    model, inputs = mixed.open(), example(5)
    with pytest.raises(weft.Error, match=message):
        model.call("mix", inputs | change)
    np.testing.assert_allclose(model.call("mix", inputs)["y"], expected_y(model, inputs), atol=1e-5)


def test_other_faults_are_exceptions(mixed, tmp_path):
    (tmp_path / "wrong.weft").write_text("dim a = b\n")
    with pytest.raises(weft.Error, match=r"wrong\.weft:1:9: error"):
        weft.compile(tmp_path / "wrong.weft")
    with pytest.raises(weft.Error, match=r"wrong\.weft"):
        weft.load(tmp_path / "wrong.weft")
    with pytest.raises(weft.Error, match=r"absent\.jsonl"):
        mixed.train(data=tmp_path / "absent.jsonl", out=tmp_path / "run")
    with mixed.open() as model, pytest.raises(weft.UsageError, match="among the entries: mix"):
        model.call("mux", {})
    with pytest.raises(weft.UsageError, match="closed"):
        model.call("mix", example(1))


def test_steps_train_and_the_result_opens_again(mixed, tmp_path):
    model, x = mixed.open(), example(4, 9)["x"]
    losses = [model.step("fit", {"x": x, "y": x[..., ::-1]}, steps=200) for _ in range(200)]
    assert losses[-1] < 1e-3 * losses[0]
    model.save(tmp_path)
    np.testing.assert_allclose(
        mixed.open(tmp_path).get_parameter("layer.weight"), np.eye(3)[::-1], atol=0.02
    )


def test_a_save_replaces_only_an_earlier_save(mixed, tmp_path):
    model = mixed.open()
    for name in ["weights.safetensors", "config.json", "vocabularies.json"]:
        (folder := tmp_path / f"with-{name}").mkdir()
        (folder / name).write_text('{"mine": 1}')
        with pytest.raises(weft.Error, match=name):
            model.save(folder)
        assert [file.read_text() for file in folder.iterdir()] == ['{"mine": 1}']
    model.save(tmp_path)
    model.set_parameter("layer.weight", np.eye(3))
    model.save(tmp_path)
    np.testing.assert_array_equal(mixed.open(tmp_path).get_parameter("layer.weight"), np.eye(3))


def test_weights_that_are_not_finite_are_refused(mixed, tmp_path):
    model = mixed.open()
    model.set_parameter("layer.weight", np.full((3, 3), 7.0))
    with pytest.raises(weft.Error, match=r"'layer\.weight' is not finite"):
        model.set_parameter("layer.weight", np.full((3, 3), np.inf))
    model.save(tmp_path)
    file = tmp_path / "weights.safetensors"
    file.write_bytes(
        file.read_bytes().replace(np.float32(7).tobytes(), np.float32("nan").tobytes())
    )
    with pytest.raises(weft.Error, match=r"'layer\.weight' is not finite"):
        mixed.open(tmp_path)


def test_a_rebuilt_library_is_not_taken_for_the_old_one(tmp_path):
    path = tmp_path / "libmasks.so"
    for source, entry in [("permutation_mask", "masks"), ("attention_layer", "attend")]:
        run(WEFT, "build", EXAMPLES / f"{source}.weft", "--library", "-o", path)
        assert weft.load(path).open().description["entries"][0]["name"] == entry


def test_threads_get_the_same_results(attention):
    shared, x = attention.open(threads=1), np.random.default_rng(0).normal(size=(4, 67, 16))
    together = threading.Barrier(8)

    def attend(model):
        together.wait()
        return model.call("attend", {"q": x, "k": x, "v": x})["mixed"].tobytes()

    with ThreadPoolExecutor(8) as pool:
        models = [shared] * 4 + [attention.open(threads=1) for _ in range(4)]
        assert len(set(pool.map(attend, models))) == 1


def compare_with(reference, compiled, inputs, parameters=()):
    leaves = [*inputs, *parameters]
    found, expected = compiled(*inputs), reference(*inputs)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    seed = torch.randn_like(expected)
    gradients = [torch.autograd.grad(each, leaves, seed) for each in [found, expected]]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("shape", [(4, 1, 16), (3, 4, 67, 16)])
def test_attention_has_pytorchs_gradients(attention, shape):
    layer = weft.torch.Module(attention.open(), "attend")
    distance = torch.arange(shape[-2])[:, None] - torch.arange(shape[-2])

    def reference(q, k, v):
        scores = q @ k.mT / 4 - layer.slope[:, None, None] * distance
        return scores.masked_fill(distance < 0, -torch.inf).softmax(-1) @ v

    torch.manual_seed(0)
    layer.slope.data *= 2
    inputs = [torch.randn(shape, requires_grad=True) for _ in "qkv"]
    compare_with(reference, layer, inputs, [layer.slope])


def test_a_mean_field_layer_has_pytorchs_gradients(mixed):
    def reference(fit, transition):
        logits = fit
        for _ in range(2):
            beliefs = torch.nn.functional.pad(logits.softmax(-1), (0, 0, 1, 1))
            logits = fit + beliefs[2:] @ transition.T + beliefs[:-2] @ transition
        return logits

    torch.manual_seed(0)
    inputs = [torch.randn(rows, 3, requires_grad=True) for rows in [7, 3]]
    compare_with(reference, weft.torch.function(mixed.open(), "smooth").apply, inputs)


def test_only_real_tensors_have_gradients(mixed):
    module = weft.torch.Module(mixed.open(), "mix")
    assert set(module.state_dict()) == {"layer.weight", "layer.bias"}
    x, unused, keep, shift = map(torch.tensor, example(2, 5).values())
    y, best, positive, same = module(x.requires_grad_(), unused.requires_grad_(), keep, shift)
    assert not best.requires_grad
    assert not positive.requires_grad
    expected = (x.float() @ module.layer.weight + module.layer.bias).tanh() * keep[..., None]
    leaves = [x, *module.parameters()]
    *found, by_unused = torch.autograd.grad((y + 3 * same).sum(), [*leaves, unused])
    torch.testing.assert_close(
        found, torch.autograd.grad((expected + 3 * x).sum(), leaves), atol=1e-5, rtol=1e-4
    )
    assert not by_unused.any()

"""A static program runs in a root that has nothing else."""

import json

import pytest
from PIL import Image

from bench.server import serving
from named import command, refusal
from programs import WEFT, attempt, run
from test_sentencepiece import trained

MODEL = """
use data (stream)
use fields (image_field, label_field, text_field)
use nn (argmax, cross_entropy, normal)
use optim (adam)
dim vocab = 400, seq, down = 2, across = 2, colour = 3
dim kind = learned
param embedding: [vocab, kind] ~ normal(1)
param bias: [vocab] = 0
task judge {
  shade = mean(image_field("image", down, across, colour), [down, across, colour])
  logits = shade * mean(embedding[vocab: text_field("text", seq, vocab).tokens], seq)
  minimize cross_entropy(logits, label_field("label", kind), kind)
  predict label: argmax(logits, kind), logits: logits
  optimizer adam(0.1)
}
task learn {
  tokens, following, characters = stream(seq, vocab, length: 8)
  minimize bias[vocab: following]
  optimizer adam(0.1)
}
"""
TABLE = "image,text,label\nred.png,You may copy,yes\nred.jpg,the Licensor,no\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has a run whose tokenizer is a SentencePiece model, and a `root` with its program."""
    folder = tmp_path_factory.mktemp("static")
    root, model = folder / "root", folder / "model.weft"
    root.mkdir()
    model.write_text(MODEL)
    (folder / "pieces.model").write_bytes(trained())
    (root / "table.csv").write_text(TABLE)
    for name in ["red.png", "red.jpg"]:
        Image.new("RGB", (5, 4), (200, 30, 30)).save(root / name)
    flags = ["--data=root/table.csv", "--out=run", "--tokenizer=pieces.model", "--steps=2"]
    run(*command(model, "train", "judge", *flags), cwd=folder)
    run(WEFT, "build", model, "--static", "--weights", folder / "run", "-o", root / "model")
    return folder


@pytest.fixture(scope="module")
def alone(folder):
    enter = ["unshare", "--map-root-user", f"--root={folder}/root"]
    if attempt(*enter[:2], "true").returncode != 0:
        pytest.skip("this user cannot change the root")
    return [*enter, "/model"]


def logits_in(printed: str) -> list[float]:
    return [x for line in printed.splitlines() for x in json.loads(line)["logits"].values()]


def test_it_holds_its_weights_its_tokenizer_and_the_codecs(folder, alone):
    flags = ["predict", "--json", "--data=table.csv"]
    expected = run(*command("../model.weft", *flags, "--weights=../run"), cwd=folder / "root")
    assert logits_in(run(*alone, *flags)) == pytest.approx(logits_in(expected), abs=1e-5)
    assert run(*alone, "--version").startswith("model, built by Weft ")


def test_it_holds_nothing_else_of_the_run(folder):
    program = (folder / "root/model").read_bytes()
    held = {file.name for file in (folder / "run").iterdir() if file.read_bytes() in program}
    assert held == {"config.json", "tokenizer.model", "vocabularies.json", "weights.safetensors"}


def test_it_trains_and_takes_other_weights(alone):
    flags = ["predict", "--json", "--data=table.csv"]
    run(*alone, "train", "judge", "--data=table.csv", "--out=tuned", "--steps=2")
    assert run(*alone, *flags, "--weights=tuned") != run(*alone, *flags)


def test_it_serves(alone):
    with serving([*alone, "serve"]) as server:
        assert server.ask("/predict/judge", {"image": [[9]], "text": "a"})["label"] in {"yes", "no"}


def test_what_would_need_a_library_is_refused_with_its_cause(folder, text, tmp_path):
    bare = tmp_path / "bare"
    run(WEFT, "build", folder / "model.weft", "--static", "-o", bare)
    assert "--weights is required" in refusal(bare, "predict")
    train = [bare, "train", "learn", "--data", text, "--out", tmp_path / "run"]
    assert "give --tokenizer" in refusal(*train)
    assert "reads only UTF-8" in refusal(*train, "--encoding=latin1")
    assert "driver" in refusal(
        WEFT, "build", folder / "model.weft", "--static", "--target=opencl", "-o", bare
    )

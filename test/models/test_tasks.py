"""Each example trains, evaluates and predicts, on toy languages in which context matters."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

from probes import defines, load, random_weights
from programs import EXAMPLES, WEFT, Program, Trained, run, write_lines
from tiers import slow
from toys import entities, reviews, rhymes, treebank

# Each bucket adds kernels to a build.
SMALL = {"label": 16, "channel": 2, "rate": 0.03, "bucket": 4}
SETTINGS = {
    "probabilistic_transformer": {"label": 16, "channel": 2, "rate": 0.03, "reach": 1},
    "probabilistic_tagger": SMALL | {"damping": "residual"},
    "probabilistic_classifier": SMALL | {"rank": 8, "root_labels": 8, "iterations": 2},
    "probabilistic_masked_lm": SMALL | {"rank": 8, "iterations": 2},
    "transformer_baseline": {"layers": 1, "width": 16, "head": 2, "inner": 16, "rate": 0.02},
    "chain_crf": {},
}


@pytest.fixture(scope="module")
def train(tmp_path_factory) -> Callable[[str, str, str], Trained]:
    @cache
    def build(example: str) -> Path:
        program = tmp_path_factory.mktemp(example) / "program"
        run(WEFT, "build", EXAMPLES / f"{example}.weft", *defines(SETTINGS[example]), "-o", program)
        return program

    def train(example: str, task: str, text: str) -> Trained:
        folder = tmp_path_factory.mktemp(task)
        data = folder / "data.txt"
        data.write_text(10 * (text + "\n"))
        flags = ["--data", data, "--valid", data, "--batch=8", "--epochs=15", "--threads=1"]
        run(build(example), "train", task, *flags, "--out", folder / "run")
        return Trained(Program([build(example)], folder / "run"), task, data)

    return train


def word_rows(output: str) -> list[list[str]]:
    return [line.split("\t") for line in output.splitlines() if line[:1].isdigit()]


@pytest.mark.parametrize(
    "example",
    [
        "probabilistic_transformer",
        "probabilistic_tagger",
        "transformer_baseline",
        slow("chain_crf"),
    ],
)
def test_tagger_learns_from_context(train, example):
    tagger = train(example, "tag", treebank())
    assert tagger.evaluate()["accuracy"] == 1
    rows = word_rows(tagger.predict("they fish the duck\nhello\n"))
    assert [row[4] for row in rows] == ["PRP", "VB", "DT", "NN", "UH"]
    if example.startswith("probabilistic"):
        assert all(row[6] in {"1", "2", "3", "4"} - {row[0]} for row in rows[:4])
        assert rows[4][6] == "0"


def test_tagger_finds_entities(train):
    tagger = train("probabilistic_tagger", "entities", entities())
    assert tagger.evaluate()["f1"] == 1
    output = tagger.predict("Mr Paris left New York\n")
    assert re.findall(r"[BIES]-(?:PER|LOC)", output) == ["S-PER", "B-LOC", "E-LOC"]


@pytest.mark.parametrize("example", [slow("probabilistic_classifier"), "transformer_baseline"])
def test_classifier_learns_from_word_order(train, example):
    classifier = train(example, "classify", reviews())
    assert classifier.evaluate()["accuracy"] == 1
    text = "the fish is bad not good\nwow\nthe duck is good not bad\n"
    assert classifier.predict(text).split() == ["down", "up", "up"]


@pytest.mark.exhaustive
def test_masked_model_learns_from_context(train):
    model = train("probabilistic_masked_lm", "fill", rhymes())
    assert model.evaluate()["perplexity"] < 1.5
    assert model.predict("dog in <mask> , dog on log\n") == "dog in log , dog on log\n"


@pytest.mark.parametrize("command", ["train", "eval", "bench"])
def test_weights_give_learned_sizes_to_numbered_examples(command, tmp_path):
    shapes = {"emission": [11, 5], "transition": [5, 5], "prior": [5]}
    program = load("interpret", "chain_crf", tmp_path, random_weights(shapes), {})
    flags = [command, "tag", "--weights", program.weights]
    if command == "train":
        flags += ["--steps=1", "--out", tmp_path / "run"]
    beyond = write_lines(tmp_path / "beyond.jsonl", [{"words": [11], "tags": [4]}])
    assert "'vocab' has size 11" in program.attempt(*flags, "--data", beyond).stderr
    program.run(*flags, "--data", write_lines(tmp_path / "a.jsonl", [{"words": [10], "tags": [4]}]))


@pytest.mark.parametrize("source", sorted(EXAMPLES.glob("*.weft")), ids=lambda path: path.stem)
def test_example_checks_with_the_settings_that_it_suggests(source):
    """A suggestion is a run of -D flags in the opening comment. A name in front starts another."""
    opening = source.read_text().split("\n\n")[0]
    runs = re.findall(r"(?:-D \S+[\s#]*)+", opening)
    for flags in ["", *runs]:
        run(WEFT, "check", source, *flags.replace("#", "").split())

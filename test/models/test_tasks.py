"""Each example trains, evaluates and predicts, on toy languages in which context matters."""

import itertools
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from probes import defines, load, random_weights
from programs import EXAMPLES, WEFT, Program, run, write_lines

AMBIGUOUS = ["fish", "walk", "watch", "duck"]
NAMES = ["York", "Jersey", "Paris"]
RHYMES = [("cat", "hat"), ("dog", "log"), ("bee", "tree"), ("goat", "boat")]

Tagged = list[tuple[str, str]]


def conllu(sentences: Sequence[Tagged]) -> str:
    return "".join(
        "".join(
            f"{number}\t{word}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n"
            for number, (word, tag) in enumerate(sentence, start=1)
        )
        + "\n"
        for sentence in sentences
    )


def treebank() -> str:
    """The same words are nouns and verbs."""
    sentences = [[("hello", "UH")]]
    for first, second in itertools.permutations(AMBIGUOUS, 2):
        sentences.append([("they", "PRP"), (first, "VB"), ("the", "DT"), (second, "NN")])
        sentences.append([("the", "DT"), (first, "NN"), ("can", "MD"), (second, "VB")])
    return conllu(sentences)


def entities() -> str:
    """The same names are places and people."""
    sentences = ["-DOCSTART- O\n", "yes O\n"]
    for first, second in itertools.permutations(NAMES, 2):
        sentences.append(f"Mr O\n{first} B-PER\nleft O\nNew B-LOC\n{second} I-LOC\n")
        sentences.append(f"in O\n{first} B-LOC\nlives O\nMr O\n{second} B-PER\n")
    return "\n".join(sentences)


def reviews() -> str:
    """Only the order of the words tells the classes apart."""
    lines = ["up wow\n"]
    for thing in AMBIGUOUS:
        lines += [f"up the {thing} is good not bad\n", f"down the {thing} is bad not good\n"]
    return "".join(lines)


def rhymes() -> str:
    return 30 * "".join(f"{first} in {second} , {first} on {second}\n" for first, second in RHYMES)


@dataclass(frozen=True)
class Trained:
    program: Program
    task: str
    data: Path

    def evaluate(self) -> dict[str, float]:
        flags = ["--weights", self.program.weights, "--data", self.data, "--json"]
        return json.loads(self.program.run("eval", self.task, *flags))

    def predict(self, text: str, *flags: str | Path) -> str:
        weights = self.program.weights
        return self.program.run("predict", self.task, "--weights", weights, *flags, input=text)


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
    ["probabilistic_transformer", "probabilistic_tagger", "transformer_baseline", "chain_crf"],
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


@pytest.mark.parametrize("example", ["probabilistic_classifier", "transformer_baseline"])
def test_classifier_learns_from_word_order(train, example):
    classifier = train(example, "classify", reviews())
    assert classifier.evaluate()["accuracy"] == 1
    text = "the fish is bad not good\nwow\nthe duck is good not bad\n"
    assert classifier.predict(text).split() == ["down", "up", "up"]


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

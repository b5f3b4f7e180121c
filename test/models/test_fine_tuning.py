"""From a checkpoint and a data file to predictions on raw text, and back to transformers."""

import itertools
import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest
import sentencepiece
import tokenizers
import torch
import transformers

from agreement import assert_all_agree
from cases import ODD_SIZES
from foreign import exported, imported, saved
from heads import HEADS, logits
from programs import EXAMPLES, WEFT, Program, Trained, as_lines, attempt, read_weights
from toys import RHYMES, entities, reviews, rhymes

COLOURS = ["red", "dark green", "blue"]
PLACES = ["at home", "in town"]
FAST = ["-Drate=0.01", "-Dlength=24"]


def ratings() -> str:
    """The second text counts against the first."""
    texts = {"bad bad": 0, "good bad": 1, "good good": 2}
    pairs = itertools.product(texts, repeat=2)
    return "sentence1\tsentence2\tscore\n" + 8 * "".join(
        f"{a}\t{b}\t{(texts[a] - texts[b]) / 2}\n" for a, b in pairs
    )


def exam(word: str, options: list[str], answer: int) -> dict:
    question = {"questions": ["it is _ ."], "options": [options], "answers": ["ABCD"[answer]]}
    return {"id": word, "article": f"the {word}"} | question


def exams() -> str:
    """Every option is right for one passage."""
    options = [rhyme for _, rhyme in RHYMES]
    return as_lines(
        exam(word, list(order), order.index(rhyme))
        for word, rhyme in RHYMES
        for order in itertools.permutations(options)
    )


def stories() -> str:
    """In the form of SWAG. Every ending is right for one story."""
    endings = [rhyme for _, rhyme in RHYMES]
    header = (
        ",video-id,sent1,sent2," + "".join(f"ending{n}," for n in range(len(endings))) + "label\n"
    )
    return header + "".join(
        f"0,clip,the {word},it is,{','.join(order)},{order.index(rhyme)}\n"
        for word, rhyme in RHYMES
        for order in itertools.permutations(endings)
    )


def squad(rows: list[tuple[str, str, str]]) -> str:
    def paragraph(number, context, question, answer):
        answers = [{"text": answer, "answer_start": context.find(answer)}] if answer else []
        asked = {"id": str(number), "question": question, "answers": answers}
        return {"context": context, "qas": [asked | {"is_impossible": not answer}]}

    paragraphs = [paragraph(number, *row) for number, row in enumerate(rows)]
    return json.dumps({"data": [{"title": "toys", "paragraphs": paragraphs}]})


def passages() -> str:
    """The answer lies anywhere in a passage of several windows, or nowhere."""
    rows = []
    for colour, place, words in itertools.product([*COLOURS, ""], PLACES, [0, 3, 7, 12, 20]):
        context = " ".join(f"{'yes ' * words} the cat is {colour} {place} .".split())
        rows += [(context, "what", colour), (context, "where", place)]
    return squad(rows)


OTHER_WORDS = "Mr left New York Jersey Paris lives yes what where it ."
WORDS = sorted({*" ".join([reviews(), rhymes(), *COLOURS, *PLACES, OTHER_WORDS]).split()})
VOCAB = ODD_SIZES["vocab_size"]


def xlnet_checkpoint(folder: Path) -> Path:
    """Its size is one that other tests compile, so that kernels are shared."""
    config = transformers.XLNetConfig(
        **ODD_SIZES | {"n_layer": 2}, initializer_range=0.2, dropout=0.0, summary_last_dropout=0.0
    )
    torch.manual_seed(0)
    checkpoint = saved(transformers.XLNetModel(config), folder)
    with (checkpoint / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(WORDS),
            model_writer=file,
            model_type="word",
            vocab_size=len(WORDS) + 7,
            character_coverage=1,
            control_symbols=["<cls>", "<sep>", "<pad>", "<mask>"],
            minloglevel=2,
        )
    return checkpoint


def bert_checkpoint(folder: Path) -> Path:
    config = transformers.BertConfig(
        vocab_size=VOCAB,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.2,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    torch.manual_seed(0)
    checkpoint = saved(transformers.BertModel(config, add_pooling_layer=False), folder)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    numbers = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = tokenizers.BertWordPieceTokenizer(numbers, lowercase=False)
    tokenizer.save(str(checkpoint / "tokenizer.json"))
    return checkpoint


@pytest.fixture
def tune(tmp_path) -> Callable[..., Trained]:
    def tune(example: str, only: str, file: str, text: str, *defines: str, steps=300) -> Trained:
        checkpoint = (bert_checkpoint if example == "bert" else xlnet_checkpoint)(tmp_path)
        base = imported(example, checkpoint, tmp_path, *FAST, *defines, only=only)
        task = only.split(",")[0]
        data, out = tmp_path / file, tmp_path / "run"
        data.write_text(text)
        flags = ["--data", data, "--out", out, "--batch=16", "--steps", steps, "--threads=1"]
        base.run("train", task, "--weights", base.weights, *flags)
        return Trained(Program(base.command, out), task, data)

    return tune


def assert_exports(trained: Trained, name: str):
    """The compiled program agrees with transformers on the weights that it has learned."""
    head = HEADS[name]
    model, examples = exported(head.example, trained.program.weights, head.kind), head.examples()
    actual = trained.program.call(head.entry, examples, "--batch", 5)
    assert_all_agree(actual, [head.expected(model, example) for example in examples])
    return model


def assert_classifies(classifier: Trained) -> None:
    assert classifier.evaluate()["accuracy"] == 1
    text = "the fish is bad not good\nwow\nthe duck is good not bad\n"
    assert [line.split()[0] for line in classifier.predict(text).splitlines()] == [
        "down",
        "up",
        "up",
    ]


def assert_finds_entities(tagger: Trained) -> None:
    assert tagger.evaluate()["f1"] == 1
    output = tagger.predict("Mr Paris left New York\n")
    assert re.findall(r"[BIES]-(?:PER|LOC)", output) == ["B-PER", "B-LOC", "I-LOC"]


def test_xlnet_classifies(tune):
    classifier = tune("xlnet_classifier", "classify", "reviews.txt", 8 * reviews())
    assert_classifies(classifier)
    assert sorted(assert_exports(classifier, "classifier").config.id2label.values()) == [
        "down",
        "up",
    ]


def test_xlnet_rates_pairs(tune):
    regressor = tune("xlnet_regressor", "regress", "pairs.tsv", ratings())
    assert regressor.evaluate()["pearson"] > 0.99
    output = regressor.predict("good good\tbad bad\ngood bad\tgood good\n")
    assert [float(line) for line in output.split()] == pytest.approx([1, -0.5], abs=0.1)
    assert_exports(regressor, "regressor")


@pytest.mark.exhaustive
def test_xlnet_chooses(tune):
    chooser = tune("xlnet_choice", "choose", "exams.jsonl", exams())
    assert chooser.evaluate()["accuracy"] == 1
    asked = [exam("dog", ["boat", "log", "hat"], 0), exam("bee", ["hat", "log", "boat", "tree"], 0)]
    output = chooser.predict(as_lines(asked))
    assert re.findall(r"\b[A-D]\b", output) == ["B", "D"]
    assert_exports(chooser, "choice")


def test_xlnet_picks_endings_from_a_table_in_the_form_of_swag(tune):
    chooser = tune("xlnet_swag", "swag", "train.csv", stories())
    assert chooser.evaluate()["accuracy"] == 1
    rows = stories().splitlines()
    unlabelled = "".join(row.rpartition(",")[0] + "\n" for row in rows)
    answers = chooser.predict(unlabelled, "--csv").splitlines()
    assert [row.partition(",")[0] for row in answers] == [row.rpartition(",")[2] for row in rows]


def test_xlnet_tags(tune):
    tagger = tune("xlnet_tagger", "tag", "entities.conll", 4 * (entities() + "\n"))
    assert_finds_entities(tagger)
    assert_exports(tagger, "tagger")


@pytest.mark.exhaustive
def test_xlnet_answers_and_abstains(tune):
    defines = [*HEADS["answers"].defines, "-Dstride=8"]
    reader = tune("xlnet_answers", "answer", "squad.json", passages(), *defines, steps=500)
    scores = reader.evaluate()
    assert scores["exact_match"] == scores["f1"] == 1
    far = "yes " * 30 + "the cat is dark green in town ."
    asked = [(far, "what", ""), (far, "where", ""), ("the cat is at home .", "what", "")]
    assert reader.predict(squad(asked)).splitlines() == ["dark green", "in town", ""]
    assert_exports(reader, "answers")


def test_a_pretraining_run_serves_a_head(odd, text, tmp_path):
    pretrained, tuned, data = tmp_path / "pretrained", tmp_path / "tuned", tmp_path / "reviews.txt"
    odd.interpreted.train(text, pretrained, "--steps=2", "--batch=2")
    data.write_text(reviews())
    command = [WEFT, "interpret", EXAMPLES / "xlnet_classifier.weft", "--config", pretrained, "--"]
    result = attempt(*command, "train", "--weights", pretrained, "--data", data, "--out", tuned)
    assert result.returncode == 0, result.stderr
    assert "fresh" in result.stderr
    # Three steps at the head's own rate, which is far below that of pretraining.
    change = read_weights(tuned)["embedding"] - read_weights(pretrained)["embedding"]
    assert 0 < change.abs().max() < 1e-4


@pytest.mark.parametrize(
    ("task", "text", "check", "kind"),
    [
        ("classify", reviews(), assert_classifies, transformers.BertForSequenceClassification),
        ("tag", entities() + "\n", assert_finds_entities, transformers.BertForTokenClassification),
    ],
    ids=["classify", "tag"],
)
def test_bert_is_fine_tuned(tune, task, text, check, kind):
    trained = tune("bert", task, "data.txt", 8 * text)
    check(trained)
    model = exported("bert", trained.program.weights, kind)
    example = {"tokens": [2, 9, 30, 3], "segments": [0, 0, 1, 1]}
    assert_all_agree(trained.program.call(task, [example]), [logits(model, example)])


@pytest.mark.exhaustive
def test_bert_learns_masked_words_from_context(tune):
    model = tune("bert", "pretrain,fill", "rhymes.txt", 5 * rhymes(), steps=600)
    assert model.evaluate()["perplexity"] < 1.5
    filled = replace(model, task="fill").predict("dog in <mask> , dog on log\n", "--greedy")
    assert filled == "dog in log , dog on log\n"


@pytest.mark.parametrize(
    ("example", "make", "inputs"),
    [
        ("xlnet_classifier", xlnet_checkpoint, ("embedding",)),
        ("bert", bert_checkpoint, ("embedding", "positions", "segment_table", "input_norm")),
    ],
    ids=["xlnet", "bert"],
)
def test_frozen_layers_stay_and_lower_layers_move_less(example, make, inputs, tmp_path):
    data = tmp_path / "reviews.txt"
    data.write_text(reviews())

    def moves(name, *defines):
        """Adam's first step moves a weight by the rate, whatever the size of its gradient."""
        folder = tmp_path / name
        base = imported(example, make(folder), folder, *FAST, "-Dwarmup=0", *defines)
        base.train(data, folder / "run", "classify", "--steps=1")
        before, after = read_weights(base.weights), read_weights(folder / "run")
        return {name: (after[name] - before[name]).abs().max().item() for name in before}

    frozen = moves("frozen", "-Dfrozen=1", "-Ddecay=0.1")
    still = {name for name, move in frozen.items() if move == 0} - {"blank"}
    assert still == {name for name in frozen if name.startswith((*inputs, "stack.0."))}

    decayed = moves("decayed", "-Dlayer_decay=0.5", "-Ddecay=0")
    names = ["embedding", "stack.0.expand.weight", "stack.1.expand.weight"]
    assert [decayed[name] for name in names] == pytest.approx([0.0025, 0.005, 0.01], rel=1e-2)

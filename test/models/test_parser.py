"""The examples that parse, and `contrastive_encoder.weft`, on tiny encoders."""

import json
import random

import pytest
import transformers

from enumeration import is_tree
from foreign import imported, saved
from named import VOCABULARY, byte_tokenizer
from programs import EXAMPLES, WEFT, run, write_lines
from tiers import slow

NOUNS, VERBS = ["work", "copy", "form"], ["use", "mean"]


def tiny_encoder(folder):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=VOCABULARY, intermediate_size=32, **sizes)
    transformers.set_seed(0)
    checkpoint = saved(transformers.BertModel(config), folder)
    roles = {"cls_token": "<|open|>", "sep_token": "<|close|>"}
    byte_tokenizer("<|open|> $A <|close|>", **roles).save_pretrained(checkpoint)
    return checkpoint


def sentence(draw):
    rows = draw.choice(
        [
            [(VERBS, 0, "root")],
            [(NOUNS, 2, "nsubj"), (VERBS, 0, "root")],
            [(["a"], 2, "det"), (NOUNS, 3, "nsubj"), (VERBS, 0, "root"), (NOUNS, 3, "obj")],
        ]
    )
    lines = [
        f"{at}\t{draw.choice(words)}\tlemma\t_\t_\t_\t{head}\t{relation}\t_\t_\n"
        for at, (words, head, relation) in enumerate(rows, 1)
    ]
    return f"# sent_id = {draw.random()}\n{''.join(lines)}\n"


def words_of(conllu):
    blocks = conllu.strip().split("\n\n")
    return [[row.split("\t") for row in block.split("\n") if row[0] != "#"] for block in blocks]


@pytest.mark.parametrize(("iterations", "only"), [(2, None), slow(0, "parse"), slow(2, "parse")])
def test_the_parser_learns_and_writes_trees(iterations, only, tmp_path):
    sizes = [f"-Diterations={iterations}", "-Darc=16", "-Drole=16", "-Drank=4"]
    program = imported("dependency_parser", tiny_encoder(tmp_path), tmp_path, *sizes, only=only)
    draw, data = random.Random(0), tmp_path / "data.conllu"
    data.write_text("".join(sentence(draw) for _ in range(32)))

    def parse(weights):
        flags = ["--weights", weights, "--data", data]
        written = program.run("predict", *flags, "--conllu")
        for rows in words_of(written):
            assert is_tree([(int(row[6]) or int(row[0])) - 1 for row in rows])
        pairs = zip(words_of(written), words_of(data.read_text()), strict=True)
        right = [a[6:8] == b[6:8] for pair in pairs for a, b in zip(*pair, strict=True)]
        las = json.loads(program.run("eval", *flags, "--json"))["las"]
        assert las == pytest.approx(sum(right) / len(right), abs=1e-5)
        return written, las

    program.train(data, tmp_path / "fresh", "--steps=1")
    assert parse(tmp_path / "fresh")[1] < 0.8
    program.train(data, tmp_path / "run", "--steps=80", "--batch=8", "--rate=1e-2")
    assert parse(tmp_path / "run") == (data.read_text(), 1)

    flags = ["--weights", tmp_path / "run", "--conllu", "--data"]
    plain = write_lines(tmp_path / "plain.jsonl", [{"text": "a work use copy"}])
    [rows] = words_of(program.run("predict", *flags, plain))
    assert [row[6] for row in rows] == ["2", "3", "0", "3"]
    assert "--ids" in program.attempt("predict", *flags, data, "--ids").stderr


@pytest.mark.parametrize("root_labels", [0, 3])
def test_the_probabilistic_transformer_decodes_trees_from_any_run(root_labels, tmp_path):
    draw, data, out = random.Random(0), tmp_path / "data.conllu", tmp_path / "run"
    data.write_text("".join(sentence(draw) for _ in range(16)).replace("lemma\t_", "lemma\tX"))
    model = [WEFT, "interpret", EXAMPLES / "probabilistic_tagger.weft", "-Dcolumn=upos"]
    model += ["-Dlabel=4", "-Dchannel=2", f"-Droot_labels={root_labels}"]
    run(*model, "--", "train", "tag", "--data", data, "--out", out, "--steps=1")

    def are_trees(*flags):
        written = run(*model, *flags, "--", "predict", "tag", "--weights", out, "--data", data)
        heads = [[(int(row[6]) or int(row[0])) - 1 for row in rows] for rows in words_of(written)]
        return all(map(is_tree, heads))

    assert are_trees("-Dtrees=true")
    assert not are_trees()


def test_each_query_learns_to_find_its_passage(tmp_path):
    program = imported("contrastive_encoder", tiny_encoder(tmp_path), tmp_path)
    pairs = [("work", "any use"), ("copy", "you"), ("the form", "means"), ("No", "a b c")]
    data = write_lines(tmp_path / "pairs.jsonl", [{"query": a, "passage": b} for a, b in pairs])
    losses = program.train(data, tmp_path / "run", "--steps=40", "--batch=4", "--rate=3e-3")
    assert losses[0] > 1
    figures = json.loads(
        program.run("eval", "--weights", tmp_path / "run", "--data", data, "--json")
    )
    assert figures["accuracy"] == 1
    assert figures["loss"] < 0.2

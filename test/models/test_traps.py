"""What goes wrong with XLNet elsewhere. Each test ends with a control: the fault, which it sees."""

import json
import random

import pytest
import torch
import transformers

from agreement import assert_all_agree, assert_differ
from bench.peers.xlnet import dense_order
from cases import flatten, odd_case, random_example
from foreign import LABELS, imported, logits_of, saved, tiny_xlnet
from programs import WEFT, Program, write_lines
from reference import Reference, mean_loss


def examples_of(case, lengths):
    generator = random.Random(1)
    return [random_example(generator, length, case.vocab) for length in lengths]


def alone(case, entry, examples):
    return getattr(Reference(case.load_reference(), carry_memory=False), entry)(examples)


def evaluate(program, data, batch):
    flags = ["--weights", program.weights, "--data", data, "--batch", batch, "--json"]
    return json.loads(program.run("eval", *flags))


def test_odd_lengths(odd):
    case, program = odd, odd.compiled
    examples = examples_of(case, [3, 5, 15, 17])
    actual = program.call("predict", examples, "--batch", 3)
    assert_all_agree(actual, alone(case, "predict", examples))

    padded = [
        example | {name: [*example[name], 0] for name in ["tokens", "segments", "ranks"]}
        for example in examples
    ]
    assert_differ(actual, alone(case, "predict", padded))


def test_a_short_last_batch(odd, tmp_path):
    """It counts, and its rows continue their own memories."""
    case, program = odd, odd.compiled
    *full, last = case.batches()
    reference = Reference(case.load_reference(), carry_memory=True)
    results = flatten([reference.predict(batch) for batch in [*full, last[:1]]])
    data = write_lines(tmp_path / "data.jsonl", flatten([*full, last[:1]]))
    scores = evaluate(program, data, case.batch_size)
    assert scores["count"] == sum(len(result["loss"]) for result in results)
    assert scores["loss"] == pytest.approx(mean_loss(results).item(), rel=1e-5)
    assert len(program.train(data, tmp_path / "run", "--batch", case.batch_size)) == len(full) + 1

    assert scores["loss"] != pytest.approx(mean_loss(results[:-1]).item(), rel=1e-4)


@pytest.fixture(scope="module")
def two_way(tmp_path_factory):
    case = odd_case(tmp_path_factory.mktemp("two-way"), bi_data=True, clamp_len=5)
    case.settings["length"] = 13
    return case


def loss_in_direction(model, example, reverse):
    """transformers needs an even batch, whose second half it takes for reversed."""
    pair = {name: torch.tensor([values] * 2) for name, values in example.items()}
    order = dense_order(pair["ranks"], pair["targets"])
    order = {name: tensor.double() for name, tensor in order.items()}
    logits = model(pair["tokens"], token_type_ids=pair["segments"], **order).logits[int(reverse)]
    labels = pair["tokens"][0, example["targets"]]
    return {"loss": torch.nn.functional.cross_entropy(logits, labels, reduction="none")}


@pytest.mark.parametrize("directions", [[True], [False, True, True]], ids=["one", "three"])
def test_reversed_text_in_a_batch_that_is_not_even(two_way, directions, tmp_path):
    rows = list(zip(examples_of(two_way, [13, 8, 11]), directions, strict=False))
    data = write_lines(tmp_path / "data.jsonl", [row | {"reversed": way} for row, way in rows])
    actual = evaluate(two_way.interpreted, data, len(rows))["loss"]
    model = two_way.load_reference()
    expected = mean_loss(loss_in_direction(model, row, way) for row, way in rows)
    assert actual == pytest.approx(expected.item(), rel=1e-5)

    all_forward = mean_loss(loss_in_direction(model, row, False) for row, _ in rows)
    assert actual != pytest.approx(all_forward.item(), rel=1e-3)


@pytest.mark.parametrize("batch", [1, 3])
def test_pretraining_on_reversed_text_of_odd_length(two_way, text, batch, tmp_path):
    """A row with no partner reads forwards in the first epoch, and backwards in the second."""
    short = tmp_path / "short.txt"
    short.write_text(text.read_text()[:300])

    def losses(define):
        program = Program([WEFT, "interpret", *two_way.flags, define, "--"], two_way.weights)
        return program.train(short, tmp_path / define, "--epochs=2", "--batch", batch)

    both, forwards = losses("-Dtwo_way=true"), losses("-Dtwo_way=false")
    assert (both[0] == forwards[0]) == (batch == 1)
    assert both[-1] != pytest.approx(forwards[-1], rel=1e-3)


def test_one_way_attention_over_unequal_lengths(odd, tmp_path):
    case = odd_case(tmp_path, attn_type="uni")
    examples = examples_of(case, [9, 2, 14, 5])
    actual = case.interpreted.call("encode", examples, "--batch", len(examples))
    assert_all_agree(actual, alone(case, "encode", examples))

    assert_differ(actual, alone(odd, "encode", examples))


def test_pooling_never_reads_padding(tmp_path):
    model = tiny_xlnet(transformers.XLNetForSequenceClassification, id2label=LABELS)
    texts = [[9, 4, 3], [12, 30, 7, 21, 8, 4, 3], [3]]
    examples = [{"tokens": tokens, "segments": [0] * len(tokens)} for tokens in texts]
    program = imported("xlnet_classifier", saved(model, tmp_path), tmp_path)
    actual = program.call("classify", examples, "--batch", len(texts))
    assert_all_agree(actual, [{"logits": logits_of(model, tokens)} for tokens in texts])

    def padded_on_the_right(tokens):
        padding = [0] * (7 - len(tokens))
        mask = [1] * len(tokens) + padding
        return {"logits": logits_of(model, tokens + padding, attention_mask=mask)}

    assert_differ(actual, [padded_on_the_right(tokens) for tokens in texts])


def test_the_first_token_of_a_scored_sentence_cannot_see_itself(odd):
    case, program = odd, odd.compiled
    order = {"segments": [0] * 3, "ranks": [1, 2, 3], "targets": [0, 1, 2]}
    sentences = [order | {"tokens": [first, 1, 4]} for first in [3, 9]]

    def first_logits(results):
        return [[{"logits": result["logits"][0]}] for result in results]

    assert_all_agree(*first_logits(program.call("predict", sentences)), tolerance=0)

    # In transformers, a target with no visible key sees every key.
    assert_differ(*first_logits(alone(case, "predict", sentences)))

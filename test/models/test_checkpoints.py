"""Checkpoints of transformers come in, give its outputs, and go back."""

import json
from pathlib import Path

import pytest
import torch
import transformers

from agreement import assert_agree
from foreign import (
    exported,
    imported,
    logits_of,
    outputs_of,
    saved,
    tiny_bert,
    tiny_gpt2,
    tiny_xlnet,
)
from programs import EXAMPLES, WEFT, attempt, run

TOKENS = [[5, 9, 2, 30, 11, 7, 1], [4], [8, 3, 22]]


def test_gpt2_agrees_whole_and_a_piece_at_a_time(tmp_path):
    model = tiny_gpt2()
    program = imported("gpt2", saved(model, tmp_path), tmp_path)
    results = program.call("forward", [{"tokens": tokens} for tokens in TOKENS], "--batch", 3)
    for tokens, result in zip(TOKENS, results, strict=True):
        assert_agree(result, {"logits": logits_of(model, tokens)})

    pieces = program.call("forward", [{"tokens": tokens} for tokens in TOKENS], "--carry-memory")
    whole = [token for tokens in TOKENS for token in tokens]
    joined = torch.cat([piece["logits"] for piece in pieces])
    assert_agree({"logits": joined}, {"logits": logits_of(model, whole)})


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        (transformers.BertForMaskedLM, "fill"),
        (transformers.BertForSequenceClassification, "classify"),
        (transformers.BertForTokenClassification, "tag"),
    ],
)
def test_the_heads_of_bert_agree(kind, entry, tmp_path):
    model = tiny_bert(kind)
    examples = [
        {
            "tokens": tokens,
            "segments": [int(place > 1) for place in range(len(tokens))],
            "targets": list(range(len(tokens))),
            "answers": tokens,
        }
        for tokens in TOKENS
    ]
    results = imported("bert", saved(model, tmp_path), tmp_path).call(entry, examples, "--batch", 3)
    for example, result in zip(examples, results, strict=True):
        expected = logits_of(model, example["tokens"], token_type_ids=example["segments"])
        assert_agree({"logits": result["logits"]}, {"logits": expected})


@pytest.mark.parametrize(
    ("example", "make"),
    [
        ("xlnet", lambda: tiny_xlnet(attn_type="uni", clamp_len=3)),
        ("gpt2", tiny_gpt2),
        ("bert", lambda: tiny_bert(transformers.BertForMaskedLM)),
        ("bert", lambda: tiny_bert(transformers.BertForSequenceClassification)),
        ("bert", lambda: tiny_bert(transformers.BertForTokenClassification)),
    ],
)
def test_an_export_loads_with_no_missing_key(example, make, tmp_path):
    model = make()
    program = imported(example, saved(model, tmp_path), tmp_path)
    again = exported(example, program.weights, type(model))
    assert torch.equal(logits_of(again, TOKENS[0]), logits_of(model, TOKENS[0]))
    if hasattr(model, "classifier"):
        assert again.config.id2label == model.config.id2label


WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "film"]


def bert_with_words(folder: Path, kind=transformers.BertForSequenceClassification, **changes):
    model = tiny_bert(kind, **changes)
    checkpoint = saved(model, folder)
    (checkpoint / "vocab.txt").write_text("\n".join(WORDS))
    return model, imported("bert", checkpoint, folder)


@pytest.mark.parametrize(
    "changes",
    [
        {"problem_type": "single_label_classification"},
        {"problem_type": "multi_label_classification"},
        {"problem_type": "regression"},
        {"problem_type": "regression", "id2label": {0: "stars"}},
        {"id2label": {0: "LABEL_0"}, "classifier_dropout": 0.25},
    ],
    ids=str,
)
def test_a_classifier_scores_as_its_problem_type_says(changes, tmp_path):
    model, program = bert_with_words(tmp_path, **changes)
    pipeline = transformers.pipeline("text-classification", tmp_path / "saved", top_k=None)
    expected = {row["label"]: row["score"] for row in pipeline(["good film"])[0]}
    flags = ["--weights", program.weights, "--json"]
    found = json.loads(program.run("predict", "classify", *flags, input="good film"))
    assert found["probabilities"] == pytest.approx(expected, abs=1e-5)
    if len(expected) == 1:
        rating = json.loads(program.run("predict", "regress", *flags, input="good\tfilm"))["rating"]
        logit = logits_of(model, [2, 5, 3, 7, 3], token_type_ids=[0, 0, 0, 1, 1]).item()
        assert rating == pytest.approx(logit, abs=1e-5)

    again = exported("bert", program.weights, type(model)).config
    assert again.architectures == [type(model).__name__]
    assert again.id2label == model.config.id2label
    assert again.classifier_dropout == model.config.classifier_dropout
    if changes.get("problem_type") != "single_label_classification":
        assert again.problem_type == model.config.problem_type


@pytest.mark.parametrize("problem", ["multi_label_classification", "regression"])
@pytest.mark.parametrize("dropout", [None, 0.5])
def test_a_classifier_trains_as_its_config_says(problem, dropout, tmp_path):
    still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    model, program = bert_with_words(
        tmp_path, problem_type=problem, classifier_dropout=dropout, **still
    )
    (tmp_path / "data.tsv").write_text("text\tlabel\ngood film\tB-LOC\n")
    program.train(tmp_path / "data.tsv", tmp_path / "run", "classify", "--steps=1")
    loss = json.loads((tmp_path / "run/metrics.jsonl").read_text())["loss"]
    expected = outputs_of(model, [2, 5, 7, 3], labels=[0.0, 1.0, 0.0]).loss.item()
    assert (loss == pytest.approx(expected, abs=1e-5)) == (dropout is None)


@pytest.mark.parametrize(
    ("task", "data", "architecture"),
    [
        ("classify", "text\tlabel\ngood\tup\nbad\tdown\n", "BertForSequenceClassification"),
        ("tag", "good O\nfilm B-ART\n\n", "BertForTokenClassification"),
        ("pretrain", "good film bad film\n", "BertForMaskedLM"),
    ],
    ids=["classify", "tag", "pretrain"],
)
def test_an_export_names_the_class_that_was_trained(task, data, architecture, tmp_path):
    _, program = bert_with_words(tmp_path, transformers.BertModel)
    (tmp_path / "data.txt").write_text(data)
    program.train(tmp_path / "data.txt", tmp_path / "run", task, "--steps=1")
    run(WEFT, "export", EXAMPLES / "bert.weft", tmp_path / "run", "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out/config.json").read_text())["architectures"] == [architecture]


@pytest.mark.parametrize(
    "name", ["gelu_pytorch_tanh", "gelu_fast", "quick_gelu", "silu", "relu2", "leaky_relu", "tanh"]
)
def test_activations_are_known_by_their_names(name, tmp_path):
    model, program = bert_with_words(tmp_path, hidden_act=name)
    (result,) = program.call("classify", [{"tokens": TOKENS[2], "segments": [0, 0, 0]}])
    assert_agree(result, {"logits": logits_of(model, TOKENS[2])})


def test_gpt2_takes_the_other_names_of_its_sizes(tmp_path):
    model = tiny_gpt2()
    path = saved(model, tmp_path) / "config.json"
    config = json.loads(path.read_text())
    for other, own in model.config.attribute_map.items():
        config[other] = config.pop(own)
    path.write_text(json.dumps(config | {"hidden_act": "relu", "layer_norm_eps": 0.5}))
    (result,) = imported("gpt2", path.parent, tmp_path).call("forward", [{"tokens": TOKENS[0]}])
    assert_agree(result, {"logits": logits_of(model, TOKENS[0])})


@pytest.mark.parametrize(
    ("example", "changes", "named"),
    [
        ("gpt2", {"is_causal": False}, "is_causal"),
        ("gpt2", {"n_head": 4, "num_attention_heads": 2}, "num_attention_heads"),
        ("bert", {"problem_type": "ranking"}, "problem_type"),
        ("bert", {"hidden_act": "xielu"}, "xielu"),
        ("bert", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("xlnet_classifier", {"num_labels": 1}, "xlnet_regressor.weft"),
        ("xlnet_classifier", {"summary_first_dropout": 0.1}, "summary_first_dropout"),
        ("xlnet_regressor", {"problem_type": "multi_label_classification"}, "problem_type"),
    ],
)
def test_a_key_that_an_example_cannot_honour_is_refused(example, changes, named, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(changes))
    result = attempt(WEFT, "import", EXAMPLES / f"{example}.weft", tmp_path, "-o", tmp_path / "out")
    assert result.returncode == 1
    assert named in result.stderr


def test_pickled_shards_give_the_same_weights(tmp_path):
    model = tiny_gpt2()
    folder = saved(model, tmp_path)
    expected = (imported("gpt2", folder, tmp_path).weights / "weights.safetensors").read_bytes()
    (folder / "model.safetensors").unlink()
    state = model.state_dict()
    shards = {name: f"pytorch_model-{number % 2}.bin" for number, name in enumerate(state)}
    for shard in set(shards.values()):
        torch.save({name: state[name] for name in state if shards[name] == shard}, folder / shard)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shards}))
    weights = imported("gpt2", folder, tmp_path).weights
    assert (weights / "weights.safetensors").read_bytes() == expected


def test_a_pickle_that_holds_more_than_tensors_is_refused(tmp_path):
    folder = saved(tiny_gpt2(), tmp_path)
    (folder / "model.safetensors").unlink()
    torch.save({"path": Path("elsewhere")}, folder / "pytorch_model.bin")
    result = attempt(WEFT, "import", EXAMPLES / "gpt2.weft", folder, "-o", tmp_path / "weights")
    assert result.returncode == 1
    assert "cannot convert it: Weights only load failed" in result.stderr

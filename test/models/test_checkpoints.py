"""Checkpoints of transformers come in, give its outputs, and go back."""

import json
from pathlib import Path

import pytest
import torch
import transformers

from agreement import assert_agree
from foreign import exported, imported, logits_of, saved, tiny_bert, tiny_gpt2, tiny_xlnet
from programs import EXAMPLES, WEFT, attempt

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

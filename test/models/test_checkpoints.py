"""Checkpoints of transformers come in, give its outputs, and go back."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from agreement import assert_agree
from programs import EXAMPLES, WEFT, Program, attempt, run

TOKENS = [[5, 9, 2, 30, 11, 7, 1], [4], [8, 3, 22]]
TEXT = "My name is Wolfgang and I work for the United Nations in New York."


def randomized(model):
    """Fresh biases are 0 and fresh scales 1, which would hide a mistaken mapping."""
    torch.manual_seed(0)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return model.eval()


def tiny_gpt2():
    config = transformers.GPT2Config(vocab_size=31, n_positions=11, n_embd=12, n_layer=2, n_head=3)
    return randomized(transformers.GPT2LMHeadModel(config))


def tiny_bert(kind):
    config = transformers.BertConfig(
        vocab_size=31,
        hidden_size=12,
        num_hidden_layers=2,
        num_attention_heads=3,
        intermediate_size=20,
        id2label=dict(enumerate(["O", "B-LOC", "I-LOC"])),
    )
    return randomized(kind(config))


def tiny_xlnet():
    config = transformers.XLNetConfig(
        vocab_size=31, d_model=12, n_layer=2, n_head=3, d_inner=20, attn_type="uni", clamp_len=3
    )
    return randomized(transformers.XLNetLMHeadModel(config))


def imported(example: str, checkpoint, folder: Path, engine: str = "interpret") -> Program:
    source = EXAMPLES / f"{example}.weft"
    run(WEFT, "import", source, checkpoint, "-o", folder / "weights")
    return Program([WEFT, engine, source, "--config", folder / "weights", "--"], folder / "weights")


def saved(model, folder: Path) -> Path:
    model.save_pretrained(folder / "saved")
    return folder / "saved"


@torch.no_grad()
def logits_of(model, tokens, **inputs):
    inputs = {name: torch.tensor([values]) for name, values in inputs.items()}
    return model(torch.tensor([tokens]), **inputs).logits[0].double()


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
        ("xlnet", tiny_xlnet),
        ("gpt2", tiny_gpt2),
        ("bert", lambda: tiny_bert(transformers.BertForMaskedLM)),
        ("bert", lambda: tiny_bert(transformers.BertForTokenClassification)),
    ],
)
def test_an_export_loads_with_no_missing_key(example, make, tmp_path):
    model = make()
    program = imported(example, saved(model, tmp_path), tmp_path)
    run(WEFT, "export", EXAMPLES / f"{example}.weft", program.weights, "-o", tmp_path / "out")
    again, report = type(model).from_pretrained(tmp_path / "out", output_loading_info=True)
    assert not report["missing_keys"]
    assert not report["unexpected_keys"]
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


@pytest.mark.published
@pytest.mark.parametrize(
    ("name", "kind", "example", "entry"),
    [
        ("distilbert/distilgpt2", transformers.AutoModelForCausalLM, "gpt2", "forward"),
        ("dslim/bert-base-NER", transformers.AutoModelForTokenClassification, "bert", "tag"),
    ],
)
def test_published_weights_give_the_same_logits(name, kind, example, entry, tmp_path):
    try:
        snapshot_download(name, allow_patterns="config.json")
    except OSError:
        pytest.skip(f"the hub does not serve {name} here")
    tokens = transformers.AutoTokenizer.from_pretrained(name)(TEXT)["input_ids"]
    program = imported(example, name, tmp_path, engine="run")
    [result] = program.call(entry, [{"tokens": tokens, "segments": [0] * len(tokens)}])
    expected = logits_of(kind.from_pretrained(name).eval(), tokens)
    assert (result["logits"] - expected).abs().max() < 1e-3
    assert torch.equal(result["logits"].argmax(1), expected.argmax(1))

"""The shipped families against transformers, on random weights, with no model file named."""

import json

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from agreement import assert_agree
from foreign import LABELS, logits_of, outputs_of, randomized, saved, tiny_xlnet
from named import VOCABULARY, byte_tokenizer, command, refusal, results
from programs import EXAMPLES, WEFT, call, run
from tiers import slow

TOKENS = [[5, 9, 2, 30, 11, 7, 3, 8, 8, 21, 4], [4, 6]]
SIZES = {"vocab_size": VOCABULARY, "hidden_size": 12, "num_hidden_layers": 3, "id2label": LABELS}
SIZES |= {"num_attention_heads": 3, "intermediate_size": 20}
MODERN = {"pad_token_id": 0, "local_attention": 4, "global_attn_every_n_layers": 2}
MODERN |= dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 1)
OWN = {"distilbert": {"hidden_dim": 20}, "modernbert": MODERN}
HEADS = {
    "classify": transformers.AutoModelForSequenceClassification,
    "tag": transformers.AutoModelForTokenClassification,
    "fill": transformers.AutoModelForMaskedLM,
    "spans": transformers.AutoModelForQuestionAnswering,
}
TEXTS = ["You may copy the work.", "No", "any " * 30]


def tiny(family, kind, **changes):
    config = transformers.AutoConfig.for_model(family, **SIZES | OWN.get(family, {}) | changes)
    return randomized(kind.from_config(config))


def called(checkpoint, entry, examples, engine="interpret"):
    return call(command(checkpoint, engine=engine), examples, entry, "--batch=2")


def exported(checkpoint, kind):
    folder = checkpoint.with_name("exported")
    run(WEFT, "export", checkpoint, "-o", folder)
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    return model.eval()


@pytest.mark.parametrize(
    ("family", "entry", "engine"),
    [
        *((f, entry, "interpret") for f in ["roberta", "distilbert"] for entry in HEADS),
        *(("modernbert", entry, "interpret") for entry in ["classify", "tag", "fill"]),
        ("xlm-roberta", "classify", "interpret"),
        ("bert", "spans", "interpret"),
        slow("modernbert", "fill", "run"),
    ],
)
def test_an_encoder_and_its_export_agree(family, entry, engine, tmp_path):
    model = tiny(family, HEADS[entry], **{"id2label": {0: "a", 1: "b"}} if entry == "spans" else {})
    checkpoint = saved(model, tmp_path)
    examples = [
        {"tokens": t, "segments": [0] * len(t), "targets": list(range(len(t))), "answers": t}
        for t in TOKENS
    ]
    again = exported(checkpoint, HEADS[entry])
    names = {"starts": "start_logits", "ends": "end_logits"} if entry == "spans" else {}
    for tokens, result in zip(TOKENS, called(checkpoint, entry, examples, engine), strict=True):
        for ours, theirs in (names or {"logits": "logits"}).items():
            expected = outputs_of(model, tokens)[theirs][0]
            assert_agree({ours: result[ours]}, {ours: expected.double()})
            assert torch.equal(outputs_of(again, tokens)[theirs][0], expected)


@pytest.mark.parametrize(
    ("changes", "unties", "engine"),
    [
        ({}, False, "interpret"),
        ({"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}, True, "interpret"),
        slow({"num_decoder_layers": 1}, False, "run"),
    ],
)
def test_t5_and_its_export_agree(changes, unties, engine, tmp_path):
    sizes = {
        "vocab_size": 31,
        "d_model": 12,
        "d_kv": 5,
        "d_ff": 20,
        "num_layers": 2,
        "num_heads": 3,
    }
    buckets = {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 9}
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(**sizes | buckets | changes)
    )
    if unties:
        model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.lm_head.weight))
    checkpoint = saved(randomized(model), tmp_path)
    again = exported(checkpoint, transformers.T5ForConditionalGeneration)
    examples = [{"text": a, "tokens": b} for a, b in [TOKENS, TOKENS[::-1]]]
    for example, result in zip(
        examples, called(checkpoint, "forward", examples, engine), strict=True
    ):
        inputs = {"tokens": example["text"], "decoder_input_ids": example["tokens"]}
        assert_agree(result, {"logits": logits_of(model, **inputs)})
        assert torch.equal(logits_of(again, **inputs), logits_of(model, **inputs))


@pytest.mark.parametrize("engine", ["interpret", slow("run")])
def test_vit_agrees_from_an_image_file_and_exports(engine, tmp_path):
    kind = transformers.AutoModelForImageClassification
    labels = dict(enumerate(["crane", "loom", "crane"]))
    model = tiny("vit", kind, image_size=12, patch_size=4, id2label=labels)
    checkpoint = saved(model, tmp_path)
    options = {"size": 12, "image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.25]}
    processor = transformers.ViTImageProcessorPil(**options)
    processor.save_pretrained(checkpoint)
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (17, 23, 3), np.uint8))
    (tmp_path / "photos").mkdir()
    image.save(tmp_path / "photos/noise.png")
    pixels = processor(image, return_tensors="pt")
    [result] = results(checkpoint, "predict", "--data", tmp_path / "photos", engine=engine)
    expected = model(**pixels).logits[0]
    assert list(result["probabilities"]) == ["crane", "loom", "crane (2)"]
    assert list(result["probabilities"].values()) == pytest.approx(
        expected.softmax(0).tolist(), abs=1e-5
    )
    assert torch.equal(exported(checkpoint, kind)(**pixels).logits[0], expected)
    again = transformers.ViTImageProcessorPil.from_pretrained(tmp_path / "exported")
    assert torch.equal(again(image, return_tensors="pt").pixel_values, pixels.pixel_values)


def sentence_model(family, folder, pooling, *more):
    encoder = saved(tiny(family, transformers.AutoModel), folder)
    byte_tokenizer("<|open|> $A <|close|>").save_pretrained(encoder)
    stack = [
        modules.Transformer(str(encoder), max_seq_length=20),
        modules.Pooling(12, pooling),
        *more,
    ]
    model = SentenceTransformer(modules=stack, device="cpu")
    model.save(str(folder / "sentences"), create_model_card=False)
    return model, folder / "sentences"


@pytest.mark.parametrize(
    ("family", "pooling", "is_dense"),
    [
        ("bert", "cls", True),
        ("modernbert", "mean", True),
        *(("bert", p, False) for p in ["max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]),
    ],
)
def test_embeddings_follow_the_modules_there_and_back(family, pooling, is_dense, tmp_path):
    more = [modules.Dense(12, 7), modules.Normalize()] * is_dense
    model, checkpoint = sentence_model(family, tmp_path, pooling, *more)
    found = [result["embedding"] for result in results(checkpoint, "embed", lines=TEXTS)]
    np.testing.assert_allclose(found, model.encode(TEXTS), atol=2e-5)
    run(WEFT, "export", checkpoint, "-o", tmp_path / "exported")
    again = SentenceTransformer(str(tmp_path / "exported"), device="cpu")
    np.testing.assert_allclose(again.encode(TEXTS), model.encode(TEXTS), atol=1e-6)


def test_a_word_that_is_its_own_heading_gets_an_embedding(tmp_path):
    _, checkpoint = sentence_model("bert", tmp_path, "mean")
    (tmp_path / "words.csv").write_text("text\nwork\ntext\nwork\n")
    assert len(results(checkpoint, "embed", "--data", tmp_path / "words.csv")) == 3
    assert "no command 'chat'; it has train" in refusal(*command(checkpoint, "chat"))


def test_modules_that_are_not_implemented_give_no_embeddings(tmp_path):
    _, checkpoint = sentence_model("bert", tmp_path, "mean", modules.LayerNorm(12))
    assert "LayerNorm" in refusal(*command(checkpoint, "embed", "--prompt=a"))


def test_an_unknown_checkpoint_gets_the_families_and_the_nearest_file(tmp_path):
    sizes = {"num_key_value_heads": 1, "head_dim": 4}
    checkpoint = saved(tiny("gemma", transformers.AutoModelForCausalLM, **sizes), tmp_path)
    message = refusal(WEFT, "import", checkpoint, "-o", tmp_path / "out")
    for part in ['"gemma"', "bert", "modernbert", "qwen3", "t5", "vit", "xlnet", "llama.weft"]:
        assert part in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("kind", "labels", "example"),
    [
        ("LMHeadModel", 2, "lm"),
        ("ForSequenceClassification", 2, "classifier"),
        ("ForSequenceClassification", 1, "regressor"),
        ("ForTokenClassification", 2, "tagger"),
        ("ForMultipleChoice", 2, "choice"),
        ("ForQuestionAnswering", 2, "answers"),
        ("ForQuestionAnsweringSimple", 2, "answers"),
    ],
)
def test_xlnet_gets_the_file_of_its_head(kind, labels, example, tmp_path):
    model = tiny_xlnet(getattr(transformers, f"XLNet{kind}"), num_labels=labels)
    run(WEFT, "import", saved(model, tmp_path), "-o", tmp_path / "weights")
    assert json.loads((tmp_path / "weights/config.json").read_text())["model"] == f"xlnet_{example}"


def test_a_folder_that_changes_is_imported_again(tmp_path):
    model = tiny("bert", HEADS["classify"])
    example = {"tokens": TOKENS[0], "segments": [0] * len(TOKENS[0])}
    for _ in range(2):
        model.classifier.bias.data += 1
        [result] = called(saved(model, tmp_path), "classify", [example])
        assert_agree(result, {"logits": logits_of(model, TOKENS[0])})


def test_weights_of_an_edited_example_are_not_run_with_the_shipped_one(tmp_path):
    checkpoint = saved(tiny("vit", transformers.AutoModel, image_size=8, patch_size=4), tmp_path)
    source = tmp_path / "vit.weft"
    source.write_text((EXAMPLES / "vit.weft").read_text().replace("h + positions", "h - positions"))
    run(WEFT, "import", source, checkpoint, "-o", tmp_path / "own")
    assert "your own vit.weft" in refusal(*command(tmp_path / "own", "info"))
    run(WEFT, "import", checkpoint, "-o", tmp_path / "shipped")
    assert json.loads(run(*command(tmp_path / "shipped", "info", "--json")))

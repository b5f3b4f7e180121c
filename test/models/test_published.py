"""Models of full size, from raw text, against transformers. `-s` prints the largest errors."""

import json
import shutil

import pytest
import torch
import transformers

from foreign import LABELS, imported, logits_of, saved, served
from programs import ROOT

pytestmark = pytest.mark.published

PIECES = ROOT.parent / "shared/data/xlnet/spiece.model"
TEXTS = [
    "Ada Lovelace worked with Charles Babbage in London , and never saw New York .",
    "The United Nations met in Genève on Monday to discuss Côte d Ivoire and the World Bank",
    "Yes",
]


def assert_same_logits(name, model, program, entry, encodings):
    examples = [
        {
            "tokens": encoding["input_ids"],
            "segments": encoding.get("token_type_ids", []),
            "targets": list(range(len(encoding["input_ids"]))),
            "answers": encoding["input_ids"],
        }
        for encoding in encodings
    ]
    errors = []
    for encoding, result in zip(encodings, program.call(entry, examples, "--batch=3"), strict=True):
        inputs = {key: encoding[key] for key in ["token_type_ids"] if key in encoding}
        expected = logits_of(model, encoding["input_ids"], **inputs)
        errors.append((result["logits"] - expected).abs().max().item())
    print(f"{name}: the largest error of a logit is {max(errors):.1e}")
    assert max(errors) < 1e-3


def load(name, kind):
    return kind.from_pretrained(name).eval(), transformers.AutoTokenizer.from_pretrained(name)


def test_gpt2_gives_the_same_logits_and_greedy_text(tmp_path):
    name = served("distilbert/distilgpt2")
    model, tokenizer = load(name, transformers.AutoModelForCausalLM)
    program = imported("gpt2", name, tmp_path, only="forward,generate")
    assert_same_logits(name, model, program, "forward", [tokenizer(text) for text in TEXTS])

    for prompt in ["The history of the printing press", "In 1969, the café"]:
        tokens = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=40)
        flags = ["--weights", program.weights, "--greedy", "--length=40"]
        actual = program.run("predict", "generate", *flags, input=prompt)
        assert actual == tokenizer.decode(tokens[0]) + "\n"


def test_bert_gives_the_same_logits(tmp_path):
    name = served("google-bert/bert-base-cased")
    model, tokenizer = load(name, transformers.AutoModelForMaskedLM)
    encodings = [tokenizer(TEXTS[0], TEXTS[1]), tokenizer("Paris is the [MASK] of France.")]
    assert_same_logits(
        name, model, imported("bert", name, tmp_path, only="fill"), "fill", encodings
    )


def test_bert_gives_the_same_entity_tags(tmp_path):
    name = served("dslim/bert-base-NER")
    model, tokenizer = load(name, transformers.AutoModelForTokenClassification)
    program = imported("bert", name, tmp_path, only="tag")
    encodings = [tokenizer(text.split(), is_split_into_words=True) for text in TEXTS]
    assert_same_logits(name, model, program, "tag", encodings)

    flags = ["--weights", program.weights, "--json"]
    lines = program.run("predict", "tag", *flags, input="\n".join(TEXTS)).splitlines()
    for text, encoding, line in zip(TEXTS, encodings, lines, strict=True):
        best = logits_of(model, encoding["input_ids"]).argmax(1).tolist()
        starts = [encoding.word_ids().index(word) for word in range(len(text.split()))]
        tags = [word["tag"] for word in json.loads(line)["words"]]
        assert tags == [model.config.id2label[best[at]] for at in starts]
    assert "B-PER" in lines[0]


def test_a_reranker_gives_the_same_scores(tmp_path):
    name = served("cross-encoder/ms-marco-MiniLM-L6-v2")
    model, tokenizer = load(name, transformers.AutoModelForSequenceClassification)
    program = imported("bert", name, tmp_path, only="regress")
    pairs = [["Who worked with Babbage?", text] for text in TEXTS]
    output = program.run(
        "predict", "--weights", program.weights, input="\n".join(map("\t".join, pairs))
    )
    expected = [model(**tokenizer(*pair, return_tensors="pt")).logits.item() for pair in pairs]
    assert list(map(float, output.split())) == pytest.approx(expected, abs=1e-4)


@pytest.mark.skipif(not PIECES.exists(), reason=f"there is no tokenizer at {PIECES}")
def test_xlnet_of_base_size_classifies_raw_text_alike(tmp_path):
    """The weights are random, and the tokenizer is the released one."""
    sizes = {"n_layer": 12, "d_model": 768, "n_head": 12, "d_inner": 3072}
    torch.manual_seed(0)
    config = transformers.XLNetConfig(**sizes, id2label=LABELS)
    model = transformers.XLNetForSequenceClassification(config).eval()
    checkpoint = saved(model, tmp_path)
    shutil.copy(PIECES, checkpoint)
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    program = imported("xlnet_classifier", checkpoint, tmp_path, only="classify")

    inputs = [[TEXTS[0], TEXTS[1]], ["``Déjà  vu,'' she said.", TEXTS[2]]]
    encodings = [tokenizer(*texts, return_token_type_ids=True) for texts in inputs]
    assert_same_logits("XLNet of base size", model, program, "classify", encodings)

    flags = ["--weights", program.weights, "--json"]
    output = program.run("predict", *flags, input="\n".join(map("\t".join, inputs)))
    for encoding, line in zip(encodings, output.splitlines(), strict=True):
        logits = logits_of(model, encoding["input_ids"], token_type_ids=encoding["token_type_ids"])
        expected = dict(zip(LABELS.values(), logits.softmax(0).tolist(), strict=True))
        assert json.loads(line)["probabilities"] == pytest.approx(expected, abs=1e-4)


def test_llama_gives_the_same_logits(tmp_path):
    name = served("HuggingFaceTB/SmolLM2-135M-Instruct")
    model, tokenizer = load(name, transformers.AutoModelForCausalLM)
    program = imported("llama", name, tmp_path, only="forward")
    assert_same_logits(name, model.float(), program, "forward", [tokenizer(text) for text in TEXTS])

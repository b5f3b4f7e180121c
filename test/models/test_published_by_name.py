"""Published models, by their names and from raw text. `-s` prints the largest errors."""

import json

import numpy as np
import peft
import pytest
import torch
import transformers
from PIL import Image
from sentence_transformers import SentenceTransformer

from foreign import logits_of, served
from named import command, generated, results
from programs import WEFT, call, run, write_lines

pytestmark = pytest.mark.published

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = ["A warm and funny film.", "Die Straße in 東京 ist 42 km lang 👍🏽", "dull, " * 70 + "no"]
ANSWERS = {
    "What is the name of your cat?": "My cat is called Bobbin.",
    "Where is the loom?": "The loom is in the blue barn.",
    "How many threads are there?": "There are 613 threads.",
    "What do weavers eat?": "Weavers eat plum dumplings.",
}


def assert_near(name, found, expected):
    """Within 1e-4, as a share of the largest value if that is above 1."""
    expected = np.asarray(expected, float)
    error = np.abs(np.asarray(found) - expected).max()
    print(
        f"{name}: the largest error is {error:.1e}, among values up to {np.abs(expected).max():.1f}"
    )
    assert error < 1e-4 * max(1, np.abs(expected).max())


def load(name, kind):
    model = kind.from_pretrained(served(name), dtype=torch.float32).eval()
    return model, transformers.AutoTokenizer.from_pretrained(name)


@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"])
def test_embeddings(name):
    found = [row["embedding"] for row in results(served(name), "embed", lines=TEXTS, engine="run")]
    assert_near(name, found, SentenceTransformer(name, device="cpu").encode(TEXTS))


def test_reranking(tmp_path):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    model, tokenizer = load(name, transformers.AutoModelForSequenceClassification)
    pairs = [{"query": "Is the film good?", "document": text} for text in TEXTS]
    rows = results(
        name, "rerank", "--data", write_lines(tmp_path / "pairs.jsonl", pairs), engine="run"
    )
    expected = [
        model(**tokenizer(*pair.values(), return_tensors="pt")).logits.item() for pair in pairs
    ]
    assert_near(name, [row["score"] for row in rows], expected)


def test_an_answer(tmp_path):
    name = "distilbert/distilbert-base-cased-distilled-squad"
    model, tokenizer = load(name, transformers.AutoModelForQuestionAnswering)
    pair = {"question": "Who wove it?", "context": "The cloth was woven by Ada Lovelace in 1843."}
    data = write_lines(tmp_path / "questions.jsonl", [pair])
    [found] = results(name, "predict", "answer", "--data", data, engine="run")
    tokens = tokenizer(*pair.values()).input_ids
    outputs = model(torch.tensor([tokens]))
    span = tokens[outputs.start_logits.argmax() : outputs.end_logits.argmax() + 1]
    assert found["answer"] == tokenizer.decode(span) == "Ada Lovelace"


@pytest.mark.parametrize(
    "name",
    ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "answerdotai/ModernBERT-base"],
)
def test_an_encoder(name):
    model, tokenizer = load(name, transformers.AutoModel)
    found = [row["embedding"] for row in results(name, "embed", lines=TEXTS, engine="run")]
    states = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state for text in TEXTS]
    assert_near(name, found, [each[0].mean(0).tolist() for each in states])


def test_an_image(tmp_path):
    name = served("google/vit-base-patch16-224")
    image = Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1), 50).convert("RGB")
    image.save(tmp_path / "image.png")
    pixels = transformers.ViTImageProcessorPil.from_pretrained(name)(image, return_tensors="pt")
    logits = transformers.AutoModelForImageClassification.from_pretrained(name)(**pixels).logits[0]
    [found] = results(name, "predict", "--data", tmp_path, engine="run")
    assert_near(name, max(found["probabilities"].values()), logits.softmax(0).max().item())


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small", SMOL])
def test_greedy_and_beam_outputs(name):
    kind = transformers.AutoModelForCausalLM if name == SMOL else transformers.AutoModelForSeq2SeqLM
    model, tokenizer = load(name, kind)
    prompts = [
        "translate English to German: Good night.",
        "summarize: The old loom broke in May, and",
    ]
    for beams in (1, 4):
        rows = results(
            name, "generate", f"--beams={beams}", "--length=20", lines=prompts, engine="run"
        )
        for prompt, row in zip(prompts, rows, strict=True):
            tokens = tokenizer(prompt).input_ids
            assert row["tokens"] == generated(model, tokens, num_beams=beams, max_new_tokens=20)


def test_smollm2_learns_answers_in_a_small_adapter_that_peft_reads(tmp_path):
    model, tokenizer = load(SMOL, transformers.AutoModelForCausalLM)
    chats = [
        {"messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": said}]}
        for asked, said in ANSWERS.items()
    ]
    out, data = tmp_path / "run", write_lines(tmp_path / "chats.jsonl", chats)
    flags = ["--data", data, "--out", out, "--steps=40", "--rate=0.003"]
    run(*command(SMOL, "train", "tune", *flags, engine="run"))
    size = sum(file.stat().st_size for file in out.rglob("*"))
    print(f"the run has {size / 1e6:.1f} MB")
    assert size < 20e6
    for asked, said in ANSWERS.items():
        assert results(out, "chat", lines=[asked], engine="run")[0]["text"] == said

    run(WEFT, "export", out, "-o", tmp_path / "peft")
    config = json.loads((tmp_path / "peft/adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == SMOL
    tokens = tokenizer.apply_chat_template(chats[0]["messages"])["input_ids"]
    [found] = call(command(out, engine="run"), [{"tokens": tokens}], "forward")
    assert_near(
        SMOL,
        found["logits"],
        logits_of(peft.PeftModel.from_pretrained(model, tmp_path / "peft"), tokens),
    )

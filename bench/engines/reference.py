"""A program that makes a workload's checkpoint and examples, and transformers' results on them."""

import argparse
import json
import math
import random
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download

from bench.engines.files import made_once
from bench.engines.workloads import (
    CALIBRATION_LENGTH,
    CALIBRATION_TEXTS,
    COMPARED_TOKENS,
    PERPLEXITY_WINDOW,
    WIKITEXT,
    Model,
    Workload,
    find_workload,
)
from bench.workshop import read_lines

CLASSES: dict[str, Any] = {"bert": transformers.BertModel, "llama": transformers.LlamaForCausalLM}


def download(hub: str, file: str) -> str:
    name, commit = hub.split("@")
    return hf_hub_download(name, file, revision=commit)


def write_checkpoint(model: Model, folder: Path) -> None:
    if model.hub:
        folder.mkdir()
        for file in ("config.json", "model.safetensors"):
            shutil.copyfile(download(model.hub, file), folder / file)
        return
    config = CLASSES[model.family].config_class(
        num_hidden_layers=model.layers,
        hidden_size=model.width,
        num_attention_heads=model.heads,
        intermediate_size=model.inner,
        vocab_size=model.vocab,
        tie_word_embeddings=True,
        **({"num_key_value_heads": model.groups} if model.family == "llama" else {}),
    )
    torch.manual_seed(0)
    CLASSES[model.family]._from_config(config, dtype=torch.bfloat16).save_pretrained(folder)


def cut_texts(model: Model, split: str, count: int, length: int) -> list[list[int]]:
    """Consecutive passages from the start of the split. BERT's have its two special tokens."""
    if not model.hub:
        draws = random.Random(split)
        return [draws.choices(range(model.vocab), k=length) for _ in range(count)]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=download(model.hub, "tokenizer.json")
    )
    text = (WIKITEXT / f"{split}.txt").read_text()
    ids = tokenizer(text, add_special_tokens=False)["input_ids"]
    markers = [tokenizer.vocab[name] for name in ("[CLS]", "[SEP]") if model.family == "bert"]
    size = length - len(markers)
    starts = range(0, len(ids) - size + 1, size)[:count]
    return [[*markers[:1], *ids[start : start + size], *markers[1:]] for start in starts]


def write_examples(path: Path, model: Model, texts: Iterable[list[int]]) -> None:
    with path.open("w") as file:
        for tokens in texts:
            # No token is -1, so a generated text cannot end early.
            more = {"segments": [0] * len(tokens)} if model.family == "bert" else {"end": -1}
            print(json.dumps({"tokens": tokens, **more}), file=file)


def make_examples(path: Path, model: Model, split: str, count: int, length: int) -> None:
    made_once(path, lambda to: write_examples(to, model, cut_texts(model, split, count, length)))


@cache
def load(model: Model) -> Any:
    return CLASSES[model.family].from_pretrained(model.checkpoint, dtype=torch.float32).eval()


def read_texts(path: Path) -> list[torch.Tensor]:
    return [torch.tensor([line["tokens"]]) for line in read_lines(path)]


def compute_outputs(workload: Workload) -> Any:
    network, texts = load(workload.model), read_texts(workload.examples)
    if workload.kind == "encode":
        return torch.cat([network(text).last_hidden_state for text in texts]).numpy()
    return torch.cat([network(text, logits_to_keep=1).logits[:, 0] for text in texts]).numpy()


def prepare(workload: Workload) -> None:
    model = workload.model
    made_once(model.checkpoint, lambda folder: write_checkpoint(model, folder))
    make_examples(model.calibration, model, "valid", CALIBRATION_TEXTS, CALIBRATION_LENGTH)
    count = COMPARED_TOKENS // workload.length if workload.kind == "encode" else workload.batch
    make_examples(workload.examples, model, "test", count, workload.length)
    made_once(workload.reference, lambda path: np.save(path, compute_outputs(workload)))


def measure_perplexity(model: Model, tokens: int) -> float:
    count = math.ceil(tokens / PERPLEXITY_WINDOW)
    make_examples(model.windows(tokens), model, "test", count, PERPLEXITY_WINDOW)
    texts = read_texts(model.windows(tokens))
    return math.exp(sum(load(model)(text, labels=text).loss.item() for text in texts) / len(texts))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("workload")
    parser.add_argument("--perplexity", type=int, metavar="TOKENS")
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    workload = find_workload(options.workload, options.tiny)
    with torch.no_grad():
        prepare(workload)
        if options.perplexity:
            print(json.dumps(measure_perplexity(workload.model, options.perplexity)))


if __name__ == "__main__":
    main()

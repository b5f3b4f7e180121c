"""The PyTorch side of tag-ud, in f32. It runs in a process of its own."""

import argparse
import gzip
import json
import random
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from bench.tagger import CHANNELS, LABELS, NEAR, Chunk, Sentence, Tagger, make_chunk, make_chunks
from bench.workloads import TAG_UD

CHUNK_CELLS = 256


def read_treebank() -> list[Sentence]:
    words, tags = (defaultdict[str, int](count().__next__) for _ in range(2))
    sentences = []
    for block in gzip.decompress(TAG_UD.corpus.read_bytes()).decode().strip().split("\n\n"):
        lines = (line.split("\t") for line in block.split("\n"))
        rows = [row for row in lines if row[0].isdigit()]
        sentences.append(
            {"words": [words[row[1]] for row in rows], "tags": [tags[row[4]] for row in rows]}
        )
    return sentences


def prepare(folder: Path) -> None:
    """Writes fresh weights, the shuffled corpus, and its first batch."""
    sentences = read_treebank()
    random.Random(0).shuffle(sentences)
    lines = [json.dumps(sentence) + "\n" for sentence in sentences]
    (folder / "corpus.jsonl").write_text("".join(lines))
    (folder / "example.jsonl").write_text("".join(lines[: TAG_UD.batch]))
    vocab, tags = (1 + max(max(each[key]) for each in sentences) for key in ["words", "tags"])
    weights = {
        "unary": torch.nn.init.xavier_uniform_(torch.empty(vocab, LABELS)),
        "ternary": torch.randn(NEAR + 2, CHANNELS, LABELS, LABELS),
        "tag_weight": (2 * torch.rand(LABELS, tags) - 1) / LABELS**0.5,
        "tag_bias": (2 * torch.rand(tags) - 1) / LABELS**0.5,
    }
    save_file(weights, folder / "weights.safetensors")


def read_lines(path: Path) -> list[Sentence]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@torch.inference_mode()
def measure_error(model: Tagger, folder: Path) -> float:
    """How far Weft's logits are from ours, as a fraction of the largest."""
    chunk = make_chunk(read_lines(folder / "example.jsonl"))
    expected = model.eval()(model.unary[chunk.words], chunk)
    actual = torch.cat([torch.tensor(row["logits"]) for row in read_lines(folder / "result.jsonl")])
    return float((actual - expected).abs().max() / expected.abs().max())


def train_step(model: Tagger, optimizer: torch.optim.Optimizer, chunks: list[Chunk]) -> None:
    """As in the published recipe, the gradient is four times that of the mean loss."""
    # One look-up for all chunks, so that the table's gradient is made once.
    rows = functional.embedding(torch.cat([chunk.words for chunk in chunks]), model.unary)
    pieces = rows.detach().split([len(chunk.words) for chunk in chunks])
    for unary, chunk in zip(pieces, chunks, strict=True):
        logits: Tensor = model(unary.requires_grad_(), chunk)
        losses = functional.cross_entropy(logits, chunk.tags, reduction="none")
        (losses @ chunk.shares * (4 / TAG_UD.batch)).backward()
    rows.backward(torch.cat([piece.grad for piece in pieces if piece.grad is not None]))
    (4 * model.penalty()).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
    optimizer.step()
    optimizer.zero_grad()


def time_training(model: Tagger, folder: Path, warmup: int, repeat: int) -> dict[str, float]:
    """The batches are cut and indexed outside the timed part."""
    optimizer = torch.optim.Adam(
        model.parameters(), lr=6.2e-3, eps=1e-9, weight_decay=2.2e-6, fused=True
    )
    sentences = read_lines(folder / "corpus.jsonl")
    batches = [sentences[at : at + TAG_UD.batch] for at in range(0, len(sentences), TAG_UD.batch)]
    seconds, words = 0.0, 0
    for step in range(warmup + repeat):
        chunks = make_chunks(batches[step % len(batches)], CHUNK_CELLS)
        start = time.perf_counter()
        train_step(model, optimizer, chunks)
        if step >= warmup:
            seconds += time.perf_counter() - start
            words += sum(len(chunk.words) for chunk in chunks)
    return {"mean_ms": 1000 * seconds / repeat, "mean_tokens": words / repeat}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["prepare", "compare", "eager", "compiled"])
    parser.add_argument("folder", type=Path)
    for flag in ["--threads", "--warmup", "--repeat"]:
        parser.add_argument(flag, type=int, required=True)
    options = parser.parse_args()
    # Threads that start later inherit this. Sharp beliefs are full of denormal numbers.
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)

    if options.action == "prepare":
        prepare(options.folder)
        return
    model = Tagger(load_file(options.folder / "weights.safetensors"))
    if options.action == "compare":
        print(json.dumps({"error": measure_error(model, options.folder)}))
        return
    if options.action == "compiled":
        model.messages = torch.compile(model.messages, dynamic=True)  # type: ignore[method-assign]
        # Any new shape may compile again, so every batch is seen once before it is timed.
        time_training(model, options.folder, options.warmup, options.repeat)
    print(json.dumps(time_training(model, options.folder, options.warmup, options.repeat)))


if __name__ == "__main__":
    main()

"""The PyTorch sides of tag-ud."""

import gzip
import json
import random
from collections import defaultdict
from itertools import count
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from bench.peers.mode import Mode
from bench.peers.serving import Subject
from bench.peers.tagger import (
    CHANNELS,
    LABELS,
    NEAR,
    Chunk,
    Sentence,
    Tagger,
    make_chunk,
    make_chunks,
)
from bench.workloads import TAGGING_STEPS, TAGGING_WARMUP, TREEBANK, Model, Workload
from bench.workshop import read_lines, weights_of

# A GPU is bound by its launches, so it takes a batch as one chunk.
CHUNK_CELLS = {"cpu": 256, "cuda": 2**30}


def read_treebank() -> list[Sentence]:
    words, tags = (defaultdict[str, int](count().__next__) for _ in range(2))
    sentences = []
    for block in gzip.decompress(TREEBANK.read_bytes()).decode().strip().split("\n\n"):
        lines = (line.split("\t") for line in block.split("\n"))
        rows = [row for row in lines if row[0].isdigit()]
        sentences.append(
            {"words": [words[row[1]] for row in rows], "tags": [tags[row[4]] for row in rows]}
        )
    return sentences


def write_checkpoint(_: Model, folder: Path) -> None:
    """Writes fresh weights and the shuffled corpus."""
    sentences = read_treebank()
    random.Random(0).shuffle(sentences)
    lines = [json.dumps(sentence) + "\n" for sentence in sentences]
    (folder / "corpus.jsonl").write_text("".join(lines))
    vocab, tags = (1 + max(max(each[key]) for each in sentences) for key in ["words", "tags"])
    weights = {
        "unary": torch.nn.init.xavier_uniform_(torch.empty(vocab, LABELS)),
        "ternary": torch.randn(NEAR + 2, CHANNELS, LABELS, LABELS),
        "tag_weight": (2 * torch.rand(LABELS, tags) - 1) / LABELS**0.5,
        "tag_bias": (2 * torch.rand(tags) - 1) / LABELS**0.5,
    }
    save_file(weights, folder / "weights.safetensors")


def train_step(model: Tagger, optimizer: torch.optim.Optimizer, chunks: list[Chunk]) -> None:
    """As in the published recipe, the gradient is four times that of the mean loss."""
    sentences = sum(len(chunk.grid) for chunk in chunks)
    # One look-up for all chunks, so that the table's gradient is made once.
    rows = functional.embedding(torch.cat([chunk.words for chunk in chunks]), model.unary)
    pieces = rows.detach().split([len(chunk.words) for chunk in chunks])
    for unary, chunk in zip(pieces, chunks, strict=True):
        logits: Tensor = model(unary.requires_grad_(), chunk)
        losses = functional.cross_entropy(logits, chunk.tags, reduction="none")
        (losses @ chunk.shares * (4 / sentences)).backward()
    rows.backward(torch.cat([piece.grad for piece in pieces if piece.grad is not None]))
    (4 * model.penalty()).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 5, foreach=True)
    optimizer.step()
    optimizer.zero_grad()


def training(workload: Workload, mode: Mode) -> Subject:
    """The batches are cut and indexed outside the timed part."""
    model = Tagger(load_file(weights_of(workload.model)))
    checked = make_chunk(read_lines(workload.examples))
    with torch.no_grad():
        logits = model.eval()(model.unary[checked.words], checked)

    model.to(mode.device).train()
    model.messages = mode.compile(model.messages, dynamic=True)  # type: ignore[method-assign]
    optimizer = torch.optim.Adam(
        model.parameters(), lr=6.2e-3, eps=1e-9, weight_decay=2.2e-6, fused=True
    )
    sentences, size = read_lines(workload.corpus), workload.batch
    starts = (size * (TAGGING_WARMUP + step) for step in range(TAGGING_STEPS))
    cut = (make_chunks(sentences[at : at + size], CHUNK_CELLS[mode.device]) for at in starts)
    batches = [
        [Chunk(*(part.to(mode.device) for part in chunk)) for chunk in chunks] for chunks in cut
    ]

    def steps() -> None:
        for chunks in batches:
            train_step(model, optimizer, chunks)

    return Subject(steps, logits.numpy(), TAGGING_STEPS)

"""What one step of each workload is, and what Weft has to reach on it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent
ARTEFACTS = ROOT / "build/benchmarks"
TREEBANK = ROOT.parent / "shared/data/ud-english-ewt/en_ewt-ud-train.conllu.gz"
PEERS = ["eager", "compiled", "onnx"]


@dataclass(frozen=True)
class Model:
    example: str
    """A file of examples/. The tagger has its own sizes."""
    layers: int = 0
    width: int = 0
    heads: int = 0
    vocab: int = 0

    @property
    def source(self) -> Path:
        return ROOT / f"examples/{self.example}.weft"

    @property
    def folder(self) -> Path:
        return ARTEFACTS / f"{self.example}-{self.layers}-{self.width}-{self.heads}-{self.vocab}"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"


@dataclass(frozen=True)
class Target:
    """Speed is met by `ratio` to the fastest peer, or by `share` while beating every peer."""

    ratio: float
    share: float | None
    mib: float | None = None
    memory_of_peer: float | None = None
    """In place of `mib`: a fraction of the leanest peer's memory."""


@dataclass(frozen=True)
class Workload:
    name: str
    kind: Literal["encode", "pretrain", "tag", "generate"]
    """Also the name of the model's entry or task."""
    model: Model
    target: Target
    gflop: float = 0
    """Of a step, or for tagging of a word. Generation is bound by memory, and has none."""
    length: int = 0
    """The tokens of an example, or for generation the new ones."""
    batch: int = 1
    memory: int = 0
    targets: int = 0

    @property
    def trains(self) -> bool:
        return self.kind in ("pretrain", "tag")

    @property
    def reuse(self) -> int:
        return self.length // 2

    @property
    def folder(self) -> Path:
        return self.model.folder / self.name

    @property
    def examples(self) -> Path:
        """The batch that outputs are compared on."""
        return self.folder / "examples.jsonl"

    @property
    def corpus(self) -> Path:
        """What is timed."""
        return self.model.checkpoint / "corpus.jsonl" if self.kind == "tag" else self.examples

    @property
    def results(self) -> Path:
        """What Weft made of `examples`."""
        return self.folder / "results.jsonl"

    @property
    def gigabytes(self) -> float:
        """Generation reads the layers' weights and the vocabulary's once for each token."""
        model = self.model
        layer = 12 * model.width**2 + 13 * model.width
        return 4e-9 * self.length * (model.layers * layer + model.vocab * model.width)


SMALL = Model("xlnet", layers=6, width=256, heads=4, vocab=8000)
BASE = Model("xlnet", layers=12, width=768, heads=12, vocab=32000)
GPT2 = Model("gpt2", layers=12, width=768, heads=12, vocab=50257)
TAGGER = Model("probabilistic_transformer")

PROMPT_TOKENS = 8
# The tagger's batches differ in size, so every round of every side takes the same ones.
TAGGING_WARMUP, TAGGING_STEPS = 1, 8

WORKLOADS = [
    Workload("encode-128", "encode", BASE, Target(3, 0.85, mib=600), gflop=22.6, length=128),
    Workload("encode-512", "encode", BASE, Target(3.5, 0.85, mib=650), gflop=101.5, length=512),
    Workload("encode-4096", "encode", BASE, Target(15, 0.8, mib=1024), gflop=1624, length=4096),
    Workload(
        "pretrain-small",
        "pretrain",
        SMALL,
        Target(6, 0.8, memory_of_peer=0.4),
        gflop=105,
        length=128,
        batch=16,
        memory=96,
        targets=21,
    ),
    Workload(
        "pretrain-base",
        "pretrain",
        BASE,
        Target(7, 0.8, memory_of_peer=0.6),
        gflop=950,
        length=512,
        batch=2,
        memory=384,
        targets=85,
    ),
    Workload("tag-ud", "tag", TAGGER, Target(5, 0.7, mib=500), gflop=0.059, batch=64),
    Workload("generate", "generate", GPT2, Target(1.5, 0.85, mib=650), length=128),
]


def find_workload(name: str, tiny: bool) -> Workload:
    """A tiny workload tries the harness out. Its figures mean nothing."""
    workload = next(workload for workload in WORKLOADS if workload.name == name)
    if not tiny:
        return workload
    if workload.kind == "tag":
        return replace(workload, batch=2)
    model = replace(workload.model, layers=2, width=32, heads=2, vocab=500)
    return replace(workload, model=model, length=16, batch=min(workload.batch, 2), targets=3)

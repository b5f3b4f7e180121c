"""What one step of each workload is."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Size:
    layers: int
    width: int
    heads: int
    inner: int
    vocab: int


@dataclass(frozen=True)
class Workload:
    """A step of pretraining if it has targets, and otherwise one call of the encoder."""

    name: str
    size: Size
    gflop: float
    length: int
    batch: int = 1
    memory: int = 0
    targets: int = 0

    @property
    def trains(self) -> bool:
        return self.targets > 0

    @property
    def reuse(self) -> int:
        return self.length // 2


@dataclass(frozen=True)
class Tagging:
    """A step of training the Probabilistic Transformer on a shuffled batch of a treebank."""

    name: str
    corpus: Path
    gflop_a_word: float
    batch: int


SMALL = Size(layers=6, width=256, heads=4, inner=1024, vocab=8000)
BASE = Size(layers=12, width=768, heads=12, inner=3072, vocab=32000)

XLNET_WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("encode-128", BASE, gflop=22.6, length=128),
        Workload("encode-512", BASE, gflop=101.5, length=512),
        Workload("encode-4096", BASE, gflop=1624, length=4096),
        Workload("pretrain-small", SMALL, gflop=105, length=128, batch=16, memory=96, targets=21),
        Workload("pretrain-base", BASE, gflop=950, length=512, batch=2, memory=384, targets=85),
    ]
}
TAG_UD = Tagging(
    "tag-ud",
    ROOT.parent / "shared/data/ud-english-ewt/en_ewt-ud-train.conllu.gz",
    gflop_a_word=0.059,
    batch=64,
)
WORKLOADS = [*XLNET_WORKLOADS, TAG_UD.name]
DEFAULT_WORKLOADS = ["pretrain-small", "encode-512", TAG_UD.name]

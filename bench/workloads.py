"""What one step of each workload is."""

from dataclasses import dataclass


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


SMALL = Size(layers=6, width=256, heads=4, inner=1024, vocab=8000)
BASE = Size(layers=12, width=768, heads=12, inner=3072, vocab=32000)

WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("encode-128", BASE, gflop=22.6, length=128),
        Workload("encode-512", BASE, gflop=101.5, length=512),
        Workload("encode-4096", BASE, gflop=1624, length=4096),
        Workload("pretrain-small", SMALL, gflop=105, length=128, batch=16, memory=96, targets=21),
        Workload("pretrain-base", BASE, gflop=950, length=512, batch=2, memory=384, targets=85),
    ]
}
DEFAULT_WORKLOADS = ["pretrain-small", "encode-512"]

"""The programs of a check, and what they should give, packed where the compiler is."""

import json
import random
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench import workshop
from bench.processes import Command, announce, run
from bench.workloads import ROOT, Model, Workload, find_workload

BUNDLE = ROOT / "build/gpu-check"
LIBRARIES = BUNDLE / "lib"
SEED, STEPS, BATCH = 7, 20, 3
# Debian's, which the other machine may lack.
CARRIED = ("libsentencepiece", "libprotobuf")

TARGETS: dict[str, Command] = {
    "f32": ["--target=cuda"],
    "tf32": ["--target=cuda", "--precision=tf32"],
    "bf16": ["--target=cuda", "--precision=bf16"],
    "bf16-no-cublas": ["--target=cuda", "--precision=bf16", "--no-cublas"],
    "opencl": ["--target=opencl"],
}


@dataclass(frozen=True)
class Specimen:
    """A model at sizes that fill no tile, and are just large enough for cuBLASLt."""

    example: str
    entry: str
    task: str
    settings: dict[str, float]
    targets: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return BUNDLE / self.example

    @property
    def source(self) -> Command:
        defines = [f"-D{name}={value}" for name, value in self.settings.items()]
        return [Model(self.example).source, *defines, f"--only={self.entry},{self.task}"]

    def call(self, gradients: Path) -> Command:
        flags = [f"--input={self.folder / 'batch.jsonl'}", f"--grad={gradients}"]
        return ["call", self.entry, f"--seed={SEED}", f"--batch={BATCH}", *flags]

    def train(self, out: Path) -> Command:
        flags = [f"--data={self.folder / 'data.jsonl'}", f"--steps={STEPS}", f"--out={out}"]
        return ["train", self.task, f"--seed={SEED}", f"--batch={BATCH}", *flags]

    def draw(self, length: int, draws: random.Random) -> dict[str, Any]:
        vocab = int(self.settings["vocab"])
        if self.task == "tag":
            words = draws.choices(range(vocab), k=length)
            return {"words": words, "tags": [word % int(self.settings["tag"]) for word in words]}
        workload = replace(
            find_workload("pretrain-small", tiny=False),
            model=Model(self.example, vocab=vocab),
            length=length,
            targets=1 + length // 6,
        )
        return workshop.random_example(workload, draws)


XLNET_SIZES = {"layers": 2, "width": 258, "head": 3, "depth": 86, "inner": 301, "vocab": 307}
TAGGER_SIZES = {"label": 37, "channel": 5, "vocab": 1901, "tag": 11}
SPECIMENS = [
    Specimen("xlnet", "predict", "pretrain", {**XLNET_SIZES, "warmup": 3}, tuple(TARGETS)),
    Specimen(
        "probabilistic_transformer", "tagger", "tag", {**TAGGER_SIZES}, ("f32", "tf32", "opencl")
    ),
]
WORKLOADS = [
    replace(find_workload("pretrain-base", tiny=False), batch=32),
    find_workload("encode-4096", tiny=False),
    find_workload("tag-ud", tiny=False),
]


def build(source: Command, target: str, program: Path) -> None:
    announce(f"building {program.relative_to(BUNDLE)}")
    run([workshop.WEFT, "build", *source, *TARGETS[target], "-o", program])
    run(["strip", program])


def pack_specimen(specimen: Specimen) -> None:
    folder, draws = specimen.folder, random.Random(SEED)
    folder.mkdir()
    ragged = [draws.randint(1, 80) for _ in range(STEPS * BATCH // 2)]
    # The second half repeats one shape, and so is replayed.
    for name, lengths in {"batch": [67, 1, 18], "data": ragged + [70] * len(ragged)}.items():
        lines = (json.dumps(specimen.draw(length, draws)) + "\n" for length in lengths)
        (folder / f"{name}.jsonl").write_text("".join(lines))
    call = specimen.call(folder / "gradients.safetensors")
    run([workshop.WEFT, "interpret", *specimen.source, "--", *call], folder / "outputs.jsonl")
    run([workshop.WEFT, "run", *specimen.source, "--", *specimen.train(folder / "run")])
    (folder / "run/metrics.jsonl").rename(folder / "metrics.jsonl")
    shutil.rmtree(folder / "run")
    for target in specimen.targets:
        build(specimen.source, target, folder / target)


def source_of(workload: Workload) -> Command:
    model = workload.model
    settings = workshop.recipe_of(workload)
    if model.layers:
        settings |= {"layers": model.layers, "width": model.width, "head": model.heads}
        settings |= {"inner": 4 * model.width, "vocab": model.vocab}
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    return [model.source, *defines, f"--only={workload.kind}"]


def pack() -> None:
    shutil.rmtree(BUNDLE, ignore_errors=True)
    LIBRARIES.mkdir(parents=True)
    for specimen in SPECIMENS:
        pack_specimen(specimen)
    for workload in WORKLOADS:
        build(source_of(workload), "bf16", BUNDLE / workload.name)
    linked = subprocess.check_output(["ldd", BUNDLE / WORKLOADS[0].name], text=True)
    for words in map(str.split, linked.splitlines()):
        if words[0].startswith(CARRIED):
            shutil.copy(words[2], LIBRARIES / words[0])
    size = sum(path.stat().st_size for path in BUNDLE.rglob("*"))
    announce(f"{BUNDLE.relative_to(ROOT)} holds {size / 2**20:.0f} MiB")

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
WORDS, TAGS = 307, 11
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
    addition: str = ""
    """Source that follows the example's."""

    @property
    def folder(self) -> Path:
        return BUNDLE / self.example

    @property
    def source(self) -> Command:
        defines = [f"-D{name}={value}" for name, value in self.settings.items()]
        return [self.folder / "model.weft", *defines, f"--only={self.entry},{self.task}"]

    @property
    def start(self) -> Command:
        """Sizes that are learned from data come with weights."""
        weights = [f"--weights={self.folder / 'start'}"] if self.task == "tag" else []
        return [f"--seed={SEED}", f"--batch={BATCH}", *weights]

    def call(self, gradients: Path) -> Command:
        flags = [f"--input={self.folder / 'batch.jsonl'}", f"--grad={gradients}"]
        return ["call", self.entry, *self.start, *flags]

    @property
    def data(self) -> Path:
        return self.folder / ("data.conllu" if self.task == "tag" else "data.jsonl")

    def train(self, out: Path) -> Command:
        flags = [f"--data={self.data}", f"--steps={STEPS}", f"--out={out}"]
        return ["train", self.task, f"--seed={SEED}", f"--batch={BATCH}", *flags]

    def draw(self, length: int, draws: random.Random) -> dict[str, Any]:
        if self.task == "tag":
            words = draws.choices(range(WORDS // 2), k=length)
            return {"words": words, "tags": [word % TAGS for word in words]}
        if self.example == "rotary_decoder":
            text = draws.choices(range(WORDS), k=length + 1)
            return {"tokens": text[:-1], "following": text[1:], "characters": [1] * length}
        workload = replace(
            find_workload("pretrain-small", tiny=False),
            model=Model(self.example, vocab=WORDS),
            length=length,
            targets=1 + length // 6,
        )
        return workshop.random_example(workload, draws)


XLNET = Specimen(
    "xlnet",
    "predict",
    "pretrain",
    {"layers": 2, "width": 258, "head": 3, "depth": 86, "inner": 301, "vocab": WORDS, "warmup": 3},
    tuple(TARGETS),
)
TAGGER = Specimen(
    "probabilistic_transformer",
    "score",
    "tag",
    {"label": 37, "channel": 5},
    ("f32", "tf32", "bf16", "opencl"),
    """
entry score(words: vocab[seq], tags: tag[seq]) -> (logits: [seq, tag], loss: [seq]) {
  logits, parents = tagger(words)
  return logits, cross_entropy(logits, tags, tag)
}
""",
)
DECODER = Specimen(
    "rotary_decoder",
    "score",
    "pretrain",
    {"width": 258, "group": 3, "head": 2, "depth": 46, "inner": 301, "vocab": WORDS, "warmup": 3},
    tuple(TARGETS),
    """
entry score(tokens: vocab[seq], following: vocab[seq]) -> (logits: [seq, vocab], loss: [seq]) {
  logits = forward(tokens)
  return logits, cross_entropy(logits, following, vocab)
}
""",
)
SPECIMENS = [XLNET, TAGGER, DECODER]
WORKLOADS = [
    replace(find_workload("pretrain-base", tiny=False), batch=32),
    find_workload("encode-4096", tiny=False),
    find_workload("tag-ud", tiny=False),
]


def build(source: Command, target: str, program: Path) -> None:
    announce(f"building {program.relative_to(BUNDLE)}")
    run([workshop.WEFT, "build", *source, *TARGETS[target], "-o", program])
    run(["strip", program])


def write_examples(path: Path, examples: list[dict[str, Any]]) -> None:
    def as_text(example: dict[str, Any]) -> str:
        if path.suffix == ".jsonl":
            return json.dumps(example) + "\n"
        rows = enumerate(zip(example["words"], example["tags"], strict=True), start=1)
        lines = (f"{at}\tw{word}\t_\t_\tt{tag}" + "\t_" * 5 + "\n" for at, (word, tag) in rows)
        return "".join(lines) + "\n"

    path.write_text("".join(map(as_text, examples)))


def pack_specimen(specimen: Specimen) -> None:
    folder, draws = specimen.folder, random.Random(SEED)
    folder.mkdir()
    ragged = [draws.randint(1, 80) for _ in range(STEPS * BATCH // 2)]
    # The second half repeats one shape, and so is replayed.
    data = ragged + [70] * len(ragged)
    for path, lengths in {folder / "batch.jsonl": [67, 1, 18], specimen.data: data}.items():
        write_examples(path, [specimen.draw(length, draws) for length in lengths])
    (folder / "model.weft").write_text(
        Model(specimen.example).source.read_text() + specimen.addition
    )
    run([workshop.WEFT, "run", *specimen.source, "--", *specimen.train(folder / "start")])
    (folder / "start/metrics.jsonl").rename(folder / "metrics.jsonl")
    if specimen.task != "tag":
        shutil.rmtree(folder / "start")
    call = specimen.call(folder / "gradients.safetensors")
    run([workshop.WEFT, "interpret", *specimen.source, "--", *call], folder / "outputs.jsonl")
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

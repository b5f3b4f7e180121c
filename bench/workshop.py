"""Makes what the benchmarks run on: weights, programs, tokenizers and inputs."""

import json
import random
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from bench.processes import Command, run
from bench.workloads import ARTEFACTS, PROMPT_TOKENS, ROOT, Model, Workload

WEFT = ROOT / "build/bin/weft"
MARKERS = ["<unk>", "<cls>", "<sep>", "<eod>"]


def peer_command(action: str, workload: Workload, threads: int, tiny: bool) -> Command:
    command: Command = [sys.executable, "-m", "bench.peers", action, workload.name]
    return [*command, f"--threads={threads}", *["--tiny"] * tiny]


def make_checkpoint(workload: Workload, tiny: bool) -> None:
    workload.folder.mkdir(parents=True, exist_ok=True)
    if not workload.model.checkpoint.exists():
        run(peer_command("checkpoint", workload, 1, tiny))


@cache
def weights_of(model: Model) -> Path:
    """Imported in each run, since Weft may have changed."""
    if model.layers == 0:
        return model.checkpoint / "weights.safetensors"
    weights = model.folder / "weights"
    shutil.rmtree(weights, ignore_errors=True)
    run([WEFT, "import", model.source, model.checkpoint, "-o", weights])
    return weights


def config_flags(model: Model) -> Command:
    return ["--config", weights_of(model)] if model.layers else []


def recipe_of(workload: Workload) -> dict[str, int]:
    settings = {
        "length": workload.length,
        "reuse": workload.reuse,
        "memory_length": workload.memory,
        "predictions": workload.targets,
    }
    return settings if workload.kind == "pretrain" else {}


def build(workload: Workload, only: Iterable[str], precision: str = "f32") -> Path:
    program = workload.folder / f"program-{precision}"
    build_as(program, workload, only, [f"--precision={precision}"])
    return program


def build_as(program: Path, workload: Workload, only: Iterable[str], more: list[str]) -> None:
    flags = config_flags(workload.model)
    flags += [f"-D{name}={value}" for name, value in recipe_of(workload).items()]
    flags += [f"--only={','.join(only)}", *more]
    run([WEFT, "build", workload.model.source, *flags, "-o", program])


def write_tokenizer(model: Model, markers: list[str]) -> Path:
    """After the special tokens, each token is a word that spells its own id."""
    names = [*markers, *map(str, range(len(markers), model.vocab))]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": index, "content": name, "special": True} for index, name in enumerate(markers)
        ],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {
            "type": "WordLevel",
            "unk_token": markers[0],
            "vocab": {name: index for index, name in enumerate(names)},
        },
    }
    path = model.folder / "tokenizer.json"
    path.write_text(json.dumps(tokenizer))
    return path


def random_tokens(model: Model, count: int, draws: random.Random) -> list[int]:
    return draws.choices(range(len(MARKERS), model.vocab), k=count)


def write_text(model: Model, lines: int, words: int) -> Path:
    draws, path = random.Random(0), ARTEFACTS / f"text-{lines}.txt"
    with path.open("w") as file:
        for _ in range(lines):
            print(*random_tokens(model, words, draws), file=file)
    return path


def random_example(workload: Workload, draws: random.Random) -> dict[str, Any]:
    if workload.kind == "generate":
        # No token is -1, so the text cannot end early.
        return {"tokens": random_tokens(workload.model, PROMPT_TOKENS, draws), "end": -1}
    places = range(workload.length)
    example = {
        "tokens": random_tokens(workload.model, workload.length, draws),
        "segments": [int(place >= workload.length // 2) for place in places],
    }
    if workload.kind == "pretrain":
        order = draws.sample(places, workload.targets)
        ranks = [order.index(place) + 1 if place in order else 0 for place in places]
        example |= {"ranks": ranks, "targets": sorted(order)}
    return example


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_examples(workload: Workload) -> None:
    if workload.kind == "tag":
        lines = workload.corpus.read_text().splitlines()[: workload.batch]
    else:
        draws = random.Random(0)
        lines = [json.dumps(random_example(workload, draws)) for _ in range(workload.batch)]
    workload.examples.write_text("".join(line + "\n" for line in lines))

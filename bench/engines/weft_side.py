"""Weft's part in an engine workload: its weights, its program, its steps and its outputs."""

import hashlib
import json
import math
import statistics
import sys
from pathlib import Path

from bench.engines.files import made_once, remove
from bench.engines.workloads import Model, Storage, Workload
from bench.processes import BenchmarkError, Command, announce, ask, run
from bench.turns import CountedSide, Settings, Turn, WeftSide
from bench.workloads import ROOT
from bench.workshop import WEFT, read_lines

SOURCES = {"bert": ROOT / "examples/bert.weft", "llama": ROOT / "bench/engines/decoder.weft"}
BUILD_FLAGS = {"bert": ["--only=encode"], "llama": ["--only=next,score,generate"]}


def folder_of(model: Model) -> Path:
    """What is in it lasts until the compiler, the model or its flags change."""
    digest = hashlib.sha256(f"{model} {WEFT.stat().st_mtime_ns}".encode())
    for source in (SOURCES[model.family], ROOT / f"examples/{model.family}.weft"):
        digest.update(source.read_bytes())
    folder = model.folder / f"weft-{digest.hexdigest()[:12]}"
    for stale in set(model.folder.glob("weft-*")) - {folder}:
        remove(stale)
    return folder


def weights_of(model: Model, storage: Storage) -> Path:
    def write(path: Path) -> None:
        source = SOURCES[model.family]
        if storage == "f32":
            run([WEFT, "import", source, model.checkpoint, "-o", path])
            return
        imported = weights_of(model, "f32")
        announce(f"quantising {model.name} to {storage}")
        run([WEFT, "quantize", source, imported, f"--to={storage}", "-o", path])

    return made_once(folder_of(model) / storage, write)


class Program:
    def __init__(self, workload: Workload, settings: Settings) -> None:
        self.workload, self.settings = workload, settings
        model = workload.model
        self.weights = weights_of(model, workload.storage)
        self.path = self.weights.with_name(f"program-{workload.storage}")
        flags: Command = ["--config", self.weights, *BUILD_FLAGS[model.family]]
        run([WEFT, "build", SOURCES[model.family], *flags, "-o", self.path])

    @property
    def weight_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.weights.glob("*.safetensors"))

    def command(self, *words: str, batch: int | None = None) -> Command:
        flags = [f"--weights={self.weights}", f"--batch={batch or self.workload.batch}"]
        return [self.path, *words, *flags, f"--threads={self.settings.threads}"]

    def measure_error(self) -> float:
        """A prompt's last token has a call of its own, so that a decode step is checked too."""
        workload = self.workload
        if workload.kind == "encode":
            command = self.command("call", "encode", f"--input={workload.examples}")
        else:
            prompts = [line["tokens"] for line in read_lines(workload.examples)]
            parts = [tokens[part] for part in (slice(-1), slice(-1, None)) for tokens in prompts]
            calls = workload.folder / "calls.jsonl"
            calls.write_text("".join(json.dumps({"tokens": part}) + "\n" for part in parts))
            command = self.command("call", "next", f"--input={calls}", "--carry-memory")
        results = workload.folder / "results.jsonl"
        run(command, results)
        compare: Command = [sys.executable, "-m", "bench.engines.errors", workload.name, results]
        return float(ask([*compare, *["--tiny"] * self.settings.tiny]))

    def measure_perplexity(self) -> float:
        windows = self.workload.model.windows(self.settings.perplexity_tokens)
        results = self.path.with_name(f"{self.path.name}-{windows.name}")
        command = self.command("call", "score", f"--input={windows}", batch=1)
        made_once(results, lambda path: run(command, path))
        losses = [loss for line in read_lines(results) for loss in line["losses"][:-1]]
        if None in losses:
            raise BenchmarkError("a loss of Weft's is not finite")
        return math.exp(statistics.fmean(losses))

    def whole_step(self) -> Command:
        """For a decoder it is a generation, from the prompt on."""
        workload = self.workload
        first = workload.folder / "timed.jsonl"
        first.write_text("".join(workload.examples.read_text().splitlines(True)[: workload.batch]))
        if workload.kind == "encode":
            return self.command("bench", "encode", f"--data={first}")
        length = f"--length={max(workload.new_tokens, 1)}"
        return self.command("bench", "generate", f"--data={first}", "--greedy", length)

    def side(self) -> WeftSide:
        workload = self.workload
        if workload.kind == "encode":
            return CountedSide(self.whole_step(), workload.batch * workload.length)
        if workload.times_prompt:
            return CountedSide(self.whole_step(), workload.batch * max(workload.new_tokens, 1))
        return LongDecodeSide(self)


class LongDecodeSide(WeftSide):
    """`bench` cannot time a task without its prompt, so this repeats the middle decode step.

    A peer's memory still holds what its prompt needed, so Weft's is that of a whole generation too.
    """

    def __init__(self, program: Program) -> None:
        sizes = ["--size=seq=1", f"--size=past={program.workload.mean_cache_length}"]
        super().__init__(program.command("bench", "next", *sizes), warmup=2)
        self.new_tokens = program.workload.new_tokens
        self.generation_mib = WeftSide(program.whole_step(), warmup=0).report(1)["peak_mib"]

    def time_steps(self, steps: int) -> Turn:
        figures = self.report(steps * self.new_tokens)
        peak_mib = max(figures["peak_mib"], self.generation_mib)
        return Turn(figures["mean_ms"] * self.new_tokens, peak_mib)

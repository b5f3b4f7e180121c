"""Drives the `weft` command and the programs that it builds, as a user would."""

import json
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parents[2]
WEFT = ROOT / "build/bin/weft"
EXAMPLES = ROOT / "examples"
XLNET = EXAMPLES / "xlnet.weft"

Argument = str | int | Path
Example = dict[str, list[int]]
Tensors = dict[str, torch.Tensor]


def attempt(*command: Argument, **options) -> subprocess.CompletedProcess[str]:
    # The limit only turns a hang into a failure.
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, timeout=600, **options
    )


def run(*command: Argument, **options) -> str:
    result = attempt(*command, **options)
    assert result.returncode == 0, f"{' '.join(result.args)}\n{result.stderr}"
    return result.stdout


def as_lines(records: Iterable[Mapping]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def write_lines(path: Path, records: Iterable[Mapping]) -> Path:
    path.write_text(as_lines(records))
    return path


def read_weights(folder: Path) -> Tensors:
    return load_file(folder / "weights.safetensors")


def read_losses(folder: Path) -> list[float]:
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line)["loss"] for line in lines]


def call(
    command: Sequence[Argument], examples: Sequence[Mapping], *arguments: Argument
) -> list[Tensors]:
    lines = run(*command, "call", *arguments, "--input", "-", input=as_lines(examples)).splitlines()
    assert len(lines) == len(examples)
    return [
        {name: torch.tensor(value, dtype=torch.float64) for name, value in outputs.items()}
        for outputs in map(json.loads, lines)
    ]


@dataclass(frozen=True)
class Program:
    """A model's command line, with the weights that it starts from."""

    command: Sequence[Argument]
    weights: Path

    def run(self, *arguments: Argument, **options) -> str:
        return run(*self.command, *arguments, **options)

    def attempt(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        return attempt(*self.command, *arguments)

    def call(self, entry: str, examples: Sequence[Example], *flags: Argument) -> list[Tensors]:
        return call(self.command, examples, entry, "--weights", self.weights, *flags)

    def train(self, data: Path, out: Path, *flags: Argument) -> list[float]:
        """Returns each step's loss."""
        self.run("train", "--weights", self.weights, "--data", data, "--out", out, *flags)
        return read_losses(out)


@dataclass(frozen=True)
class Trained:
    program: Program
    task: str
    data: Path

    def evaluate(self) -> dict[str, float]:
        flags = ["--weights", self.program.weights, "--data", self.data, "--json"]
        return json.loads(self.program.run("eval", self.task, *flags))

    def predict(self, text: str, *flags: str | Path) -> str:
        weights = self.program.weights
        return self.program.run("predict", self.task, "--weights", weights, *flags, input=text)

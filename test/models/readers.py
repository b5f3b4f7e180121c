"""Small tasks that predict what their fields have read."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from programs import ROOT, WEFT, attempt, run

PIECES = ROOT / "test/runtime/Inputs/pieces.json"


@dataclass(frozen=True)
class Reader:
    folder: Path

    @property
    def command(self):
        return [WEFT, "interpret", self.folder / "reader.weft", "--"]

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def train(self, data: Path, *flags, out: str = "run") -> str:
        """Returns its notes."""
        result = attempt(
            *self.command, "train", "--data", data, "--out", self.folder / out, "--steps=1", *flags
        )
        assert result.returncode == 0, result.stderr
        return result.stderr

    def attempt(self, command: str, data: Path, *flags):
        return attempt(
            *self.command, command, "--weights", self.folder / "run", "--data", data, *flags
        )

    def output(self, data: Path, *flags) -> str:
        return run(
            *self.command, "predict", "--weights", self.folder / "run", "--data", data, *flags
        )

    def predict(self, data: Path, *flags) -> list[dict]:
        return [json.loads(line) for line in self.output(data, "--json", *flags).splitlines()]

    def evaluate(self, data: Path, *flags) -> dict:
        result = self.attempt("eval", data, "--json", *flags)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def refusal(self, data: Path, *flags, command: str = "predict") -> str:
        result = self.attempt(command, data, *flags)
        assert result.returncode == 1, result.stderr
        return result.stderr


def reader(folder: Path, declarations: str, body: str, loss: str = "0") -> Reader:
    fields = sorted(set(re.findall(r"\b(\w+_field|token_named|is_special)\(", body)))
    (folder / "reader.weft").write_text(
        f"use fields ({', '.join(fields)})\nuse optim (adam)\n{declarations}\nparam w: [] = 0\n"
        f"task read {{\n{body}\nminimize (w + {loss}) ** 2\noptimizer adam(0.1)\nbatch 4\n}}\n"
    )
    return Reader(folder)

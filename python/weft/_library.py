import json
import os
import pathlib
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

from weft._commands import Flag, Path, Value, as_flags, run, spell
from weft._compiler import find_compiler
from weft._errors import Error
from weft._interface import Interface, Options
from weft._model import Model
from weft._records import Records, are_records, as_input, json_lines, parse_lines

_MAIN = """
import ctypes, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
words = [b"model", *map(os.fsencode, sys.argv[2:])]
sys.exit(ctypes.CDLL(sys.argv[1]).weft_main(len(words), (ctypes.c_char_p * len(words))(*words)))
"""


class Library:
    """A compiled model. `compile` and `load` make one.

    `train`, `evaluate`, `predict` and `bench` are its commands. Each runs in a process of its own,
    and takes the command's flags as keywords: `save_every=100` is `--save-every 100`. `data` and
    `valid` are paths, or records.
    """

    def __init__(self, interface: Interface) -> None:
        self._interface = interface

    def open(
        self,
        weights: Path | None = None,
        *,
        seed: int = 0,
        threads: int = 0,
        device: int = 0,
        carry_memory: bool = False,
    ) -> Model:
        """Without `weights`, parameters are drawn from `seed`. 0 threads is all that there are."""
        folder = None if weights is None else os.fsencode(weights)
        return Model(self._interface, Options(folder, seed, threads, device, carry_memory))

    def train(self, task: str | None = None, **flags: Flag | Records) -> None:
        sys.stderr.write(self._run("train", task, flags))

    def evaluate(self, task: str | None = None, **flags: Flag | Records) -> dict[str, float]:
        """A figure that the data leaves undefined is None."""
        figures: dict[str, float] = json.loads(self._run("eval", task, flags | {"json": True}))
        return figures

    def bench(self, step: str | None = None, **flags: Flag) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self._run("bench", step, flags | {"json": True}))
        return report

    def predict(
        self,
        task: str | None = None,
        *,
        lines: str | Iterable[str] | Records = None,
        **flags: Flag | Records,
    ) -> list[dict[str, Any]]:
        """`lines` stand in for `data`: a file's text, or texts or records with a result each."""
        given = ""
        if lines is not None:
            given, flags = as_input(lines, flags)
            if not given and not isinstance(lines, str):
                return []
        return parse_lines(self._run("predict", task, flags | {"json": True}, given))

    def _run(
        self, command: str, task: str | None, flags: Mapping[str, Any], given: str = ""
    ) -> str:
        python = [sys.executable, "-I", "-S", "-c", _MAIN, self._interface.path]
        with tempfile.TemporaryDirectory() as folder:
            files = {
                name: pathlib.Path(folder, f"{name}.jsonl")
                for name in ("data", "valid")
                if are_records(flags.get(name))
            }
            for name, path in files.items():
                with path.open("w") as file:
                    file.writelines(json_lines(flags[name]))
            words = [command, *([task] if task else []), *as_flags({**flags, **files})]
            try:
                return run([*python, *words], [self._interface.descriptor], given)
            except Error as error:
                error.args = (str(error).replace(f"{folder}/", ""),)
                raise


def load(path: Path) -> Library:
    """Loads the `.so` that `weft build --library` made."""
    return Library(Interface(path))


def compile(source: Path, *, define: Mapping[str, Value] | None = None, **flags: Flag) -> Library:
    """`weft build --library`, through its cache, with its flags as keywords."""
    settings = [f"{name}={spell(value)}" for name, value in (define or {}).items()]
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/libmodel.so"
        words = as_flags(flags | {"define": settings, "library": True, "output": library})
        run([find_compiler(), "build", os.fspath(source), *words])
        return load(library)

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from weft._commands import Flag, Path, Value, as_flags, run, spell
from weft._compiler import find_compiler
from weft._interface import Interface, Options
from weft._model import Model

_MAIN = """
import ctypes, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
words = [b"model", *map(os.fsencode, sys.argv[2:])]
sys.exit(ctypes.CDLL(sys.argv[1]).weft_main(len(words), (ctypes.c_char_p * len(words))(*words)))
"""


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def _are_texts(lines: Sequence[str], flags: Mapping[str, Flag]) -> bool:
    """Whether each is a text, where the flags or JSON objects would make them a file's lines."""
    return (
        flags.get("format") in (None, "text", "tokenized")
        and all(flags.get(column) is None for column in ("text", "pair", "label"))
        and not (flags.get("format") is None and all(map(_is_record, lines)))
    )


class Library:
    """A compiled model. `compile` and `load` make one.

    `train`, `evaluate` and `predict` are its commands. Each runs in a process of its own, and takes
    the command's flags as keywords: `save_every=100` is `--save-every 100`.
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

    def train(self, task: str | None = None, **flags: Flag) -> None:
        sys.stderr.write(self._run("train", task, flags))

    def evaluate(self, task: str | None = None, **flags: Flag) -> dict[str, float]:
        """A figure that the data leaves undefined is None."""
        figures: dict[str, float] = json.loads(self._run("eval", task, flags | {"json": True}))
        return figures

    def predict(
        self, task: str | None = None, *, lines: str | Iterable[str] | None = None, **flags: Flag
    ) -> list[dict[str, Any]]:
        """`lines` stand in for `data`: a file's text, or texts that each get one result."""
        given = ""
        if isinstance(lines, str):
            given = lines
        elif lines is not None:
            texts = list(map(str, lines))
            if not texts:
                return []
            if _are_texts(texts, flags):
                texts, flags = [json.dumps(text) for text in texts], flags | {"quoted": True}
            given = "".join(f"{text}\n" for text in texts)
        printed = self._run("predict", task, flags | {"json": True}, given)
        return [json.loads(line) for line in printed.split("\n") if line]

    def _run(
        self, command: str, task: str | None, flags: Mapping[str, Flag], given: str = ""
    ) -> str:
        python = [sys.executable, "-I", "-S", "-c", _MAIN, self._interface.path]
        words = [command, *([task] if task else []), *as_flags(flags)]
        return run([*python, *words], [self._interface.descriptor], given)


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

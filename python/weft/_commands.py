"""Runs the compiler's and the models' command lines."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

from weft._errors import error_of

Path = str | os.PathLike[str]
Value = Path | int | float | bool
Flag = Value | Sequence[Value] | None


def spell(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def as_flags(options: Mapping[str, Flag]) -> list[str]:
    """`save_every=9` is `--save-every=9`. A list repeats its flag, and None leaves it out."""
    flags = []
    for name, option in options.items():
        if option is not None:
            many = (
                option if isinstance(option, Sequence) and not isinstance(option, str) else [option]
            )
            flags += [f"--{name.replace('_', '-')}={spell(value)}" for value in many]
    return flags


@contextmanager
def _file_of(text: str) -> Iterator[IO[str]]:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        file.write(text)
        file.seek(0)
        yield file


def run(command: Sequence[str], descriptors: Sequence[int] = (), given: str = "") -> str:
    """Returns what it prints. Its progress goes to `sys.stderr`, and its errors are raised."""
    errors: list[str] = []
    with (
        _file_of(given) as source,
        _file_of("") as printed,
        # In a session of its own it gets Ctrl-C once, from here: a second would stop its save.
        subprocess.Popen(
            command,
            stdin=source,
            stdout=printed,
            stderr=subprocess.PIPE,
            pass_fds=descriptors,
            start_new_session=True,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            for line in process.stderr or ():
                if errors or line.startswith("error: ") or ": error: " in line:
                    errors.append(line)
                else:
                    sys.stderr.write(line)
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            sys.stderr.write(process.communicate()[1])
            raise
        message = "".join(errors).removeprefix("error: ").rstrip()
        if status := process.wait():
            raise error_of(status, message or f"the process ended with status {status}")
        sys.stderr.writelines(errors)
        printed.seek(0)
        return printed.read()

import json
import math
import os
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from weft._commands import Flag, Path, Value, as_flags, spell
from weft._compiler import find_compiler
from weft._errors import Error, error_of
from weft._library import Library, compile

Kernel = dict[str, Any]
CostModel = Callable[[Kernel], float]

# On the rules' own first line, so that errors have the caller's line numbers.
_HEADING = "schedule version 2 "


class _Dialogue:
    """A command of the compiler that exchanges lines with this process."""

    def __init__(self, words: Sequence[str]) -> None:
        self._messages = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            [find_compiler(), *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
        )

    def say(self, message: object) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())
            self._process.stdin.flush()
        except BrokenPipeError:
            self.finish()

    def hear(self) -> Any:
        """None once the command has ended well."""
        assert self._process.stdout
        line = self._process.stdout.readline()
        return json.loads(line) if line else self.finish()

    def finish(self) -> None:
        status = self._process.wait()
        self._messages.seek(0)
        messages = self._messages.read()
        if status:
            errors = [line for line in messages.splitlines() if "error: " in line]
            message = "\n".join(errors).removeprefix("error: ")
            raise error_of(status, message or f"the process ended with status {status}")
        sys.stderr.write(messages)

    def close(self) -> None:
        self._process.terminate()
        with suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)
        self._messages.close()


def _as_file(schedule: str) -> str:
    schedule = schedule.removeprefix("\ufeff")
    code = (line.partition("#")[0].split() for line in schedule.splitlines())
    words = [word for line in code for word in line]
    return schedule if words[:2] == ["schedule", "version"] else _HEADING + schedule


def _default_cost(kernel: Kernel) -> float:
    return float(kernel["model"]["elapsed"])


class Workbench:
    """One step of a model, to try schedules on. It keeps a compiler that has read the model.

    `step` is an entry or a task. `sizes`, `batch` and `threads` are those of the command `bench`,
    and the other keywords are flags of `weft build`. A schedule is the text of a file, whose first
    line may be left out.
    """

    def __init__(
        self,
        source: Path,
        step: str,
        *,
        sizes: Mapping[str, int] | None = None,
        batch: int | None = None,
        threads: int | None = None,
        define: Mapping[str, Value] | None = None,
        **flags: Flag,
    ) -> None:
        self._source, self._step, self._define = source, step, dict(define or {})
        self._flags: dict[str, Flag] = {"only": step} | flags
        lengths = [f"{name}={size}" for name, size in (sizes or {}).items()]
        self._timing: dict[str, Flag] = {"size": lengths, "batch": batch, "threads": threads}
        self._session = _Dialogue(self._command("schedule", session=True))
        try:
            self._ask("")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def check(self, schedule: str) -> list[str]:
        """Why it does not fit the model. Empty if it does."""
        return self._errors(self._ask(schedule))

    def complete(self, schedule: str = "") -> str:
        """The schedule with every choice stated."""
        return str(self._accepted(schedule)["schedule"])

    def kernels(self, schedule: str = "", *, choices: bool = False) -> list[Kernel]:
        """Their rules, sizes and costs under it, and with `choices` what else each could have."""
        return list(self._accepted(schedule, choices)["kernels"])

    def cost(self, schedule: str = "", cost_model: CostModel = _default_cost) -> float:
        """The sum over a step's kernels. Weft's own model counts cycles."""
        return sum(kernel["calls"] * cost_model(kernel) for kernel in self.kernels(schedule))

    def build(self, schedule: str = "") -> Library:
        self._accepted(schedule)
        with tempfile.TemporaryDirectory() as folder:
            file = pathlib.Path(folder, "schedule")
            file.write_text(_as_file(schedule), encoding="utf-8")
            return compile(self._source, define=self._define, schedule=file, **self._flags)

    def time(self, schedule: str = "", **flags: Flag) -> dict[str, Any]:
        """What `bench --json` reports. Keywords are more of its flags, such as `profile=True`."""
        return self.build(schedule).bench(self._step, **self._timing | flags)

    def tune(
        self, output: Path, budget: float, cost_model: CostModel | None = None, **flags: Flag
    ) -> str:
        """`weft tune`, with more of its flags as keywords. Returns the schedule in `output`.

        `cost_model` gives a positive number for a kernel, by which the search ranks candidates.
        """
        asks = True if cost_model else None
        search = _Dialogue(
            self._command("tune", output=output, budget=budget, ask_costs=asks, **flags)
        )
        try:
            while (kernel := search.hear()) is not None:
                cost = float((cost_model or _default_cost)(kernel))
                if not 0 < cost < math.inf:
                    raise Error(f"a cost must be positive, and {kernel['kernel']} has {cost}")
                search.say(cost)
        finally:
            search.close()
        return pathlib.Path(output).read_text(encoding="utf-8")

    def _command(self, name: str, **flags: Flag) -> list[str]:
        settings = [f"{key}={spell(value)}" for key, value in self._define.items()]
        words = as_flags(self._flags | flags | {"define": settings})
        return [name, os.fspath(self._source), *words, "--", self._step, *as_flags(self._timing)]

    def _ask(self, schedule: str, choices: bool = False) -> Any:
        self._session.say({"schedule": _as_file(schedule), "choices": choices})
        return self._session.hear()

    def _accepted(self, schedule: str, choices: bool = False) -> Any:
        answer = self._ask(schedule, choices)
        if errors := self._errors(answer):
            raise Error("\n".join(errors))
        return answer

    @staticmethod
    def _errors(answer: Any) -> list[str]:
        return list(dict.fromkeys(f"line {e['line']}: {e['message']}" for e in answer["errors"]))

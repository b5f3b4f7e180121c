"""Times several sides in turn, so that a slow spell of the machine falls on them all."""

import math
import statistics
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from bench.processes import BenchmarkError, Command, ask

TURN_MS = 1500
MOST_STEPS = 50


@dataclass(frozen=True)
class Settings:
    threads: int
    peers: list[str]
    turns: int
    budget: int
    """Seconds of rounds, after which a side takes no more."""
    limit: int
    """Seconds that a peer may take to start, or for a round."""
    tiny: bool
    perplexity_tokens: int = 16384


@dataclass(frozen=True)
class Turn:
    ms: float
    peak_mib: float


class Side(ABC):
    fixed_steps = False
    """Whether it decides for itself how many steps a round has."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.seconds = 0.0
        self.failure: str | None = None

    @abstractmethod
    def time_steps(self, steps: int) -> Turn: ...

    def fail(self, error: BenchmarkError) -> None:
        raise error

    def take_turn(self) -> None:
        """A first step shows how many fill a round. If it fills one, it is that round."""
        start = time.perf_counter()
        last = self.turns[-1] if self.turns else self.time_steps(1)
        steps = 1 if self.fixed_steps else min(max(int(TURN_MS / last.ms), 1), MOST_STEPS)
        self.turns.append(last if steps == 1 and not self.turns else self.time_steps(steps))
        self.seconds += time.perf_counter() - start

    @property
    def ms(self) -> float:
        return statistics.median(turn.ms for turn in self.turns)

    @property
    def peak_mib(self) -> float:
        return max(turn.peak_mib for turn in self.turns)

    def summary(self) -> dict[str, Any]:
        if self.failure:
            return {"failure": self.failure}
        turns = [turn.ms for turn in self.turns]
        return {"ms": self.ms, "peak_mib": self.peak_mib, "turns_ms": turns}


class WeftSide(Side):
    """A program's own `bench`, started for each round. With `steps`, a round is their mean."""

    def __init__(self, command: Command, warmup: int = 1, steps: int | None = None) -> None:
        super().__init__()
        self.command: Command = [*command, f"--warmup={warmup}", "--json"]
        self.steps, self.fixed_steps = steps, steps is not None
        self.figures: dict[str, float] = {}
        """Of the last round."""

    def report(self, steps: int) -> Any:
        return ask([*self.command, f"--repeat={steps}"])

    def time_steps(self, steps: int) -> Turn:
        self.figures = figures = self.report(self.steps or steps)
        return Turn(figures["mean_ms" if self.steps else "median_ms"], figures["peak_mib"])


class CountedSide(WeftSide):
    """Makes sure that a step has the same tokens as the peers' steps."""

    def __init__(
        self, command: Command, tokens: float, warmup: int = 1, steps: int | None = None
    ) -> None:
        super().__init__(command, warmup, steps)
        self.tokens = tokens

    def time_steps(self, steps: int) -> Turn:
        turn = super().time_steps(steps)
        if not math.isclose(tokens := self.figures["mean_tokens"], self.tokens):
            raise BenchmarkError(f"a step had {tokens} tokens, not {self.tokens}")
        return turn


def take_turns(sides: list[Side], settings: Settings) -> None:
    for _ in range(settings.turns):
        for side in sides:
            if side.failure or (side.turns and side.seconds >= settings.budget):
                continue
            try:
                side.take_turn()
            except BenchmarkError as error:
                side.fail(error)

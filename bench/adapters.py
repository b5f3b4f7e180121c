"""The benchmarks of a chat model that is used by its name: a step of LoRA, and a first answer."""

import statistics
import sys
from collections.abc import Iterator
from contextlib import closing

from bench.engines.workloads import SMOL
from bench.figure import Figure, ratio
from bench.machine import race
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command, Skipped, ask, run
from bench.turns import CountedSide, Settings
from bench.workloads import ARTEFACTS
from bench.workshop import WEFT

NAME = str(SMOL.hub)
FOLDER = ARTEFACTS / "lora"
CONVERSATIONS = FOLDER / "conversations.jsonl"
TEXTS, LENGTH = 4, 256
# A frozen matrix has two matmuls in a step, and attention has three for each of its two.
GFLOP = (
    2e-9
    * TEXTS
    * LENGTH
    * (SMOL.layers * (2 * SMOL.layer_weights + 3 * LENGTH * SMOL.width) + SMOL.vocab * SMOL.width)
)


def refuse_tiny(settings: Settings) -> None:
    if settings.tiny:
        raise Skipped("it has no tiny form")


def lora(settings: Settings) -> Iterator[Figure]:
    refuse_tiny(settings)
    FOLDER.mkdir(parents=True, exist_ok=True)
    peer: Command = [sys.executable, "-m", "bench.peers.lora", f"--threads={settings.threads}"]
    run([*peer, "write"])
    run([WEFT, "quantize", NAME, "--to=int4", "-o", FOLDER / "int4"])

    def command(base: str, action: str) -> Command:
        flags: Command = ["--data", CONVERSATIONS, f"--threads={settings.threads}"]
        return [WEFT, "run", base, "--", action, "tune", f"--batch={TEXTS}", *flags]

    loss = ask([*command(NAME, "eval"), "--json"])["loss"]
    wide, narrow = (
        CountedSide(command(base, "bench"), TEXTS * LENGTH) for base in (NAME, str(FOLDER / "int4"))
    )
    serving: Command = [*peer, "serve", f"--loss={loss}"]
    with closing(PeerSide(serving, FOLDER / "peft.log", settings.limit)) as peft:
        peft.start(tolerance=1e-4)
        peak = race([wide, narrow, peft], settings)["peak_gflops"]
    if peft.failure:
        raise BenchmarkError(f"PEFT: {peft.failure}")
    yield ratio("`lora`: speed over PEFT", peft.ms, wide.ms, "ms", least=2)
    yield ratio("`lora`: share of the peak", 1e3 * GFLOP / wide.ms, peak, "GFLOP/s", least=0.8)
    yield ratio("`lora`: memory over PEFT's", wide.peak_mib, peft.peak_mib, "MiB", most=0.4)
    yield ratio("`lora` on an int4 base: speed over PEFT in f32", peft.ms, narrow.ms, "ms")
    yield Figure("`lora` on an int4 base: peak memory", narrow.peak_mib, "MiB", most=800)


def chat(settings: Settings) -> Iterator[Figure]:
    refuse_tiny(settings)
    command: Command = [WEFT, "run", NAME, "--", "chat", "--prompt=Hello!", "--length=1"]
    # The first launch downloads and builds.
    seconds = statistics.median([run(command).seconds for _ in range(1 + settings.turns)][1:])
    yield Figure("From `weft run` to the first token of SmolLM2's `chat`", seconds, "s", most=1)

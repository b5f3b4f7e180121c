"""Builds both sides of a workload, checks that they agree, and times them."""

import json
import math
import sys
import tempfile
from pathlib import Path

from bench.measure import BenchmarkError, Command, Result, Settings, run, time_in_turns
from bench.workloads import ROOT, TAG_UD, XLNET_WORKLOADS, Workload

WEFT = ROOT / "build/bin/weft"
XLNET = ROOT / "examples/xlnet.weft"
TAGGER = ROOT / "examples/probabilistic_transformer.weft"
TOLERANCE = 1e-4


def announce(name: str, news: str) -> None:
    print(f"{name}: {news}", file=sys.stderr)


def check_outputs(name: str, call: Command, compare: Command, folder: Path) -> float:
    """Runs Weft on the example that the peer left in the folder, and has the peer compare."""
    result, _ = run([*call, "--input", folder / "example.jsonl"])
    (folder / "result.jsonl").write_text(result)
    error = float(json.loads(run(compare)[0])["error"])
    if not error <= TOLERANCE:
        raise BenchmarkError(f"{name}: the outputs differ by {error:.1e} of the largest entry")
    return error


class XlnetContest:
    """One workload's two sides, with the same random weights."""

    def __init__(self, workload: Workload, settings: Settings, folder: Path) -> None:
        self.workload = workload
        self.settings = settings
        self.checkpoint = folder / "checkpoint"
        self.weights = folder / "weights"
        self.program = folder / "program"

    def peer_command(self, action: str) -> Command:
        peer: Command = [sys.executable, "-m", "bench.peer"]
        return [*peer, action, self.workload.name, self.checkpoint, *self.timing_flags()]

    def timing_flags(self) -> list[str]:
        return [f"--threads={self.settings.threads}", f"--repeat={self.settings.repeat}"]

    def weft_command(self) -> Command:
        workload = self.workload
        sizes = {"seq": workload.length}
        if workload.trains:
            sizes |= {"past": workload.memory, "target": workload.targets}
        return [
            self.program,
            "bench",
            "pretrain" if workload.trains else "encode",
            f"--weights={self.weights}",
            f"--batch={workload.batch}",
            *(f"--size={dim}={size}" for dim, size in sizes.items()),
            *self.timing_flags(),
            "--json",
        ]

    def build(self) -> None:
        workload = self.workload
        run(self.peer_command("prepare"))
        run([WEFT, "import", XLNET, self.checkpoint, "-o", self.weights])
        settings = {
            "length": workload.length,
            "reuse": workload.reuse,
            "memory_length": workload.memory,
            "predictions": workload.targets,
        }
        defines = [f"-D{name}={value}" for name, value in settings.items() if workload.trains]
        run([WEFT, "build", XLNET, "--config", self.weights, *defines, "-o", self.program])

    def measure(self) -> Result:
        name = self.workload.name
        self.build()
        error = None
        # The two sides draw different dropout masks, so only inference can be compared.
        if not self.workload.trains:
            call: Command = [self.program, "call", "encode", "--weights", self.weights]
            error = check_outputs(name, call, self.peer_command("compare"), self.checkpoint)
        announce(name, "timing")
        commands = [self.weft_command(), self.peer_command("time")]
        weft, eager = time_in_turns(commands, self.settings.turns, "median_ms")
        return Result(name, self.workload.gflop, weft, {"eager": eager}, error)


def measure_tagging(settings: Settings, folder: Path) -> Result:
    """Both sides take the same batches. These differ in size, so a turn's figure is their mean."""
    name, program = TAG_UD.name, folder / "program"
    flags = [f"--threads={settings.threads}", "--warmup=2", f"--repeat={3 * settings.repeat}"]
    shared = [f"--weights={folder / 'weights.safetensors'}", f"--batch={TAG_UD.batch}"]

    def peer(action: str) -> Command:
        return [sys.executable, "-m", "bench.tagger_peer", action, folder, *flags]

    run(peer("prepare"))
    run([WEFT, "build", TAGGER, "-o", program])
    error = check_outputs(name, [program, "call", "tagger", *shared], peer("compare"), folder)
    announce(name, "timing")
    ours: Command = [program, "bench", "tag", "--data", folder / "corpus.jsonl", "--json"]
    modes = ["eager", "compiled"] if settings.compile else ["eager"]
    commands = [[*ours, *shared, *flags], *map(peer, modes)]
    weft, *peers = time_in_turns(commands, settings.turns, "mean_ms")
    words, peer_words = weft.words or 0, peers[0].words or 0
    if not math.isclose(words, peer_words, rel_tol=1e-4):
        raise BenchmarkError(f"{name}: a step had {words} words, but the peer's had {peer_words}")
    gflop = TAG_UD.gflop_a_word * words
    return Result(name, gflop, weft, dict(zip(modes, peers, strict=True)), error)


def measure(name: str, settings: Settings) -> Result | None:
    if name == TAG_UD.name and not TAG_UD.corpus.exists():
        announce(name, f"skipped, since there is no corpus at {TAG_UD.corpus}")
        return None
    announce(name, "building")
    with tempfile.TemporaryDirectory(prefix="weft-bench-") as folder:
        if name == TAG_UD.name:
            return measure_tagging(settings, Path(folder))
        return XlnetContest(XLNET_WORKLOADS[name], settings, Path(folder)).measure()

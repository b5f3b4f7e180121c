"""The benchmarks of convolutions."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing

from bench.adapters import refuse_tiny
from bench.figure import Figure, ratio
from bench.machine import race
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command, run
from bench.turns import Settings, WeftSide
from bench.workloads import ARTEFACTS, ROOT
from bench.workshop import WEFT

FOLDER = ARTEFACTS / "convolutions"
EXAMPLES, RESULTS, WEIGHTS = (FOLDER / name for name in ["in.jsonl", "out.jsonl", "w.safetensors"])
CHECKPOINT = FOLDER / "checkpoint"
IMAGES, SIDE, CHANNELS = 4, 56, 128
RESNET_GFLOP = 3.63


def peer_command(action: str, settings: Settings, *flags: str) -> Command:
    refuse_tiny(settings)
    FOLDER.mkdir(parents=True, exist_ok=True)
    module = "bench.peers.convolutions"
    return [sys.executable, "-m", module, action, f"--threads={settings.threads}", *flags]


def fastest_of(
    names: list[str], ours: WeftSide, settings: Settings, *flags: str
) -> tuple[float, float]:
    """The least time among these peers, and the machine's peak. `RESULTS` must hold Weft's."""
    with ExitStack() as stack:
        peers = []
        for name in names:
            side = PeerSide(
                peer_command(name, settings, *flags), FOLDER / f"{name}.log", settings.limit
            )
            peers.append(stack.enter_context(closing(side)))
            side.start(tolerance=1e-4)
        peak = race([ours, *peers], settings)["peak_gflops"]
    for name, peer in zip(names, peers, strict=True):
        if peer.failure:
            raise BenchmarkError(f"{name}: {peer.failure}")
    return min(peer.ms for peer in peers), peak


def resnet(settings: Settings) -> Iterator[Figure]:
    run(peer_command("write", settings))
    source, program, weights = ROOT / "examples/resnet.weft", FOLDER / "resnet", FOLDER / "imported"
    run([WEFT, "import", source, CHECKPOINT, "-o", weights])
    run([WEFT, "build", source, "--config", weights, "--only=forward", "-o", program])
    flags: Command = ["forward", "--weights", weights, f"--threads={settings.threads}"]
    run([program, "call", *flags, "--input", EXAMPLES], RESULTS)
    ours = WeftSide([program, "bench", *flags])
    theirs, peak = fastest_of(["onnx", "eager"], ours, settings)
    yield ratio("`resnet`: speed over ONNX Runtime or PyTorch", theirs, ours.ms, "ms", least=1.1)
    yield ratio(
        "`resnet`: share of the peak", 1e3 * RESNET_GFLOP / ours.ms, peak, "GFLOP/s", least=0.85
    )
    yield Figure("`resnet`: peak memory", ours.peak_mib, "MiB", most=100)


def depthwise(settings: Settings) -> Iterator[Figure]:
    for side in (3, 7):
        program, chosen = FOLDER / "depthwise", f"--filter={side}"
        run(peer_command("write", settings, chosen))
        run([WEFT, "build", ROOT / "bench/depthwise.weft", f"-Dside={side}", "-o", program])
        flags: Command = [
            "--weights",
            WEIGHTS,
            f"--batch={IMAGES}",
            f"--threads={settings.threads}",
        ]
        run([program, "call", "energy", "--input", EXAMPLES, *flags], RESULTS)
        ours = WeftSide([program, "bench", "fit", *flags])
        theirs, _ = fastest_of(["eager", "channels-last"], ours, settings, chosen)
        title = f"`depthwise`, {side} by {side}: speed of training over PyTorch"
        yield ratio(title, theirs, ours.ms, "ms", least=2)

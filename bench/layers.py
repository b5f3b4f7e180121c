"""Layers from papers, beside the same ones under torch.compile."""

import sys
from collections.abc import Iterator
from contextlib import closing

from bench.adapters import refuse_tiny
from bench.figure import Figure, ratio
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command, announce, run
from bench.turns import Settings, WeftSide, take_turns
from bench.workloads import ARTEFACTS, ROOT
from bench.workshop import WEFT

FOLDER = ARTEFACTS / "layers"
EXAMPLES, RESULTS, WEIGHTS = (FOLDER / name for name in ["in.jsonl", "out.jsonl", "w.safetensors"])
BATCH, LENGTH = 2, 1024
OF_ANY_LENGTH = [
    *["differential", "talking-heads", "retention", "forgetting", "additive"],
    *["conformer", "kan", "quantizer", "soft-experts"],
]
LAYERS = [*OF_ANY_LENGTH, "swin", "gmlp", "triangle"]
STEPS = {"forward": "inference", "fit": "training"}


def race_layer(name: str, settings: Settings) -> Iterator[Figure]:
    announce(f"layers: {name}")
    peer: Command = [sys.executable, "-m", "bench.peers.layers", f"--threads={settings.threads}"]
    program = FOLDER / name
    run([*peer, name, "write"])
    run([WEFT, "build", ROOT / "bench/layers.weft", f"-Dlayer={name}", "-o", program])
    flags: Command = ["--weights", WEIGHTS, f"--batch={BATCH}", f"--threads={settings.threads}"]
    run([program, "call", "forward", "--input", EXAMPLES, *flags], RESULTS)
    flags += [f"--size=seq={LENGTH}"] * (name in OF_ANY_LENGTH)
    for step, title in STEPS.items():
        ours = WeftSide([program, "bench", step, *flags])
        with closing(PeerSide([*peer, name, step], FOLDER / "peer.log", settings.limit)) as theirs:
            theirs.start(tolerance=1e-4)
            take_turns([ours, theirs], settings)
        if theirs.failure:
            raise BenchmarkError(f"the peer of {name}: {theirs.failure}")
        yield ratio(f"`{name}`: speed of {title} over torch.compile", theirs.ms, ours.ms, "ms", 1)


def layers(settings: Settings) -> Iterator[Figure]:
    refuse_tiny(settings)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in LAYERS:
        yield from race_layer(name, settings)

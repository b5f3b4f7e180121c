"""Times a workload on the GPU, beside PyTorch if that is installed."""

import sys
from contextlib import ExitStack, closing
from typing import Any

from bench import workshop
from bench.gpu.bundle import BUNDLE
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command
from bench.turns import Settings, Turn, WeftSide, take_turns
from bench.workloads import TAGGING_STEPS, TAGGING_WARMUP, TREEBANK, Workload

# The least ratio to each peer.
GOALS: dict[str, dict[str, float]] = {
    "pretrain-base": {"eager": 2, "compiled": 1.3},
    "encode-4096": {"eager": 3, "compiled": 3},
    "tag-ud": {"eager": 3, "compiled": 3},
}
# The second call of a shape records its graph, and a KV cache has two buffers.
WARMUP = 4


class GpuSide(WeftSide):
    def time_steps(self, steps: int) -> Turn:
        return Turn(super().time_steps(steps).ms, self.figures["peak_device_mib"])


class Race:
    """Its peers start at once, and compile while other things are checked."""

    def __init__(self, workload: Workload, settings: Settings, stack: ExitStack) -> None:
        self.workload, self.settings = workload, settings
        tags = workload.kind == "tag"
        workload.folder.mkdir(parents=True, exist_ok=True)
        if settings.peers:
            workshop.make_checkpoint(workload, tiny=False)
        flags = [f"--batch={workload.batch}", f"--data={workload.corpus}"]
        if settings.peers or not tags:
            workshop.write_examples(workload)
        if tags and settings.peers:
            flags.append(f"--weights={workshop.weights_of(workload.model)}")
        elif tags:
            flags[-1] = f"--data={TREEBANK}"
        command: Command = [BUNDLE / workload.name, "bench", workload.kind, *flags]
        self.weft = (
            GpuSide(command, TAGGING_WARMUP, TAGGING_STEPS) if tags else GpuSide(command, WARMUP)
        )
        self.peers: dict[str, PeerSide] = {}
        for peer in settings.peers:
            command = [sys.executable, "-m", "bench.gpu.peer", workload.name, peer]
            side = PeerSide(command, workload.folder / f"{peer}-gpu.log", settings.limit)
            self.peers[peer] = stack.enter_context(closing(side))

    def await_peers(self) -> None:
        for side in self.peers.values():
            try:
                side.await_reply()
            except BenchmarkError as error:
                side.fail(error)

    def run(self) -> dict[str, Any]:
        take_turns([self.weft, *self.peers.values()], self.settings)
        peers = {}
        for name, side in self.peers.items():
            peers[name] = side.summary() | {"goal": GOALS[self.workload.name][name]}
            if not side.failure:
                peers[name]["ratio"] = side.ms / self.weft.ms
        self.weft.command.append("--profile")
        profile = self.weft.report(TAGGING_STEPS)["profile"]
        return {"weft": self.weft.summary(), "peers": peers, "profile": profile}

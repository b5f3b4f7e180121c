"""Builds the sides of an engine workload, measures their quality, and times them."""

import json
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from bench.engines import environment
from bench.engines.files import made_once
from bench.engines.verdicts import judge_row
from bench.engines.weft_side import Program
from bench.engines.workloads import WIKITEXT, Peer, Workload, find_workload
from bench.machine import race
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command, Skipped, announce, ask, run
from bench.turns import Settings
from bench.verdicts import Record

# Unrelated outputs differ by 1.4. Beyond these, a side computes something else.
TOLERANCE = {"f32": 1e-4, "int8": 0.7, "int4": 1.0}


def remembered(path: Path, command: Command) -> float:
    return float(json.loads(made_once(path, lambda draft: run(command, draft)).read_text()))


class Contest:
    def __init__(self, name: str, settings: Settings) -> None:
        self.workload = workload = find_workload(name, settings.tiny)
        self.settings = settings
        if workload.model.hub and not WIKITEXT.exists():
            raise Skipped(f"there is no ../shared/data/{WIKITEXT.name}")
        self.reference: Command = [sys.executable, "-m", "bench.engines.reference", name]
        self.reference += ["--tiny"] * settings.tiny
        if not workload.reference.exists():
            run(self.reference)
        self.program = Program(workload, settings)

    def weft_quality(self) -> Record:
        model, tokens = self.workload.model, self.settings.perplexity_tokens
        quality: Record = {"error": self.program.measure_error()}
        if not quality["error"] <= TOLERANCE[self.workload.storage]:
            raise BenchmarkError(
                f"Weft's outputs differ from transformers' by {quality['error']:.2g}"
            )
        if model.has_perplexity:
            command = [*self.reference, f"--perplexity={tokens}"]
            quality["f32_perplexity"] = remembered(model.folder / f"perplexity-{tokens}", command)
            quality["perplexity"] = self.program.measure_perplexity()
        return quality | {"bytes": self.program.weight_bytes}

    def prepare(self, peer: Peer) -> Record:
        """Converts the model in a process of its own, whose memory the timed one does not keep."""
        workload, settings = self.workload, self.settings
        path = Path(ask(environment.peer_command("convert", workload, peer, settings)))
        figures: Record = {} if workload.kind == "encode" else {"bytes": path.stat().st_size}
        if workload.model.has_perplexity and peer.storage == "int4":
            tokens = settings.perplexity_tokens
            command = environment.peer_command("perplexity", workload, peer, settings)
            file = path.with_name(f"{peer.name}-perplexity-{tokens}")
            figures["perplexity"] = remembered(file, [*command, f"--tokens={tokens}"])
        return figures

    def start(self, peer: Peer, stack: ExitStack) -> PeerSide:
        command = environment.peer_command("serve", self.workload, peer, self.settings)
        side = PeerSide(command, self.workload.folder / f"{peer.name}.log", self.settings.limit)
        stack.enter_context(closing(side))
        side.start(TOLERANCE[peer.storage], "transformers'")
        return side


def count_work(workload: Workload, sides: list[Record]) -> Record:
    """The bytes are those of the smallest side, so that no share grows with a larger file."""
    if workload.kind != "decode":
        return {"int8_gop": workload.gigaops}
    return {"gigabytes": workload.gigabytes(min(side["bytes"] for side in sides))}


def measure_row(name: str, settings: Settings) -> Record:
    contest = Contest(name, settings)
    workload, quality = contest.workload, contest.weft_quality()
    wanted = [peer for peer in workload.peers if peer.engine in settings.peers]
    if wanted:
        environment.install()
    weft, figures, peers = contest.program.side(), {}, {}
    with ExitStack() as stack:
        for peer in wanted:
            announce(f"{name}: starting {peer.title}")
            figures[peer.name] = contest.prepare(peer)
            peers[peer.name] = contest.start(peer, stack)
        announce(f"{name}: timing")
        roofline = race([weft, *peers.values()], settings)
    result = {
        **count_work(workload, [quality, *figures.values()]),
        "tokens": workload.batch * (workload.new_tokens or workload.length),
        "roofline": roofline,
        "weft": weft.summary() | quality,
        "peers": {peer: side.summary() | figures[peer] for peer, side in peers.items()},
    }
    return result | {"verdict": judge_row(result, workload)}

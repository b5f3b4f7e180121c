"""Builds the sides of a workload, checks that they agree, and times them."""

import json
from contextlib import ExitStack, closing
from typing import Any

from bench import workshop
from bench.machine import race
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command, Skipped, announce, run
from bench.turns import CountedSide, Settings
from bench.workloads import PEERS, TAGGING_STEPS, TAGGING_WARMUP, TREEBANK, Workload, find_workload

TOLERANCE = {"f32": 1e-4, "bf16": 5e-2}
# What gives the outputs that are compared. An entry has no dropout, unlike a step of training.
CHECKED = {"encode": "encode", "pretrain": "predict", "tag": "tagger", "generate": "generate"}


class ContestSide(CountedSide):
    def __init__(self, command: Command, tokens: float, steps_differ: bool) -> None:
        fixed = (TAGGING_WARMUP, TAGGING_STEPS) if steps_differ else ()
        super().__init__(command, tokens, *fixed)


def count_tokens(workload: Workload) -> float:
    if workload.kind != "tag":
        return workload.batch * workload.length
    lines = workload.corpus.read_text().splitlines()[TAGGING_WARMUP * workload.batch :]
    timed = lines[: TAGGING_STEPS * workload.batch]
    return sum(len(json.loads(line)["words"]) for line in timed) / TAGGING_STEPS


class Contest:
    """One workload, with the same random weights and inputs for every side."""

    def __init__(self, name: str, settings: Settings, precision: str = "f32") -> None:
        self.workload = workload = find_workload(name, settings.tiny)
        self.settings, self.precision = settings, precision
        if workload.kind == "tag" and not TREEBANK.exists():
            raise Skipped(f"there is no {TREEBANK.name} in ../shared/data/{TREEBANK.parent.name}")
        workshop.make_checkpoint(workload, settings.tiny)
        workshop.write_examples(workload)
        only = dict.fromkeys([workload.kind, CHECKED[workload.kind]])
        self.program = workshop.build(workload, only, precision)

    def command(self, *words: str, threads: int | None = None) -> Command:
        workload = self.workload
        flags = [f"--weights={workshop.weights_of(workload.model)}", f"--batch={workload.batch}"]
        if workload.kind == "generate":
            flags += ["--greedy", f"--length={workload.length}"]
        return [self.program, *words, *flags, f"--threads={threads or self.settings.threads}"]

    def check_command(self) -> Command:
        workload = self.workload
        if workload.kind != "generate":
            return self.command("call", CHECKED[workload.kind], f"--input={workload.examples}")
        prompt = " ".join(map(str, workshop.read_lines(workload.examples)[0]["tokens"]))
        # Without a special token for the end of a text.
        tokenizer = workshop.write_tokenizer(workload.model, workshop.MARKERS[:1])
        return self.command("generate", f"--prompt={prompt}", f"--tokenizer={tokenizer}", "--json")

    def weft_side(self, threads: int | None = None) -> ContestSide:
        workload = self.workload
        command = self.command("bench", workload.kind, f"--data={workload.corpus}", threads=threads)
        return ContestSide(command, count_tokens(workload), workload.kind == "tag")

    def start_peer(self, peer: str, stack: ExitStack) -> PeerSide:
        workload, settings = self.workload, self.settings
        announce(f"{workload.name}: starting {peer}")
        command = workshop.peer_command(peer, workload, settings.threads, settings.tiny)
        command.append(f"--precision={self.precision}")
        side = PeerSide(command, workload.folder / f"{peer}.log", settings.limit)
        stack.enter_context(closing(side))
        side.fixed_steps = workload.kind == "tag"
        side.start(TOLERANCE[self.precision])
        return side

    def start_peers(self, peers: list[str], stack: ExitStack) -> dict[str, PeerSide]:
        """Weft is at fault if it agrees with none of those that gave outputs."""
        if peers:
            run(self.check_command(), self.workload.results)
        sides = {peer: self.start_peer(peer, stack) for peer in peers}
        errors = [side.error for side in sides.values() if side.error is not None]
        if errors and not any(error <= TOLERANCE[self.precision] for error in errors):
            raise BenchmarkError(f"Weft's outputs differ from the peers' by {min(errors):.1e}")
        return sides


def measure_workload(name: str, settings: Settings) -> dict[str, Any]:
    contest = Contest(name, settings)
    workload, weft = contest.workload, contest.weft_side()
    wanted = [p for p in PEERS if p in settings.peers and not (workload.trains and p == "onnx")]
    with ExitStack() as stack:
        peers = contest.start_peers(wanted, stack)
        announce(f"{name}: timing")
        roofline = race([weft, *peers.values()], settings)
    work = {"gflop": workload.gflop * (weft.tokens if workload.kind == "tag" else 1)}
    return {
        **({"gigabytes": workload.gigabytes} if workload.kind == "generate" else work),
        "tokens": weft.tokens,
        "roofline": roofline,
        "weft": weft.summary(),
        "peers": {peer: side.summary() for peer, side in peers.items()},
    }

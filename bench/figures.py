"""The benchmarks that compare Weft with itself, with a fixed limit or with one peer."""

import shutil
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from bench import workshop
from bench.adapters import chat, lora
from bench.contests import Contest
from bench.convolutions import depthwise, resnet
from bench.figure import Figure, ratio
from bench.layers import layers
from bench.machine import has_bf16
from bench.processes import BenchmarkError, Command, Cost, Skipped, run
from bench.serving import serve
from bench.soak import soak
from bench.spellings import recomputing, rooflines, spellings
from bench.structured import bilstm_crf, mamba, trees
from bench.turns import Settings, WeftSide, take_turns
from bench.workloads import ROOT, Model, Workload, find_workload
from bench.workshop import WEFT

TYPICAL = ["encode-512", "pretrain-small"]
GROWTH = 10
PROPORTIONAL = 10.5
# What "the same" allows, for noise.
SAME = 1.1
LINES_OF_DOCUMENT, LINES_OF_CORPUS = 64, 4000
RANK_STEPS = 16


def prepared(name: str, settings: Settings) -> Workload:
    workload = find_workload(name, settings.tiny)
    workshop.make_checkpoint(workload, settings.tiny)
    return workload


def threads(settings: Settings) -> Iterator[Figure]:
    if settings.threads < 2:
        raise Skipped("it needs two threads")
    for name in TYPICAL:
        contest = Contest(name, settings)
        one, two = contest.weft_side(threads=1), contest.weft_side(threads=2)
        # The target is within a tenth of the ideal, which is less than one round's noise.
        take_turns([one, two], replace(settings, turns=2 * settings.turns))
        yield ratio(f"`{name}`: speed of two threads over one", one.ms, two.ms, "ms", least=1.85)


def ranks(settings: Settings) -> Iterator[Figure]:
    if settings.threads < 2 or not shutil.which("mpirun"):
        raise Skipped("it needs two cores, and mpirun from openmpi-bin")
    contest = Contest("pretrain-small", settings)
    workload, model = contest.workload, contest.workload.model
    out = workload.folder / "run"
    command = contest.command("train", f"--out={out}", threads=1)
    command += ["--data", workshop.write_text(model, LINES_OF_CORPUS, workload.length)]
    command += ["--tokenizer", workshop.write_tokenizer(model, workshop.MARKERS)]

    def time_run(launcher: Command, steps: int) -> float:
        shutil.rmtree(out, ignore_errors=True)
        return run([*launcher, *command, f"--steps={steps}"]).seconds

    def time_step(launcher: Command) -> float:
        """The difference of two runs leaves out starting and saving."""
        return 1e3 * (time_run(launcher, 2 + RANK_STEPS) - time_run(launcher, 2)) / RANK_STEPS

    mpirun: Command = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", "2"]
    turns = [(time_step([]), time_step(mpirun)) for _ in range(settings.turns)]
    one, two = map(statistics.median, zip(*turns, strict=True))
    yield ratio(
        "`pretrain-small`: speed of two one-thread ranks over one", one, two, "ms", least=1.7
    )


def build_cold(model: Model, layers: int) -> tuple[Path, float]:
    """The whole model, training included, and the seconds that it took."""
    program, empty = model.folder / f"cold-{layers}", model.folder / "cold-cache"
    shutil.rmtree(empty, ignore_errors=True)
    flags: Command = [*workshop.config_flags(model), f"-Dlayers={layers}", "--cache", empty]
    return program, run([WEFT, "build", model.source, *flags, "-o", program]).seconds


@cache
def build_whole(model: Model) -> tuple[Path, float]:
    return build_cold(model, model.layers)


def compiling(settings: Settings) -> Iterator[Figure]:
    model = prepared("encode-128", settings).model
    yield Figure("Compiling XLNet-base with training, cold", build_whole(model)[1], "s", most=30)
    turns = [[build_cold(model, layers)[1] for layers in (24, 6)] for _ in range(settings.turns)]
    deep, shallow = map(statistics.median, zip(*turns, strict=True))
    yield ratio("Compiling 24 layers over 6", deep, shallow, "s", most=SAME)


def start(settings: Settings) -> Iterator[Figure]:
    workload = prepared("encode-128", settings)
    workshop.write_examples(workload)
    program, _ = build_whole(workload.model)
    command: Command = [program, "call", "encode", f"--threads={settings.threads}"]
    command += ["--weights", workshop.weights_of(workload.model), "--input", workload.examples]
    # The first launch fills the page cache.
    seconds = statistics.median([run(command).seconds for _ in range(1 + settings.turns)][1:])
    yield Figure("From launch to XLNet-base's result for 128 tokens", seconds, "s", most=1)
    yield Figure("That program, without weights", program.stat().st_size / 2**20, "MiB", most=15)


def sized(
    contest: Contest, batch: int, warmup: int = 1, steps: int | None = None, **sizes: int
) -> WeftSide:
    """With fresh parameters, which unlike mapped ones are resident whatever the inputs are."""
    flags = [f"--size={dim}={size}" for dim, size in sizes.items()]
    flags += [f"--batch={batch}", f"--threads={contest.settings.threads}"]
    return WeftSide([contest.program, "bench", contest.workload.kind, *flags], warmup, steps)


def grow_batch(settings: Settings) -> Iterator[Figure]:
    """Both rounds last as long. A short step could dodge the slow spells that a long one meets."""
    for name in ["encode-128", "pretrain-small"]:
        contest = Contest(name, settings)
        batch, length = contest.workload.batch, contest.workload.length
        usual = sized(contest, batch, steps=GROWTH, seq=length)
        large = sized(contest, GROWTH * batch, steps=1, seq=length)
        take_turns([usual, large], settings)
        title = f"`{name}` at ten times the batch"
        yield ratio(f"{title}: time", large.ms, usual.ms, "ms", most=PROPORTIONAL)
        yield ratio(f"{title}: memory", large.peak_mib, usual.peak_mib, "MiB")


def grow_length(settings: Settings) -> Iterator[Figure]:
    contest = Contest("encode-512", settings)
    length = contest.workload.length
    usual, long = sized(contest, 1, seq=length), sized(contest, 1, warmup=0, seq=GROWTH * length)
    take_turns([usual, long], replace(settings, turns=1))
    title = "`encode-512` at ten times the length"
    yield ratio(f"{title}: time", long.ms, usual.ms, "ms")
    beyond = [side.peak_mib - side.figures["weights_mib"] for side in (long, usual)]
    yield ratio(f"{title}: memory beyond the weights", beyond[0], beyond[1], "MiB", most=11)


def grow_text(
    title: str, workload: Workload, lines: int, use: Callable[[Command], Cost], settings: Settings
) -> Iterator[Figure]:
    """`use` runs a whole command, given the flags for its text."""
    model = workload.model
    flags: Command = ["--tokenizer", workshop.write_tokenizer(model, workshop.MARKERS)]
    flags += ["--weights", workshop.weights_of(model), f"--threads={settings.threads}"]
    texts = [workshop.write_text(model, lines * times, workload.length) for times in (GROWTH, 1)]
    turns = [[use([*flags, "--data", text]) for text in texts] for _ in range(settings.turns)]
    sides = list(zip(*turns, strict=True))
    large, usual = (statistics.median(cost.seconds for cost in side) for side in sides)
    yield ratio(f"{title}: time", large, usual, "s", most=PROPORTIONAL)
    large, usual = (max(cost.peak_mib for cost in side) for side in sides)
    yield ratio(f"{title}: memory", large, usual, "MiB", most=SAME)


def grow_document(settings: Settings) -> Iterator[Figure]:
    workload = prepared("pretrain-small", settings)
    program = workload.model.folder / "embed"
    flags: Command = [*workshop.config_flags(workload.model), "--only=embed", "-o", program]
    run([WEFT, "build", ROOT / "examples/xlnet_lm.weft", *flags])

    def embed(text: Command) -> Cost:
        return run([program, "embed", *text])

    title = "Streaming ten times the document"
    yield from grow_text(title, workload, LINES_OF_DOCUMENT, embed, settings)


def grow_corpus(settings: Settings) -> Iterator[Figure]:
    contest = Contest("pretrain-small", settings)
    out = contest.workload.folder / "run"

    def train(text: Command) -> Cost:
        shutil.rmtree(out, ignore_errors=True)
        return run([contest.program, "train", "--steps=3", "--out", out, *text])

    title = "Reading ten times the corpus, and three steps"
    yield from grow_text(title, contest.workload, LINES_OF_CORPUS, train, settings)


def growth(settings: Settings) -> Iterator[Figure]:
    for grow in (grow_batch, grow_length, grow_document, grow_corpus):
        yield from grow(settings)


def streaming(settings: Settings) -> Iterator[Figure]:
    contest = Contest("encode-512", settings)
    reach = contest.workload.length
    new = reach // 4
    window, remembering = sized(contest, 1, seq=reach), sized(contest, 1, seq=new, past=reach - new)
    take_turns([window, remembering], settings)
    name = f"{new} new tokens that see {reach}: speed with a KV cache over recomputing the window"
    yield ratio(name, window.ms, remembering.ms, "ms")


def bf16(settings: Settings) -> Iterator[Figure]:
    if not has_bf16():
        raise Skipped("this CPU has no bf16 instructions")
    for name in TYPICAL:
        contest = Contest(name, settings, "bf16")
        wide, narrow = Contest(name, settings).weft_side(), contest.weft_side()
        with ExitStack() as stack:
            wanted = [peer for peer in settings.peers if peer in ("eager", "compiled")]
            peers = contest.start_peers(wanted, stack)
            take_turns([wide, narrow, *peers.values()], settings)
        yield ratio(f"`{name}`: speed in bf16 over f32", wide.ms, narrow.ms, "ms", least=1.5)
        for peer, side in peers.items():
            if side.failure:
                raise BenchmarkError(f"{peer} on {name}: {side.failure}")
            title = f"`{name}`: speed in bf16 over {peer} PyTorch in bf16"
            yield ratio(title, side.ms, narrow.ms, "ms", least=1)


FIGURES = {
    figures.__name__.replace("_", "-"): figures
    for figures in (
        *(threads, ranks, compiling, start, growth, streaming, bf16),
        *(lora, chat, bilstm_crf, mamba, trees),
        *(spellings, rooflines, layers, resnet, depthwise, recomputing),
        *(serve, soak),
    )
}

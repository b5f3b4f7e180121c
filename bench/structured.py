"""The benchmarks of models that loop over a dimension."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from bench.adapters import refuse_tiny
from bench.figure import Figure, ratio
from bench.machine import race
from bench.peer_side import PeerSide
from bench.processes import BenchmarkError, Command, Skipped, run
from bench.turns import CountedSide, Settings, WeftSide, take_turns
from bench.workloads import ARTEFACTS, ROOT, TAGGING_STEPS, TAGGING_WARMUP, TREEBANK
from bench.workshop import WEFT, read_lines

FOLDER = ARTEFACTS / "structured"
EXAMPLES, RESULTS, WEIGHTS = (FOLDER / name for name in ["in.jsonl", "out.jsonl", "w.safetensors"])
CORPUS, CHECKPOINT = FOLDER / "corpus.jsonl", FOLDER / "checkpoint"
WIDTH, SENTENCES = 256, 32
LAYERS, TEXTS, LENGTH, VOCAB = 4, 4, 1024, 256


def peer_command(name: str, action: str, settings: Settings) -> Command:
    module = "bench.peers.structured"
    return [sys.executable, "-m", module, name, action, f"--threads={settings.threads}"]


def write_inputs(name: str, settings: Settings) -> None:
    refuse_tiny(settings)
    if name != "mamba" and not TREEBANK.exists():
        raise Skipped(f"there is no {TREEBANK.name} in ../shared/data/{TREEBANK.parent.name}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    run(peer_command(name, "write", settings))


def against_peer(name: str, ours: WeftSide, settings: Settings) -> tuple[PeerSide, float]:
    """Returns the peer, once timed, and the machine's peak. `RESULTS` must hold Weft's."""
    command = peer_command(name, "serve", settings)
    with closing(PeerSide(command, FOLDER / f"{name}.log", settings.limit)) as peer:
        peer.fixed_steps = ours.fixed_steps
        peer.start(tolerance=1e-3)
        peak = race([ours, peer], settings)["peak_gflops"]
    if peer.failure:
        raise BenchmarkError(f"the peer of {name}: {peer.failure}")
    return peer, peak


def bilstm_crf(settings: Settings) -> Iterator[Figure]:
    write_inputs("bilstm_crf", settings)
    program = FOLDER / "tagger"
    run([WEFT, "build", ROOT / "examples/bilstm_crf.weft", "-o", program])
    flags: Command = ["--weights", WEIGHTS, f"--batch={SENTENCES}", f"--threads={settings.threads}"]
    run([program, "call", "forward", "--input", EXAMPLES, *flags], RESULTS)
    timed = read_lines(CORPUS)[TAGGING_WARMUP * SENTENCES :][: TAGGING_STEPS * SENTENCES]
    tokens = sum(len(each["words"]) for each in timed) / TAGGING_STEPS
    command: Command = [program, "bench", "tag", "--data", CORPUS, *flags]
    ours = CountedSide(command, tokens, TAGGING_WARMUP, TAGGING_STEPS)
    peer, peak = against_peer("bilstm_crf", ours, settings)
    # Two directions of four gates, from the input and the state, in three matmuls each.
    gflop = 2e-9 * tokens * 2 * 4 * 2 * 3 * WIDTH**2
    yield ratio("`bilstm-crf`: speed over PyTorch", peer.ms, ours.ms, "ms", least=2)
    yield ratio(
        "`bilstm-crf`: share of the peak", 1e3 * gflop / ours.ms, peak, "GFLOP/s", least=0.6
    )
    yield ratio(
        "`bilstm-crf`: memory over PyTorch's", ours.peak_mib, peer.peak_mib, "MiB", most=0.5
    )


def mamba(settings: Settings) -> Iterator[Figure]:
    write_inputs("mamba", settings)
    source, program, weights = ROOT / "examples/mamba.weft", FOLDER / "mamba", FOLDER / "imported"
    run([WEFT, "import", source, CHECKPOINT, "-o", weights])
    run([WEFT, "build", source, "--config", weights, "--only=score,pretrain", "-o", program])
    flags: Command = ["--weights", weights, f"--batch={TEXTS}", f"--threads={settings.threads}"]
    run([program, "call", "score", "--input", EXAMPLES, *flags], RESULTS)

    def training(length: int) -> WeftSide:
        command: Command = [program, "bench", "pretrain", f"--size=seq={length}", *flags]
        return WeftSide([*command, "--size=held=0", "--size=recent=0"])

    ours = training(LENGTH)
    peer, _ = against_peer("mamba", ours, settings)
    yield ratio("`mamba`: speed over transformers", peer.ms, ours.ms, "ms", least=5)
    yield ratio(
        "`mamba`: memory over transformers'", ours.peak_mib, peer.peak_mib, "MiB", most=0.25
    )
    short, long = training(LENGTH // 4), training(10 * LENGTH // 4)
    take_turns([short, long], replace(settings, turns=1))
    yield ratio("`mamba` at ten times the length: time", long.ms, short.ms, "ms", most=10.5)


def trees(settings: Settings) -> Iterator[Figure]:
    write_inputs("trees", settings)
    program = FOLDER / "trees"
    run([WEFT, "build", ROOT / "bench/trees.weft", "-o", program])
    flags: Command = [f"--batch={SENTENCES}", f"--threads={settings.threads}"]
    run([program, "call", "partition", "--input", EXAMPLES, *flags], RESULTS)
    ours = WeftSide([program, "bench", "--data", EXAMPLES, *flags])
    peer, _ = against_peer("trees", ours, settings)
    yield ratio("`trees`: speed over torch-struct", peer.ms, ours.ms, "ms", least=5)

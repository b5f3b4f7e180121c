"""Speed should follow from what a layer means. These time one spelling beside another."""

from collections.abc import Iterator
from dataclasses import replace

from bench import workshop
from bench.adapters import refuse_tiny
from bench.contests import Contest
from bench.figure import Figure, ratio
from bench.machine import race
from bench.processes import Command, ask, run
from bench.turns import Settings, WeftSide, take_turns
from bench.workloads import ARTEFACTS, ROOT
from bench.workshop import WEFT

FOLDER = ARTEFACTS / "spellings"
LENGTH, LONG, KEYS = 2048, 4096, 32768
WIDTH, CENTRES, HEADS, DEPTH = 256, 1024, 8, 64
SAME = 1.1


def spelled(
    step: str, form: str, settings: Settings, length: int = LENGTH, batch: int = 1
) -> WeftSide:
    refuse_tiny(settings)
    FOLDER.mkdir(parents=True, exist_ok=True)
    program = FOLDER / f"{step}-{form}"
    run(
        [
            WEFT,
            "build",
            ROOT / "bench/spellings.weft",
            f"-Dform={form}",
            f"--only={step}",
            "-o",
            program,
        ]
    )
    flags = [f"--batch={batch}", f"--threads={settings.threads}"]
    flags += [f"--size=seq={length}"] * (step not in ("stride", "train_table"))
    flags += ["--size=vocab=8192"] * (form == "learned")
    flags += [f"--size=key={KEYS}"] * (step == "consult")
    return WeftSide([program, "bench", step, *flags])


def beside(
    step: str, usual: str, forms: list[str], most: float, settings: Settings, length: int = LENGTH
) -> Iterator[Figure]:
    base, *others = sides = [spelled(step, form, settings, length) for form in [usual, *forms]]
    take_turns([*sides], settings)
    for form, side in zip(forms, others, strict=True):
        yield ratio(f"`{step}`: time of {form} over {usual}", side.ms, base.ms, "ms", most=most)
    peak = max(side.peak_mib for side in others)
    yield ratio(f"`{step}`: the most memory of those over {usual}", peak, base.peak_mib, "MiB")


def spellings(settings: Settings) -> Iterator[Figure]:
    for step in ("attend", "train_attention"):
        yield from beside(step, "built-in", ["softmax", "exponentials", "sigmoid"], 1.2, settings)
        masks = ["documents", "packed", "sinks", "block-sparse"]
        yield from beside(step, "window", masks, 1.5, settings, LONG)
    yield from beside("stride", "direct", ["indexed"], SAME, settings)
    for step in ("route", "train_experts"):
        yield from beside(step, "subsets", ["indexed"], 1, settings)
    yield from beside("total", "scatter", ["one-hot"], SAME, settings)
    yield from beside("surprise", "fixed", ["learned"], SAME, settings)


def rooflines(settings: Settings) -> Iterator[Figure]:
    """Work that no matmul bounds."""
    small, large = (
        spelled("train_table", form, settings, batch=256) for form in ("small", "large")
    )
    take_turns([small, large], settings)
    title = "`train_table`: time with ten times the rows"
    yield ratio(title, 1e3 * large.ms, 1e3 * small.ms, "µs", most=1.5)

    for queries in (1, 4, 16, 64):
        # A step's own time would include copying its inputs.
        command = spelled("consult", "built-in", settings, queries).command
        report = ask([*command, "--profile", "--json"])
        elements = 2e-6 * KEYS * HEADS * DEPTH
        least = max(
            4 * elements / report["read_gb_per_s"], 2 * queries * elements / report["peak_gflops"]
        )
        taken = sum(row["ms"] for row in report["profile"])
        title = f"`consult`, `seq={queries}`: share of the roofline"
        yield ratio(title, 1e3 * least, 1e3 * taken, "µs", least=0.5)

    side = spelled("distances", "absolute", settings)
    peak = race([side], settings)["peak_gflops"]
    # A term takes three instructions, and the peak counts two operations for each.
    rate = 2e-6 * 3 * LENGTH * CENTRES * WIDTH / side.ms
    yield ratio("`distances`: share of the peak's instructions", rate, peak, "GFLOP/s", least=0.5)


def recomputing(settings: Settings) -> Iterator[Figure]:
    """The activations' memory is taken as what a further example adds."""
    contest = Contest("pretrain-base", settings)
    workload = contest.workload
    frugal = workload.folder / "program-budget"
    workshop.build_as(frugal, workload, ["pretrain"], ["--memory-budget=0.3"])

    def training(program: Command, batch: int) -> WeftSide:
        flags = [f"--size=seq={workload.length}", f"--size=past={workload.memory}"]
        flags += [f"--size=target={workload.targets}", f"--threads={settings.threads}"]
        return WeftSide(
            [*program, "bench", "pretrain", f"--batch={batch}", *flags], warmup=1, steps=1
        )

    sides = [
        training([each], batch)
        for each in (contest.program, frugal)
        for batch in (1, workload.batch)
    ]
    take_turns([*sides], replace(settings, turns=1))
    plain_one, plain, budget_one, budget = sides
    title = "`pretrain-base` with `--memory-budget 0.3`"
    yield ratio(f"{title}: time", budget.ms, plain.ms, "ms", most=1.35)
    added = budget.peak_mib - budget_one.peak_mib, plain.peak_mib - plain_one.peak_mib
    yield ratio(f"{title}: memory for one more example", *added, "MiB", most=1 / 3)

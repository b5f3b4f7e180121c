"""Times Weft's default schedules beside those of Halide's autoschedulers, in one run."""

import argparse
import copy
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from bench import workshop
from bench.__main__ import positive
from bench.contests import Contest, ContestSide, count_tokens
from bench.machine import describe_cpu
from bench.processes import BenchmarkError, announce, ask, run
from bench.report import table
from bench.turns import Settings, take_turns
from bench.workloads import ARTEFACTS, WORKLOADS, Workload

VERSION = 1
AUTOSCHEDULERS = ["Mullapudi2016", "Adams2019", "Li2018"]
USUAL_WORKLOADS = ["encode-512", "pretrain-small", "tag-ud"]
# No autoscheduler splits a sum, and millions of squares added one by one make the gradient's norm
# wrong by a thousandth. Clipping passes that on to every moment.
TOLERANCE = 1e-2

Record = dict[str, Any]
Tensors = dict[str, NDArray[Any]]


class RivalSide(ContestSide):
    def fail(self, error: BenchmarkError) -> None:
        self.failure = str(error)


def estimates(workload: Workload) -> dict[str, int]:
    """The sizes of a step, or for tagging their means."""
    if workload.kind != "tag":
        sizes = {"seq": workload.length, "past": workload.memory, "target": workload.targets}
        return {"batch": workload.batch, **sizes}
    corpus = workshop.read_lines(workload.corpus)
    vocab, tag = (1 + max(max(line[key]) for line in corpus) for key in ["words", "tags"])
    length = round(count_tokens(workload) / workload.batch)
    return {"batch": workload.batch, "seq": length, "vocab": vocab, "tag": tag}


def results_of(contest: Contest) -> Tensors:
    """The outputs of a step, or for training the optimiser's moments, which hold the gradients."""
    workload = contest.workload
    if not workload.trains:
        return {name: np.array(value) for name, value in ask(contest.check_command()).items()}
    out = workload.folder / "one-step"
    shutil.rmtree(out, ignore_errors=True)
    flags = [f"--data={workload.examples}", f"--out={out}", "--steps=1"]
    run(contest.command("train", workload.kind, *flags))
    return load_file(out / "state-1.safetensors")


def largest_error(found: Tensors, expected: Tensors) -> float:
    """Each tensor's, as a fraction of its largest entry. NaN if any is."""
    errors = [
        np.abs(found[name] - wanted).max() / max(np.abs(wanted).max(), np.finfo(np.float32).tiny)
        for name, wanted in expected.items()
        if wanted.size
    ]
    return float(np.max(errors))


class Rival:
    """A workload under one autoscheduler. What came of building it is kept beside the program."""

    def __init__(self, contest: Contest, name: str) -> None:
        self.name, self.default, self.contest = name, contest, copy.copy(contest)
        self.contest.program = contest.workload.folder / f"program-{name}"
        self.record = self.contest.program.with_suffix(".json")

    def prepare(self, options: argparse.Namespace) -> None:
        workload = self.contest.workload
        announce(f"{workload.name}: building with {self.name}")
        parameters = {"parallelism": options.threads}
        if self.name == "Adams2019":
            parameters["beam_size"] = options.beam
        flags = [f"--autoscheduler={self.name}", f"--autoscheduler-limit={options.limit}"]
        flags += [f"--autoscheduler-param={key}={value}" for key, value in parameters.items()]
        flags += [f"--estimate={dim}={size}" for dim, size in estimates(workload).items()]
        record: Record = {"version": VERSION, "flags": flags}
        try:
            workshop.build_as(self.contest.program, workload, [workload.kind], flags)
            record["error"] = largest_error(results_of(self.contest), results_of(self.default))
            if not record["error"] <= TOLERANCE:
                raise BenchmarkError(f"its results are off by {record['error']:.1e}")
        except BenchmarkError as error:
            record["failure"] = str(error)
        self.record.write_text(json.dumps(record))

    def read_record(self) -> Record:
        if not self.record.exists():
            raise BenchmarkError(f"{self.record.with_suffix('')} has not been built")
        record: Record = json.loads(self.record.read_text())
        return record

    def side(self) -> RivalSide:
        workload = self.contest.workload
        command = self.contest.command("bench", workload.kind, f"--data={workload.corpus}")
        side = RivalSide(command, count_tokens(workload), workload.kind == "tag")
        side.failure = self.read_record().get("failure")
        return side


def measure(contest: Contest, rivals: list[Rival]) -> Record:
    announce(f"{contest.workload.name}: timing")
    default, sides = contest.weft_side(), [rival.side() for rival in rivals]
    take_turns([default, *sides], contest.settings)
    return {"default": default.summary()} | {
        rival.name: rival.read_record() | side.summary()
        for rival, side in zip(rivals, sides, strict=True)
    }


def format_results(workloads: dict[str, Record], names: list[str]) -> str:
    rows, failures = [], []
    for workload, sides in workloads.items():
        times = {name: sides[name].get("ms") for name in ["default", *names]}
        best = min((times[name] for name in names if times[name]), default=None)
        cells = [f"{ms:,.0f}" if ms else "failed" for ms in times.values()]
        rows.append([f"`{workload}`", *cells, f"{best / times['default']:.1f}" if best else "none"])
        failures += [
            f"- {name} on `{workload}`: {sides[name]['failure']}"
            for name in names
            if not times[name]
        ]
    headings = ["Workload", "Default, ms", *names, "Best of them over the default"]
    return "\n".join([*table(headings, rows), *failures]).rstrip()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.autoschedulers", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help=f"default: {' '.join(USUAL_WORKLOADS)}")
    add("--only", choices=AUTOSCHEDULERS, action="append", help="leave out the others")
    for flag, usual, meaning in [
        ("--threads", len(os.sched_getaffinity(0)), "threads for every side"),
        ("--turns", 3, "the most rounds that a side takes"),
        ("--budget", 20, "seconds of rounds after which a side takes no more"),
        ("--limit", 1800, "CPU seconds that one kernel may take to schedule and compile"),
        ("--beam", 32, "the width of Adams2019's search"),
    ]:
        add(flag, type=positive, default=usual, metavar="N", help=f"{meaning} (default: {usual})")
    phase = parser.add_mutually_exclusive_group().add_argument
    phase("--build-only", action="store_true", help="build and check the programs, and stop")
    phase("--no-build", action="store_true", help="time those that an earlier run built")
    add("--tiny", action="store_true", help="shrink the models, to try the harness out")
    add("--out", type=Path, default=ARTEFACTS / "autoschedulers.json", metavar="FILE")
    options = parser.parse_args()
    known = [workload.name for workload in WORKLOADS if workload.kind != "generate"]
    for name in options.names:
        if name not in known:
            parser.error(f"there is no workload '{name}' here; choose from {', '.join(known)}")
    return options


def compare(options: argparse.Namespace) -> None:
    names = list(dict.fromkeys(options.only or AUTOSCHEDULERS))
    settings = Settings(
        options.threads, [], options.turns, options.budget, options.limit, options.tiny
    )
    contests = [Contest(name, settings) for name in options.names or USUAL_WORKLOADS]
    rivals = {contest: [Rival(contest, name) for name in names] for contest in contests}
    for contest in [] if options.no_build else contests:
        for rival in rivals[contest]:
            rival.prepare(options)
    if options.build_only:
        return
    workloads = {contest.workload.name: measure(contest, rivals[contest]) for contest in contests}
    machine = {"cpu": describe_cpu(), "threads": options.threads}
    summary = {"version": VERSION, "machine": machine, "workloads": workloads}
    options.out.write_text(json.dumps(summary, indent=2) + "\n")
    print(f"{machine['cpu']}, {options.threads} threads\n\n{format_results(workloads, names)}")


if __name__ == "__main__":
    try:
        compare(parse_options())
    except (BenchmarkError, OSError) as fault:
        sys.exit(f"error: {fault}")

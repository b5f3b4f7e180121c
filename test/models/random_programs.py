"""Random programs, compiled and interpreted, against PyTorch in values and gradients.

    python test/models/random_programs.py FIRST END [--precision P] [--stand-in] [BUILD FLAG...]

runs the files with the seeds from FIRST up to END, of ten programs each. With --stand-in they are
built for CUDA, and run on the stand-in for its driver.
"""

import argparse
import json
import math
import random
import re
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

import oracle
import stand_in
from program_writer import FIXED, LIBRARY, PARAMETERS, Writer
from programs import WEFT, Tensors, as_lines, run

PROGRAMS = 10
TOLERANCE = 1e-4
# How far a product of two rounded factors may be off, and the tolerance that allows for it.
PRECISIONS = {"f32": (0, TOLERANCE), "tf32": (2**-10, 1e-2), "bf16": (2**-7, 5e-2)}
SIZES = [1, 2, 3, 5, 8, 17, 33]
# Where these hide something that is not finite, PyTorch's gradient is NaN and Weft's need not be.
HIDING = re.compile(r"select|where|softmax|attention|sigmoid|silu|norm|max\(|min\(")


@dataclass(frozen=True)
class Data:
    """In quarters, which a float holds exactly, so that ties are common."""

    sizes: dict[str, int]
    weights: Tensors
    examples: list[Tensors]

    @staticmethod
    def drawn(draw: random.Random) -> "Data":
        generator = torch.Generator().manual_seed(draw.getrandbits(32))
        sizes = {dim: draw.choice(SIZES) for dim in FIXED} | {"vocab": 5, "reach": 7}
        sizes["a'"] = sizes["a"]

        def quarters(*shape):
            return torch.randint(-4, 5, shape, generator=generator) / 4

        weights = {name: quarters(*map(sizes.get, dims)) for name, dims in PARAMETERS.items()}
        examples = [
            {
                "x": quarters(length, sizes["a"]),
                "tokens": torch.randint(5, [length], generator=generator),
            }
            for length in [draw.choice(SIZES[3:]), *draw.choices([0, *SIZES], k=2)]
        ]
        return Data(sizes, weights, examples)


def results_of_pytorch(writer: Writer, data: Data, dtype=torch.float64, error=0.0) -> Tensors:
    weights = {
        name: each.to(dtype, copy=True).requires_grad_() for name, each in data.weights.items()
    }
    outputs = []
    for example in data.examples:
        sizes = data.sizes | dict.fromkeys(["seq", "seq'"], len(example["tokens"]))
        known = {dim: oracle.place(torch.arange(size), [dim]) for dim, size in sizes.items()}
        known |= {name: oracle.place(weights[name], dims) for name, dims in PARAMETERS.items()}
        known["x"] = oracle.place(example["x"].to(dtype), ["seq", "a"])
        known["tokens"] = oracle.place(example["tokens"], ["seq"])
        outputs.append(writer.evaluate(known, error))
    results = {name: torch.cat([each[name].flatten() for each in outputs]) for name in outputs[0]}
    gradients = torch.autograd.grad(results["loss"].mean(), weights, materialize_grads=True)
    return {name: each.detach().double().flatten() for name, each in (results | gradients).items()}


def results_of_weft(command: list, entry: str, data: Data, folder: Path) -> Tensors:
    def flatten(value):
        if isinstance(value, list):
            return [number for item in value for number in flatten(item)]
        return [math.nan if value is None else value]

    examples = as_lines({name: x.tolist() for name, x in each.items()} for each in data.examples)
    gradients = folder / "gradients.safetensors"
    flags = [f"--weights={folder}", "--batch=3", "--threads=1", f"--grad={gradients}"]
    lines = list(map(json.loads, run(*command, "call", entry, *flags, input=examples).splitlines()))
    results = {name: torch.tensor(flatten([line[name] for line in lines])) for name in lines[0]}
    return {
        name: each.double().flatten() for name, each in (results | load_file(gradients)).items()
    }


def differences(found: Tensors, expected: Tensors, tolerance=TOLERANCE, hides=False) -> list[str]:
    faults = []
    for name, wanted in expected.items():
        is_finite = wanted.isfinite()
        errors = (found[name] - wanted)[is_finite].abs()
        if not (errors <= tolerance * max([1e-3, *wanted[is_finite].abs().tolist()])).all():
            faults.append(f"{name} is off by {errors.max():.1e}")
        if found[name][~is_finite].isfinite().any() and not (hides and name in PARAMETERS):
            faults.append(f"{name} is finite where it should not be")
    return faults


def draw_program(draw: random.Random, data: Data, name: str, precision: str) -> tuple[str, Tensors]:
    """One that is well-conditioned: PyTorch's results do not hang on how they are rounded."""
    term_error, tolerance = PRECISIONS[precision]
    while True:
        writer = Writer(draw)
        text = writer.entry(name)
        exact = results_of_pytorch(writer, data)
        roundings = [{"dtype": torch.float32}, {"error": 2e-7}, {"error": -2e-7}]
        rough = (results_of_pytorch(writer, data, **rounding) for rounding in roundings)
        if any(differences(each, exact, TOLERANCE / 10) for each in rough):
            continue
        with oracle.rounding_terms(term_error):
            rough = (results_of_pytorch(writer, data) for _ in range(4 if term_error else 0))
            if not any(differences(each, exact, tolerance / 3) for each in rough):
                return text, exact


def write_model(data: Data, entries: list[str]) -> str:
    fixed = ", ".join(f"{dim} = {size}" for dim, size in data.sizes.items() if "'" not in dim)
    lines = [f"use nn ({LIBRARY})", f"dim {fixed}, both = a ++ b", "dim seq"]
    lines += [f"param {name}: [{', '.join(dims)}] = 0" for name, dims in PARAMETERS.items()]
    return "\n".join(lines + entries)


def faults_of(seed: int, folder: Path, flags=(), precision="f32") -> list[str]:
    draw = random.Random(seed)
    data = Data.drawn(draw)
    names = [f"f{index}" for index in range(PROGRAMS)]
    programs = {name: draw_program(draw, data, name, precision) for name in names}
    folder = folder / str(seed)
    folder.mkdir()
    source, program = folder / "model.weft", folder / "model"
    source.write_text(write_model(data, [text for text, _ in programs.values()]))
    save_file(data.weights, folder / "weights.safetensors")
    run(WEFT, "build", source, "-o", program, f"--precision={precision}", *flags)
    faults = []
    for entry, (text, expected) in programs.items():
        hides = HIDING.search(text.partition("return t")[0]) is not None
        interpreter = [WEFT, "interpret", source, f"--only={entry}", "--"]
        for engine, command, tolerance in [
            ("compiled", [program], PRECISIONS[precision][1]),
            ("interpreted", interpreter, TOLERANCE),
        ]:
            found = results_of_weft(command, entry, data, folder)
            wrong = differences(found, expected, tolerance, hides)
            faults += [f"{entry}, {engine}: {each}" for each in wrong]
    if not faults:
        shutil.rmtree(folder)
    return faults


def agrees(seed: int, folder: Path, flags: list[str], precision: str) -> bool:
    torch.set_num_threads(1)
    try:
        faults = faults_of(seed, folder, flags, precision)
    except AssertionError as error:
        faults = [str(error)]
    for fault in faults:
        print(f"{folder}/{seed}/model.weft: {fault}", flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int)
    parser.add_argument("--precision", choices=PRECISIONS, default="f32")
    parser.add_argument("--stand-in", action="store_true")
    options, flags = parser.parse_known_args()
    flags += ["--target=cuda"] * options.stand_in
    seeds = range(options.first, options.end)
    folder, files = Path(tempfile.mkdtemp(prefix="programs-")), len(seeds)
    check = partial(agrees, folder=folder, flags=flags, precision=options.precision)
    with stand_in.running() if options.stand_in else nullcontext(), ProcessPoolExecutor() as pool:
        agreeing = sum(pool.map(check, seeds))
    if agreeing == files:
        folder.rmdir()
    print(f"{agreeing} of {files} files agree, with {PROGRAMS} programs in each")
    return 0 if agreeing == files else 1


if __name__ == "__main__":
    sys.exit(main())

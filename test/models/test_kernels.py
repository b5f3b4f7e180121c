"""Compiled kernels agree with the interpreter, on small models that reach every template."""

import json
import random
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from agreement import TOLERANCE, assert_agree
from programs import WEFT, Argument, Tensors, as_lines, run
from tiers import slow

MODELS = Path(__file__).parent / "kernels"
SEED = 7
# 1, primes, and one past each tile and vector.
AWKWARD = [1, 2, 5, 7, 9, 13, 17, 25, 31, 49, 65, 97, 129, 133, 193]
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())


@dataclass(frozen=True)
class Batch:
    """One call of an entry: the model, and each per-example dimension's size in each example."""

    model: str
    entry: str
    sizes: tuple[dict[str, int], ...]

    @property
    def source(self) -> Path:
        return MODELS / f"{self.model}.weft"


def lengths(**sizes: list[int]) -> tuple[dict[str, int], ...]:
    return tuple(dict(zip(sizes, row, strict=True)) for row in zip(*sizes.values(), strict=True))


BATCHES = {
    "products": Batch("products", "chain", lengths(seq=[7, 0, 97, 1])),
    "products-one-row": Batch("products", "chain", lengths(seq=[1])),
    "tiles": Batch("tiles", "wide", lengths(seq=[193, 7])),
    "deep": Batch("deep", "narrow", lengths(seq=[145, 7])),
    "rows": Batch("rows", "rows", ({},) * 97),
    "rows-one-example": Batch("rows", "rows", ({},)),
    "ragged": Batch("ragged", "pairs", lengths(seq=[97, 1, 0, 7, 17], other=[17, 49, 7, 0, 1])),
    "reals": Batch("scalars", "reals", lengths(seq=[193, 0, 17])),
    "integers": Batch("scalars", "integers", lengths(seq=[193, 0, 1, 17])),
    "remainders": Batch("remainders", "divide", lengths(seq=[49, 1, 17], other=[17, 7, 33])),
    "pairs": Batch("pairs", "infer", lengths(seq=[19, 1, 0, 7, 4])),
    "reductions": Batch("reductions", "reduce", lengths(seq=[49, 1, 17])),
    "extremes": Batch("extremes", "pick", lengths(seq=[193, 0, 7])),
    "indexing": Batch("indexing", "index", lengths(seq=[133, 0, 1, 7], other=[17, 7, 49, 0])),
    "passthrough": Batch("passthrough", "echo", lengths(seq=[17, 0, 1])),
    "subsets": Batch("subsets", "route", lengths(seq=[97, 1, 0, 2, 17])),
    "loops": Batch("loops", "recur", lengths(seq=[7, 0, 17, 1, 7], other=[2, 3, 0, 1, 5])),
    "linear": Batch("linear", "derive", lengths(seq=[5, 0, 17, 1])),
    "logits": Batch("logits", "score", lengths(seq=[25, 0, 1, 7])),
    "causal": Batch("causal", "attend", lengths(seq=[97, 1, 0, 17])),
    "fixed": Batch("fixed", "attend", ({},) * 3),
    "relative": Batch("relative", "attend", lengths(seq=[97, 1, 0, 7, 49], key=[49, 1, 7, 0, 133])),
    "many-keys": Batch("relative", "attend", lengths(seq=[49, 7, 1], key=[257, 128, 383])),
    "averages": Batch("averages", "attend", lengths(seq=[49, 1, 0], key=[17, 0, 7])),
    "key-tiles": Batch("relative", "attend", lengths(seq=[7, 2], key=[1153, 1152])),
    "sums": Batch("sums", "share", lengths(seq=[49, 1, 7], other=[7, 17, 0], key=[5, 0, 13])),
    "window": Batch("window", "attend", lengths(seq=[193, 97, 0, 7], key=[133, 193, 7, 0])),
    "masks": Batch("masks", "attend", lengths(seq=[193, 1, 0, 97, 64])),
    "written": Batch("written", "attend", lengths(seq=[97, 1, 0, 17])),
    "images": Batch("images", "look", ({},) * 3),
    "sequences": Batch("sequences", "listen", lengths(seq=[97, 1, 0, 2, 16])),
    "experts": Batch("experts", "route", lengths(seq=[193, 1, 0, 17])),
    "layouts": Batch("layouts", "mix", lengths(seq=[133, 1, 0, 17])),
    "consult": Batch(
        "consult", "consult", lengths(seq=[1, 7, 0, 64, 65, 2], key=[257, 383, 300, 256, 256, 255])
    ),
    "experts-one-row": Batch("experts", "route", lengths(seq=[1])),
}


@cache
def describe(source: Path) -> dict:
    return json.loads(run(WEFT, "interpret", source, "--", "info", "--json"))


def signature(batch: Batch) -> dict:
    return next(
        entry for entry in describe(batch.source)["entries"] if entry["name"] == batch.entry
    )


def draw_examples(batch: Batch) -> list[dict]:
    generator = torch.Generator().manual_seed(SEED)

    def draw(argument: dict, sizes: dict[str, int]) -> torch.Tensor:
        shape = [sizes[dim] for dim in argument["dims"]]
        if argument["element"] == "real":
            return 2 * torch.rand(shape, generator=generator) - 1
        if argument["element"] == "bool":
            return torch.rand(shape, generator=generator) < 0.6
        low, high = (0, sizes[argument["range"]]) if "range" in argument else (-20, 20)
        return torch.randint(low, high, shape, generator=generator)

    settings = describe(batch.source)["settings"]
    inputs = signature(batch)["inputs"]
    return [
        {argument["name"]: draw(argument, settings | sizes).tolist() for argument in inputs}
        for sizes in batch.sizes
    ]


def call(batch: Batch, gradients: Path, command: list[Argument], *flags: Argument) -> Tensors:
    """Each output, with the examples end to end, and each gradient if there is a loss."""
    names = [output["name"] for output in signature(batch)["outputs"]]
    arguments = ["call", batch.entry, "--seed", SEED, "--batch", len(batch.sizes), *flags]
    if "loss" in names:
        arguments += ["--grad", gradients]
    text = run(*command, *arguments, input=as_lines(draw_examples(batch)))
    lines = [json.loads(line) for line in text.splitlines()]
    assert len(lines) == len(batch.sizes)
    results = {
        name: torch.cat([torch.tensor(line[name], dtype=torch.float64).flatten() for line in lines])
        for name in names
    }
    if "loss" in names:
        results |= {f"gradient of {name}": value for name, value in load_file(gradients).items()}
    return results


def assert_program_agrees(batch: Batch, folder: Path, command: list[Argument]) -> None:
    expected = call(batch, folder / "interpreted", [WEFT, "interpret", batch.source, "--"])
    alone = call(batch, folder / "alone", command, "--threads", 1)
    shared = call(batch, folder / "shared", command, "--threads", 3)

    assert [name for name, tensor in expected.items() if not tensor.any()] == []
    assert_agree(alone, expected)
    for output in signature(batch)["outputs"]:
        if output["element"] != "real":
            assert torch.equal(alone[output["name"]], expected[output["name"]]), output["name"]
    assert_agree(shared, alone, tolerance=0)


def assert_compiled_agrees(batch: Batch, folder: Path, *build_flags: Argument) -> None:
    assert_program_agrees(batch, folder, [WEFT, "run", batch.source, *build_flags, "--"])


@pytest.mark.parametrize("name", BATCHES)
def test_kernels_agree_with_the_interpreter(name, tmp_path):
    assert_compiled_agrees(BATCHES[name], tmp_path)


@pytest.mark.parametrize("name", ["products", "tiles", "logits", "causal", "relative", "window"])
@pytest.mark.parametrize("seed", range(2))
def test_kernels_agree_at_awkward_sizes(name, seed, tmp_path):
    draw, batch = random.Random(f"{name} {seed}"), BATCHES[name]
    sizes = [{dim: draw.choice(AWKWARD) for dim in batch.sizes[0]} for _ in range(3)]
    assert_compiled_agrees(replace(batch, sizes=tuple(sizes)), tmp_path)


@pytest.mark.parametrize("name", [slow("products"), "tiles"])
@pytest.mark.parametrize(
    "flags", [[], ["--cpu", "avx2", "--schedule-for", "avx512"], ["--emulate-bf16"]]
)
def test_a_row_alone_gives_the_bits_that_it_gives_in_a_batch(name, flags):
    assert_rows_alone_agree(BATCHES[name], flags)


def assert_rows_alone_agree(batch: Batch, flags: list[Argument]) -> None:
    batch = replace(batch, sizes=lengths(seq=[1, 1, 7]))
    examples = as_lines(draw_examples(batch))

    def call_with(size, *engine):
        arguments = ["call", batch.entry, "--seed", SEED, "--batch", size]
        return run(WEFT, *engine, batch.source, "--", *arguments, input=examples)

    alone = call_with(1, "run", *flags)
    assert alone == call_with(3, "run", *flags)
    found, expected = (
        {name: torch.tensor(value) for name, value in json.loads(text.splitlines()[-1]).items()}
        for text in (alone, call_with(1, "interpret"))
    )
    assert_agree(found, expected, 3e-2 if "--emulate-bf16" in flags else TOLERANCE)


@pytest.mark.parametrize(
    ("form", "flags"), [("5", []), ("2, 4", []), slow("3, 4", ["--emulate-bf16"]), ("8, 5", [])]
)
def test_one_row_reads_any_number_of_places_at_once(form, flags, tmp_path):
    schedule = tmp_path / "schedule"
    schedule.write_text(f"schedule version 2\nin narrow {{ * {{ single_row({form}) }} }}")
    assert_rows_alone_agree(BATCHES["deep"], ["--schedule", schedule, *flags])


@pytest.mark.parametrize(
    "name", ["products", "tiles", slow("pairs"), "indexing", "relative", slow("window")]
)
def test_avx512_schedules_are_right_on_avx2(name, tmp_path):
    assert_compiled_agrees(BATCHES[name], tmp_path, "--cpu", "avx2", "--schedule-for", "avx512")


@pytest.mark.skipif("avx512f" not in CPU_FLAGS, reason="AVX2 is already this machine's default")
@pytest.mark.parametrize("name", ["products", slow("relative")])
def test_avx2_programs_are_right_on_avx512_machines(name, tmp_path):
    assert_compiled_agrees(BATCHES[name], tmp_path, "--cpu", "avx2")


@pytest.mark.parametrize(("cpu", "register"), [("avx2", "ymm"), ("avx512", "zmm")])
def test_products_use_the_widest_registers_of_the_cpu(cpu, register, tmp_path):
    source = tmp_path / "product.weft"
    source.write_text(
        "dim seq, width = 17, inner = 97\n"
        "entry f(x: [seq, width], w: [width, inner]) -> (y: [seq, inner]) {\n"
        "  return dot(x, w, width)\n"
        "}\n"
    )
    assembly = run(WEFT, "build", source, "--cpu", cpu, "--emit", "assembly")
    assert any("vfmadd" in line and register in line for line in assembly.splitlines())
    assert ("zmm" in assembly) == (cpu == "avx512")


@pytest.mark.parametrize("cpu", ["avx2", "avx512"])
def test_the_sums_of_attention_stay_in_registers(cpu):
    source = MODELS / "relative.weft"
    flags = ["-Ddepth=64", "--cpu", cpu, "--emit", "assembly"]
    blocks = re.split(r"^(?:\.LBB|\tj).*$", run(WEFT, "build", source, *flags), flags=re.MULTILINE)
    inner_loops = [block for block in blocks if block.count("vfmadd231ps") >= 12]
    assert len(inner_loops) >= 11
    assert [loop for loop in inner_loops if re.search(r"vmov.ps\t%[yz]mm\d+, .*\(%rsp", loop)] == []


def test_weight_gradients_over_long_fixed_dimensions(tmp_path):
    assert_compiled_agrees(Batch("../fixed_length", "project", ({},) * 2), tmp_path)

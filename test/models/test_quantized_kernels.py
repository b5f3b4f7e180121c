"""Kernels on narrow weights agree with the interpreter, and that with plain arithmetic."""

import json
import random
import re

import pytest
import torch

import stand_in
from agreement import assert_agree, assert_all_agree
from narrow import SOURCE, Sizes, program_for, read_reals
from programs import WEFT, Program, as_lines, run
from test_kernels import CPU_FLAGS
from tiers import quick_if, slow

LENGTHS = [1, 0, 13, 149]
NEEDS = {
    "sse4": "sse4_1",
    "avx2": "avx2",
    "avxvnni": "avx_vnni",
    "avx512": "avx512bw",
    "avx512vnni": "avx512_vnni",
}
# Two engines may round a computed activation to neighbouring bytes.
ONE_LEVEL = 5e-3


def awkward_sizes(seed: int) -> Sizes:
    """Around the ends of runs, blocks, panels and tiles."""
    draw = random.Random(seed).choice
    lengths = [32, 33, 63, 64, 65, 97, 128, 191, 192, 193, 257, 385, 600]
    return Sizes(draw(lengths), draw(lengths), draw([2, 3, 5]), draw([17, 24, 64]), draw(lengths))


def extreme_example(sizes: Sizes) -> dict:
    """Its first rows would saturate a sum of 16 bits, and the others lie far apart in size."""
    example = sizes.draw_examples([7])[0]
    x = torch.tensor(example["x"])
    x[0], x[1], x[2] = 5, -5, 0
    x[3] *= 1e30
    x[4] *= 1e-25
    x[5, 1] = 1e6
    return example | {"x": x.tolist()}


def by_rows(results):
    return [
        {name: tensor[row] for name, tensor in result.items()}
        for result in results
        for row in range(len(result["rows"]))
    ]


def assert_matches_interpreter(program: Program, sizes: Sizes, tolerance: float = 2e-5) -> None:
    interpreted = program_for(program.weights, "interpret")
    examples = [*sizes.draw_examples(LENGTHS), extreme_example(sizes)]
    expected = by_rows(interpreted.call("single", examples))
    for batch in [1, 5]:
        found = by_rows(program.call("single", examples, f"--batch={batch}"))
        assert_all_agree(found, expected, tolerance)
    inputs = [{"x": example["x"]} for example in examples[:-1] if example["x"]]
    assert_all_agree(
        program.call("chained", inputs), interpreted.call("chained", inputs), ONE_LEVEL
    )


def build(weights, *flags) -> Program:
    path = weights.with_name("program")
    run(WEFT, "build", SOURCE, "--config", weights, *flags, "-o", path)
    return Program([path], weights)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    made = {}

    def folder(kind: str):
        if kind not in made:
            made[kind] = Sizes().quantize(tmp_path_factory.mktemp(kind), kind)
        return made[kind]

    return folder


@pytest.mark.parametrize(
    ("cpu", "kind"),
    [
        quick_if((cpu, kind) in [("avx2", "int4"), ("avx512vnni", "int4")], cpu, kind)
        for cpu in NEEDS
        for kind in ["int8", "int4", "bf16"]
    ],
)
def test_every_cpu_agrees_with_the_interpreter(cpu, kind, folders):
    if NEEDS[cpu] not in CPU_FLAGS:
        pytest.skip(f"this CPU lacks {NEEDS[cpu]}")
    # Without a fused multiply-add, a product may be rounded onto a tie.
    tolerance = ONE_LEVEL if cpu == "sse4" else 2e-5
    assert_matches_interpreter(build(folders(kind), "--cpu", cpu), Sizes(), tolerance)


@pytest.mark.parametrize("seed", [quick_if(seed in [1, 2, 6], seed) for seed in range(24)])
def test_awkward_sizes_agree_with_the_interpreter(seed, tmp_path):
    sizes = awkward_sizes(seed)
    weights = sizes.quantize(tmp_path, ["int8", "int4", "bf16"][seed % 3], "--no-calibration")
    assert_matches_interpreter(build(weights, *["--cpu=avx2"] * (seed % 2 == 0)), sizes)


@pytest.mark.parametrize("seed", [slow(seed) for seed in range(12)])
def test_random_schedules_agree_with_the_interpreter(seed, folders, tmp_path):
    weights, schedule = folders(["int8", "int4"][seed % 2]), tmp_path / "schedule"
    drawing = [f"--random={seed}", "--changes=3", "-o", schedule]
    run(WEFT, "schedule", SOURCE, "--config", weights, *drawing)
    assert_matches_interpreter(build(weights, "--schedule", schedule), Sizes())


@pytest.mark.parametrize("kind", ["int8", "int4", "bf16"])
def test_the_interpreter_multiplies_what_the_folder_holds(kind, folders):
    weights, example = folders(kind), Sizes().draw_examples([9])[0]
    reals = read_reals(weights)
    x, y = (torch.tensor(example[name]).double() for name in "xy")
    expected = {
        "raised": x @ reals["up"],
        "logits": x @ reals["table"].T,
        "heads": torch.einsum("sw,whd->shd", x, reals["split"]),
        "merged": torch.einsum("shd,hdw->sw", y, reals["merge"]),
        "rows": reals["table"][example["tokens"]],
    }
    [found] = program_for(weights, "interpret").call("single", [example])
    assert_agree({"rows": found["rows"]}, {"rows": expected["rows"]}, 1e-6)
    assert_agree(found, expected, 1e-6 if kind == "bf16" else 2e-2)


@pytest.mark.parametrize("kind", ["int8", slow("int4")])
def test_no_bit_depends_on_the_batch_or_the_threads(kind, folders):
    program = program_for(folders(kind), "run")
    lines = as_lines({"x": each["x"]} for each in Sizes().draw_examples([1, 1, 13, 149, 1]))
    call = ["call", "chained", "--weights", program.weights]
    texts = {
        program.run(*call, f"--batch={batch}", f"--threads={threads}", input=lines)
        for batch, threads in [(1, 1), (2, 3), (5, 2)]
    }
    assert len(texts) == 1


def test_a_row_that_is_not_finite_spoils_only_itself(folders):
    lines = as_lines([{"x": [[1] * 70, [1] * 69 + [-1], [2] * 70]}])
    for verb in ["run", "interpret"]:
        program = program_for(folders("int8"), verb)
        text = program.run("call", "rooted", "--weights", program.weights, input=lines)
        assert [row.count(None) for row in json.loads(text)["raised"]] == [0, 200, 0]


@pytest.mark.parametrize(
    ("cpu", "instruction"),
    [
        ("avx2", r"vpmaddwd\t.*ymm"),
        ("avxvnni", r"\{vex\}\s+vpdpbusd\t.*ymm"),
        ("avx512vnni", r"vpdpbusd\t.*zmm"),
        ("neondot", r"sdot\tv\d+\.4s"),
        slow("sse4", r"pmaddwd\t.*xmm"),
        slow("avx512", r"vpmaddwd\t.*zmm"),
        slow("avx512bf16", r"vpdpbusd\t.*zmm"),
    ],
)
def test_matmuls_use_the_integer_instructions(cpu, instruction, folders):
    flags = ["--config", folders("int8"), "--only=rooted", "--cpu", cpu, "--kernel=rooted"]
    assembly = run(WEFT, "build", SOURCE, *flags, "--emit=assembly")
    assert len(re.findall(instruction, assembly)) > 50
    assert "pmaddubsw" not in assembly


def test_the_default_cpu_has_vnni_if_this_one_does(folders):
    code = json.loads(program_for(folders("int8"), "run").run("info", "--json"))["code"]
    assert ("vnni" in code["chosen"]) == bool({"avx_vnni", "avx512_vnni"} & CPU_FLAGS)


@stand_in.needs_stand_in
@pytest.mark.parametrize("kind", [slow("int8"), "int4", slow("bf16")])
def test_cuda_agrees_with_the_interpreter(kind, folders):
    program = build(folders(kind), "--target=cuda", "--precision=f32")
    with stand_in.running():
        assert_matches_interpreter(program, Sizes())


@stand_in.needs_stand_in
@pytest.mark.parametrize(("kind", "share"), [slow("bf16", 0.55), slow("int8", 0.3), ("int4", 0.2)])
def test_weights_stay_narrow_on_a_device(kind, share, tmp_path):
    sizes = Sizes(width=128, vocab=4096)
    weights = sizes.quantize(tmp_path, kind, "--no-calibration")
    program = program_for(weights, "run", "--target=cuda", "--only=single")
    with stand_in.running():
        flags = ["--weights", weights, "--size=seq=1", "--warmup=0", "--repeat=1", "--json"]
        report = json.loads(program.run("bench", "single", *flags))
    wide = (tmp_path / "wide/weights.safetensors").stat().st_size
    assert report["peak_device_mib"] * 2**20 < share * wide

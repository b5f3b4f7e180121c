"""On a GPU an attention takes its keys block by block, whatever the form of its scores."""

import pytest

import stand_in
from agreement import TOLERANCE, assert_agree
from programs import WEFT, as_lines, run
from test_kernels import Batch, call, draw_examples, lengths

TOLERANCES = {"f32": TOLERANCE, "tf32": 1e-2, "bf16": 5e-2}
RAGGED = lengths(seq=[97, 1, 0, 7, 66], key=[133, 1, 7, 0, 64])
SIZES = {
    "grouped": RAGGED,
    "clamped": RAGGED,
    "scattered": lengths(seq=[150, 1, 7], key=[133, 7, 0]),
    "buckets": RAGGED,
    "additive": RAGGED,
    "talking": RAGGED,
    "rising": lengths(seq=[33, 1], key=[200, 71]),
    "deep": RAGGED,
    "shared": lengths(seq=[97, 0, 7]),
    "sharpened": RAGGED,
}
FORMS = {name: Batch("scores", name, sizes) for name, sizes in SIZES.items()}
QUICK = [("scattered", "bf16"), ("rising", "f32")]
# Warps side by side, a single warp, more warps than work, a tile of no whole squares, several
# heads in a block, and blocks that could run in parallel and do not.
SCHEDULES = [
    "tile(head: 1, seq: 64) threads(256) key_block(64)",
    "tile(head: 1, seq: 32) threads(32) key_block(16)",
    "tile(head: 1, seq: 16) threads(512) key_block(32)",
    "tile(head: 1, seq: 41) key_block(128)",
    "tile(head: 2, seq: 24)",
    "tile(head: 1, seq: 64) parallel()",
]


def cases(*rows, quick=()):
    return [
        pytest.param(*row, marks=() if row in quick else pytest.mark.exhaustive) for row in rows
    ]


def command(batch, *flags):
    return [WEFT, "run", batch.source, "--only", batch.entry, *flags, "--"]


def assert_agrees(batch, folder, *flags, tolerance=TOLERANCE):
    expected = call(batch, folder / "expected", [WEFT, "interpret", batch.source, "--"])
    # The result, and a gradient at the least.
    assert sum(bool(tensor.any()) for tensor in expected.values()) >= 2
    assert_agree(call(batch, folder / "found", command(batch, *flags)), expected, tolerance)


def assert_agrees_on_cuda(batch, folder, precision, *flags, device="9.0"):
    with stand_in.running(devices=[device]):
        flags = ["--target=cuda", f"--precision={precision}", *flags]
        assert_agrees(batch, folder, *flags, tolerance=TOLERANCES[precision])


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", FORMS)
def test_on_opencl(name, tmp_path):
    assert_agrees(FORMS[name], tmp_path, "--target=opencl")


@stand_in.needs_stand_in
@pytest.mark.parametrize(
    ("name", "precision"),
    cases(*((name, precision) for name in FORMS for precision in TOLERANCES), quick=QUICK),
)
def test_on_cuda(name, precision, tmp_path):
    assert_agrees_on_cuda(FORMS[name], tmp_path, precision)


@stand_in.needs_stand_in
@pytest.mark.parametrize(
    ("rule", "precision", "device"),
    cases(*zip(SCHEDULES, ["bf16", "tf32", "f32"] * 2, ["8.6", "8.0"] * 3, strict=True)),
)
def test_under_other_schedules_and_on_other_devices(rule, precision, device, tmp_path):
    schedule = tmp_path / "schedule"
    # A single warp cannot hold the default block of a matmul.
    block = "*:dot { block(32, 32, 32) }" if "threads(32)" in rule else ""
    schedule.write_text(f"schedule version 2\n*:attention {{ {rule} }}\n{block}\n")
    assert_agrees_on_cuda(
        FORMS["scattered"], tmp_path, precision, "--schedule", schedule, device=device
    )


@stand_in.needs_stand_in
@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["grouped", "scattered"])
def test_device_memory_is_linear_in_the_length(name, tmp_path):
    def peak(length):
        batch = Batch("scores", name, lengths(seq=[length], key=[length]))
        arguments = ["call", name, "--seed=0", "--grad", tmp_path / f"{length}.safetensors"]
        with stand_in.running() as reports:
            program = command(batch, "--target=cuda", "--precision=bf16")
            run(*program, *arguments, input=as_lines(draw_examples(batch)))
        return max(report["peak_bytes"] for report in reports)

    # With the scores of each head it would be nearly twice that.
    assert peak(1024) <= 4 * peak(256)

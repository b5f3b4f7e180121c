"""On a GPU an attention takes its keys block by block, whatever the form of its scores."""

import pytest

import stand_in
from agreement import TOLERANCE, assert_agree
from programs import WEFT
from test_kernels import Batch, call, lengths

TOLERANCES = {"f32": TOLERANCE, "tf32": 1e-2, "bf16": 5e-2}
RAGGED = lengths(seq=[97, 1, 0, 7, 66], key=[133, 1, 7, 0, 64])
FORMS = {
    name: Batch("scores", name, RAGGED)
    for name in [
        "grouped",
        "clamped",
        "buckets",
        "additive",
        "talking",
        "deep",
        "sharpened",
    ]
} | {
    "scattered": Batch("scores", "scattered", lengths(seq=[150, 1, 7], key=[133, 7, 0])),
    "rising": Batch("scores", "rising", lengths(seq=[33, 1], key=[200, 71])),
    "shared": Batch("scores", "shared", lengths(seq=[97, 0, 7])),
}


def assert_form_agrees(name, folder, *flags, tolerance=TOLERANCE):
    batch = FORMS[name]
    expected = call(batch, folder / "expected", [WEFT, "interpret", batch.source, "--"])
    # The result, and a gradient at the least.
    assert sum(bool(tensor.any()) for tensor in expected.values()) >= 2
    command = [WEFT, "run", batch.source, "--only", name, *flags, "--"]
    assert_agree(call(batch, folder / "found", command), expected, tolerance)


@pytest.mark.parametrize("name", FORMS)
def test_on_opencl(name, tmp_path):
    assert_form_agrees(name, tmp_path, "--target=opencl")


@stand_in.needs_stand_in
@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("name", FORMS)
def test_on_cuda(name, precision, tmp_path):
    with stand_in.running():
        flags = ["--target=cuda", f"--precision={precision}"]
        assert_form_agrees(name, tmp_path, *flags, tolerance=TOLERANCES[precision])

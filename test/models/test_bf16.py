"""Matmuls in bf16. A CPU without its instructions runs the same kernels with ordinary ones."""

import pytest
import torch

from agreement import assert_agree, assert_differ
from programs import WEFT, call, run
from test_kernels import BATCHES, CPU_FLAGS
from test_kernels import call as call_batch

FLAGS = ["--precision", "bf16"] if "avx512_bf16" in CPU_FLAGS else ["--emulate-bf16"]

PRODUCTS = """
dim seq, other, width = 37, inner = 21
entry f(x: [seq, width], w: [width, inner], v: [other, width])
    -> (plain: [seq, inner], transposed: [seq, other], ragged: [width, width']) {
  return dot(x, w, width), dot(x, v, width), dot(x, x[width: width'], seq)
}
"""


@pytest.mark.parametrize("width", [9, 16, 37])
def test_operands_are_rounded_and_sums_are_not(width, tmp_path):
    (tmp_path / "products.weft").write_text(PRODUCTS)
    torch.manual_seed(0)
    inputs = [
        {"x": torch.randn(seq, width), "w": torch.randn(width, 21), "v": torch.randn(other, width)}
        for seq, other in [(97, 17), (1, 1), (14, 33)]
    ]
    examples = [{name: value.tolist() for name, value in each.items()} for each in inputs]
    command = [WEFT, "run", tmp_path / "products.weft", f"-Dwidth={width}", *FLAGS, "--"]

    def products(tensors, dtype):
        x, w, v = (tensor.to(dtype).double() for tensor in tensors.values())
        return {"plain": x @ w, "transposed": x @ v.T, "ragged": x.T @ x}

    results = call(command, examples, "--batch", 3)
    for result, tensors in zip(results, inputs, strict=True):
        assert_agree(result, products(tensors, torch.bfloat16), tolerance=1e-6)
    assert_differ(results, [products(tensors, torch.float32) for tensors in inputs])


@pytest.mark.parametrize(
    "name",
    [
        "tiles",
        "relative",
        "many-keys",
        *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ["deep", "pairs", "window"]),
    ],
)
def test_kernels_stay_close_to_the_interpreter(name, tmp_path):
    batch = BATCHES[name]
    expected = call_batch(batch, tmp_path / "exact", [WEFT, "interpret", batch.source, "--"])
    flags = [*FLAGS, "--schedule-for", "avx512"] if batch.model == "relative" else FLAGS
    found = call_batch(batch, tmp_path / "bf16", [WEFT, "run", batch.source, *flags, "--"])
    assert_agree(found, expected, 3e-2)


def test_products_use_the_dot_instruction(tmp_path):
    source = tmp_path / "products.weft"
    source.write_text(PRODUCTS)
    flags = ["--cpu", "avx512bf16", "--precision", "bf16"]
    assembly = run(WEFT, "build", source, *flags, "--emit", "assembly").splitlines()
    assert any("vdpbf16ps" in line and "zmm" in line for line in assembly)
    # Halide has the instruction only for an AMD CPU, whose own ones would fault on Intel's.
    unwanted = ["vfmadd", "extrq", "insertq", "movntss", "movntsd"]
    assert not any(word in line for line in assembly for word in unwanted)

"""The forms of attention that small sizes and default schedules do not reach."""

import pytest
import torch
from safetensors.torch import load_file

from programs import WEFT, call
from test_kernels import BATCHES, assert_compiled_agrees
from tiers import slow

ADDED_MASK = """
use nn (uniform)
dim seq, key, depth = 16
param ask: [depth] ~ uniform(0.5, 1.5)
entry f(x: [seq, depth], y: [key, depth], mask: [seq]) -> (loss: [seq, depth]) {
  return attention(dot(x * ask, y, depth) / 3 + mask, y * ask, over: key)
}
"""


def schedule_with(folder, rules):
    (folder / "schedule").write_text(f"schedule version 2\n{rules}\n")
    return ["--schedule", folder / "schedule"]


@pytest.mark.parametrize(
    ("target", "tile"), [("cpu", "key: 48, seq: 32"), slow("opencl", "key: 48")]
)
def test_the_backward_pass_takes_masked_keys_in_tiles(target, tile, tmp_path):
    flags = schedule_with(tmp_path, f"*.grad:attention {{ tile({tile}) }}")
    assert_compiled_agrees(BATCHES["window"], tmp_path, f"--target={target}", *flags)


@pytest.mark.parametrize(("name", "key"), [("causal", "seq'"), slow("relative", "key")])
def test_one_query_reads_keys_and_values_unpacked(name, key, tmp_path):
    rules = [
        f"*:dot[{dims}] {{ pack(tile) single_row(1) }}"
        for dims in [f"head, seq, {key}", "seq, head, depth"]
    ]
    flags = schedule_with(tmp_path, f"in attend {{ {' '.join(rules)} }}")
    assert_compiled_agrees(BATCHES[name], tmp_path, *flags)


def test_a_huge_added_mask_leaves_results_and_gradients_bounded(tmp_path):
    """Such scores are rounded by more than `exp` can take, and not alike each time."""
    (tmp_path / "mask.weft").write_text(ADDED_MASK)
    torch.manual_seed(0)
    x, y = (torch.randn(rows, 16) * 30 for rows in (5, 67))
    example = {"x": x.tolist(), "y": y.tolist(), "mask": [0, -1e4, -1e9, -3e9, -3e38]}
    command = [WEFT, "run", tmp_path / "mask.weft", "--"]
    (result,) = call(command, [example], "f", "--seed", 0, "--grad", tmp_path / "gradients")
    assert result["loss"].abs().max() <= 1.5 * y.abs().max()
    assert 0 < load_file(tmp_path / "gradients")["ask"].abs().max() < 1e6


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("causal", "in attend { *:attention { split(seq': 16) } }"),
        slow("window", "in attend { *:attention { split(key: 5, seq: 97) } }"),
        slow("consult", "*:attention { split() }"),
    ],
)
def test_a_softmax_can_be_split_for_any_queries(name, rule, tmp_path):
    assert_compiled_agrees(BATCHES[name], tmp_path, *schedule_with(tmp_path, rule))


def test_outer_tiles_change_no_result(tmp_path):
    rule = "in attend { *:attention { tile(head: 1, seq: 8) outer(head: 2, seq: 40) } }"
    assert_compiled_agrees(BATCHES["causal"], tmp_path, *schedule_with(tmp_path, rule))

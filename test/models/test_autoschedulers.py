"""Kernels that Halide's autoschedulers have scheduled agree with the interpreter."""

import numpy as np
import pytest

from bench.autoschedulers import format_results, largest_error
from test_kernels import BATCHES, assert_compiled_agrees
from tiers import slow


@pytest.mark.parametrize(
    ("autoscheduler", "batch"),
    [
        ("Mullapudi2016", "ragged"),
        slow("Li2018", "ragged"),
        slow("Adams2019", "ragged"),
        slow("Li2018", "relative"),
        slow("Mullapudi2016", "pairs"),
        slow("Mullapudi2016", "indexing"),
        slow("Adams2019", "products"),
    ],
)
def test_kernels_agree_at_sizes_above_and_below_their_estimates(autoscheduler, batch, tmp_path):
    flags = ["--autoscheduler", autoscheduler, "--autoscheduler-param", "parallelism=3"]
    if autoscheduler == "Adams2019":
        flags += ["--autoscheduler-param", "beam_size=1"]
    assert_compiled_agrees(BATCHES[batch], tmp_path, *flags, "--estimate", "seq=16,batch=2")


def test_an_autoscheduler_that_fails_is_listed_and_is_not_the_best():
    sides = {
        "default": {"ms": 10},
        "a": {"failure": "it crashed"},
        "b": {"ms": 35},
        "c": {"ms": 50},
    }
    text = format_results({"some": sides, "all": sides | dict.fromkeys("bc", sides["a"])}, [*"abc"])
    assert "| `some` | 10 | failed | 35 | 50 | 3.5 |" in text
    assert "| `all` | 10 | failed | failed | failed | none |" in text
    assert "- a on `some`: it crashed" in text


def test_the_benchmark_notices_a_wrong_small_tensor_and_a_nan():
    expected = {"large": np.array([1e6]), "small": np.array([2e-6]), "empty": np.array([])}
    assert largest_error(expected | {"small": np.array([1e-6])}, expected) == pytest.approx(0.5)
    assert np.isnan(largest_error(expected | {"small": np.array([np.nan])}, expected))

"""A few of the programs that `random_programs.py` runs by the thousand."""

import math

import pytest

from random_programs import assert_close, check_seed


def test_random_programs_agree(tmp_path):
    check_seed(0, tmp_path)


@pytest.mark.parametrize("wrong", [1.001, math.nan])
def test_a_small_error_is_noticed(wrong):
    with pytest.raises(AssertionError, match="y is off by"):
        assert_close({"y": [0.5, wrong]}, {"y": [0.5, 1.0]}, "f0")

"""A few of the programs that `random_programs.py` runs by the thousand."""

import math

import pytest
import torch

from random_programs import differences, faults_of
from tiers import slow


@pytest.mark.parametrize("seed", [0, slow(1)])
def test_random_programs_agree(seed, tmp_path):
    assert not faults_of(seed, tmp_path)


@pytest.mark.parametrize(("found", "wanted"), [(1.001, 1), (math.nan, 1), (1, math.nan)])
def test_a_small_error_is_noticed(found, wanted):
    assert differences({"y": torch.tensor([0.5, found])}, {"y": torch.tensor([0.5, wanted])})

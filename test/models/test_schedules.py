"""A few of the random schedules that `random_schedules.py` runs by the hundred."""

import pytest

from random_schedules import SUBJECTS, assert_same, check_seed, fingerprint, interpreted
from tiers import slow


@pytest.mark.parametrize(("subject", "turn"), [(0, 0), (0, 1), slow(1, 0), slow(1, 1)])
def test_a_random_schedule_agrees_with_the_interpreter(subject, turn, tmp_path):
    check_seed(turn * len(SUBJECTS) + subject, tmp_path)


def test_fingerprints_show_a_small_change_of_meaning():
    subject = SUBJECTS[0]
    changed = fingerprint(subject, "interpret", "-D", "epsilon=1e-3")
    with pytest.raises(AssertionError, match="is off by"):
        assert_same(changed, interpreted(subject))

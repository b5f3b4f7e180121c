"""The quick tests run by default, and `scripts/test --all` adds the exhaustive ones."""

import pytest


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


def quick_if(is_quick: bool, *values):
    return pytest.param(*values) if is_quick else slow(*values)

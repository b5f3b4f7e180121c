"""When two results count as the same."""

from collections.abc import Sequence

import pytest

from programs import Tensors

TOLERANCE = 1e-4


def assert_agree(actual: Tensors, expected: Tensors, tolerance: float = TOLERANCE) -> None:
    """Each tensor is within the tolerance, as a fraction of its own largest entry."""
    assert expected
    assert actual.keys() == expected.keys()
    faults = []
    for name, wanted in expected.items():
        assert actual[name].shape == wanted.shape, name
        error = (actual[name] - wanted).abs().max().item()
        largest = wanted.abs().max().item()
        if not error <= tolerance * largest:
            faults.append(f"{name} is off by {error:.2e}, and its largest entry is {largest:.2e}")
    assert not faults, "\n".join(faults)


def assert_all_agree(
    actual: Sequence[Tensors], expected: Sequence[Tensors], tolerance: float = TOLERANCE
) -> None:
    def merge(results: Sequence[Tensors]) -> Tensors:
        return {
            f"{name} of example {index}": tensor
            for index, result in enumerate(results)
            for name, tensor in result.items()
        }

    assert_agree(merge(actual), merge(expected), tolerance)


def assert_differ(actual: Sequence[Tensors], faulty: Sequence[Tensors]) -> None:
    """A control: `assert_all_agree` would have noticed this fault."""
    with pytest.raises(AssertionError, match="is off by"):
        assert_all_agree(actual, faulty, 10 * TOLERANCE)

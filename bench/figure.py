"""One measured number, with its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = "times"
    basis: str = ""
    """The measurements behind a ratio."""
    least: float | None = None
    most: float | None = None


def ratio(
    name: str,
    over: float,
    under: float,
    unit: str,
    least: float | None = None,
    most: float | None = None,
) -> Figure:
    digits = 1 if unit == "s" else 0
    basis = f"{over:,.{digits}f} over {under:,.{digits}f} {unit}"
    return Figure(name, over / under, basis=basis, least=least, most=most)

"""How well a model did, and on whom."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measured figure, with its 95% interval where there is one."""

    name: str
    value: float
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        interval = " ({:.2f}–{:.2f})".format(*self.interval) if self.interval else ""
        return f"{self.name} {self.value:.2f}{interval}"


def counted(count: int, *, phantoms: bool) -> str:
    """A cohort's size, in words that keep phantoms from passing for patients."""
    return f"{count:,} {'phantoms, not patients' if phantoms else 'patients'}"


@dataclass(frozen=True)
class Validation:
    """Figures, and the cohort and method behind them."""

    cohort: str
    figures: tuple[Figure, ...]

    def __str__(self) -> str:
        figures = ", ".join(map(str, self.figures))
        return f"{figures[:1].upper()}{figures[1:]} on {self.cohort}"

"""What a plot shows, apart from how it is drawn."""

from dataclasses import dataclass, field
from typing import NamedTuple

from crosstally._arrays import Floats


@dataclass
class Chart:
    title: str
    remarks: list[str]


class Dot(NamedTuple):
    name: str
    value: float  # NaN where undefined, and so are the ends of an interval.
    low: float
    high: float
    limits: tuple[float, ...]
    fails: bool
    is_selected: bool = False


@dataclass
class DotPlot(Chart):
    dots: list[Dot]
    is_difference: bool = False


@dataclass
class Curves(Chart):
    """A metric over k, the number of clusters."""

    lines: dict[str, dict[int, float]]
    limits: dict[str, float]
    selected: list[tuple[int, float]]
    span: tuple[float, float] | None  # Of the values in every split, which share an axis.


@dataclass
class UnitSquare(Chart):
    """Curves of one share against another."""

    lines: list[tuple[str, Floats, Floats]]
    x: str
    y: str
    has_diagonal: bool
    has_points: bool


@dataclass
class HeatMap(Chart):
    truth: list[str]
    predicted: list[str]
    amounts: Floats


@dataclass
class Grid(Chart):
    """A number in each cell. A shade is blue above 0 and red below, up to 2.5."""

    rows: list[str]
    columns: list[str]
    values: Floats
    shades: Floats
    decimals: int = 2

    @classmethod
    def of_pairs(
        cls, title: str, remarks: list[str], names: list[str], values: Floats, shades: Floats
    ) -> "Grid":
        """The columns are numbered, since there is no room for their names."""
        numbers = [str(at + 1) for at in range(len(names))]
        rows = [f"{name} ({number})" for name, number in zip(names, numbers, strict=True)]
        return cls(title, remarks, rows, numbers, values, shades)


@dataclass
class Bars(Chart):
    amounts: dict[str, float]


@dataclass
class ConfusedPairs(Chart):
    pairs: list[tuple[str, str, float]]  # Truth, prediction and amount, the largest first.


@dataclass
class Gallery:
    title: str
    caption: str
    charts: list[Chart] = field(default_factory=list)

"""Every option, declared once. A declaration gives its flag, its help and its docstring entry."""

from dataclasses import dataclass, field

from crosstally._options.declared import CellOptions, ReadOptions, RequestOptions, ScoringOptions

__all__ = ["CellOptions", "Options", "ReadOptions", "RequestOptions", "ScoringOptions"]


@dataclass(frozen=True)
class Options:
    """The arguments of one call, as the user wrote them."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    cells: CellOptions = field(default_factory=CellOptions)
    scoring: ScoringOptions = field(default_factory=ScoringOptions)
    request: RequestOptions = field(default_factory=RequestOptions)

    def given(self) -> dict[str, object]:
        """By keyword, the options that differ from their defaults."""
        groups = self.scoring, self.cells, self.reading, self.request
        return {name: value for group in groups for name, value in group.given().items()}

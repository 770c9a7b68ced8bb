"""The plots of a run, which the page and `.plot()` share."""

from crosstally._report.charts.clusters import cluster_galleries
from crosstally._report.charts.scores import score_galleries
from crosstally._report.charts.shapes import Chart, Gallery
from crosstally._results.outcome import Outcome


def galleries_of(outcome: Outcome) -> list[Gallery]:
    return cluster_galleries(outcome) if outcome.selection else score_galleries(outcome)


def rows_of_charts(outcome: Outcome) -> list[list[Chart]]:
    """As they lie on a wide page."""
    across = 2 if outcome.selection else 3
    return [
        gallery.charts[at : at + across]
        for gallery in galleries_of(outcome)
        for at in range(0, len(gallery.charts), across)
    ]

"""The plots of a run, which the page and `.plot()` share."""

from crosstally._report.charts.clusters import cluster_galleries
from crosstally._report.charts.curves import curve_gallery
from crosstally._report.charts.raters import pair_gallery
from crosstally._report.charts.runs import run_galleries
from crosstally._report.charts.scores import dot_galleries, matrix_galleries
from crosstally._report.charts.shapes import Chart, Gallery
from crosstally._report.rater_pairs import pair_kappas
from crosstally._results.outcome import Outcome


def galleries_of(outcome: Outcome) -> list[Gallery]:
    if outcome.comparison:
        return run_galleries(outcome, outcome.comparison)
    galleries = cluster_galleries(outcome) if outcome.selection else dot_galleries(outcome)
    if pairs := pair_kappas(outcome):
        galleries.append(pair_gallery(pairs, bool(outcome.sections[0].groups.keys)))
    if outcome.cross_tables:
        galleries += matrix_galleries(outcome.cross_tables, outcome.sections[0])
    if outcome.curves and (curves := curve_gallery(outcome)).charts:
        galleries.append(curves)
    return galleries


def rows_of_charts(outcome: Outcome) -> list[list[Chart]]:
    """As they lie on a wide page."""
    across = 2 if outcome.selection else 3
    return [
        gallery.charts[at : at + across]
        for gallery in galleries_of(outcome)
        for at in range(0, len(gallery.charts), across)
    ]

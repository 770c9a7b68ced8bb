"""The plots of a run, which the page and `.plot()` share."""

from crosstally._jobs.outcome import Outcome
from crosstally._report.charts import Chart, Gallery
from crosstally._report.cluster_charts import cluster_galleries
from crosstally._report.score_charts import score_galleries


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

"""The matrix of the kappas of all pairs of raters."""

from crosstally._report.charts.shapes import Gallery, Grid
from crosstally._report.rater_pairs import PairKappas

_MOST_RATERS = 14
_DARKEST = 1.4  # Text stays black, so the darkest shades are not used.


def pair_gallery(pairs: PairKappas, is_pooled: bool) -> Gallery:
    caption = "Raters are sorted by their mean kappa, lowest first. Darker blue is a higher kappa."
    shown, more = slice(_MOST_RATERS), len(pairs.raters) - _MOST_RATERS
    remarks = [f"Left out: {more:,} more raters."] if more > 0 else []
    kappas = pairs.kappas[shown, shown]
    matrix = Grid.of_pairs(pairs.title, remarks, pairs.raters[shown], kappas, _DARKEST * kappas)
    title = "Pairs of raters, all groups pooled" if is_pooled else "Pairs of raters"
    return Gallery(title, caption, [matrix])

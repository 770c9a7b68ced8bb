"""The flags, each declared once. A flag sets the keyword of the same name.

One that is not given is not passed on, so the defaults are those of the functions.
"""

import enum
from typing import Any, NamedTuple

from crosstally._formulas import continuous, labels, probabilities, values


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


class Flag(NamedTuple):
    metavar: str
    help: str
    type: Any = str
    is_required: bool = False

    @property
    def is_comma_list(self) -> bool:
        """Whether repeating it adds to one list."""
        return self.metavar.endswith(",...")


Flags = dict[str, Flag]

LOGS = Flag(
    "LOG",
    "CSV, JSON, Parquet, Arrow, Excel or .eval files, globs or folders. {name} matches as * does, "
    "and gives a column. - is standard input.",
)

SUBJECTS: Flags = {
    "truth": Flag("COL", "The column of true labels."),
    "predicted": Flag("COL,...", "The columns to score against the truth."),
    "value": Flag("COL,...", "Or else columns of numbers or booleans, to average."),
    "probability": Flag(
        "COL,...", "Or else columns of probabilities or scores, against the truth."
    ),
    "class_columns": Flag(
        "GLOB,...", "Or else a column of probabilities for each class, such as 'p_*'."
    ),
    "digits": Flag("N", "Round scores before they are ranked, to save memory.", int),
}
STUDY: Flags = {
    "continuous": Flag("", "The truth and the predictions are numbers, not classes.", bool),
    "scale": Flag(
        "LOW..HIGH",
        "The scale, such as 1..6, or two columns where items differ. Continuous predictions are "
        "trimmed to it, and --round takes its labels.",
    ),
    "second": Flag(
        "COL,...",
        "More human ratings, which may be blank. Adds their own rows, each subject's difference "
        "from the first of them, and prmse.",
    ),
}
GROUPS: Flags = {
    "by": Flag("COL,...", "Score each group, and all groups pooled."),
    "subgroup": Flag("COL,...", "Also score the values of each of these within each group."),
    "weight": Flag("COL", "A column of row weights."),
}
MEANS: Flags = {
    "mean_over": Flag("COL", "Add the plain and the Fisher mean over this --by column."),
}
MIN_N: Flags = {"min_n": Flag("N", "A result with a smaller n is shown, but not gated.", int)}
CLASSES: Flags = {
    "positive": Flag(
        "LABEL",
        "The class that probabilities are about (by default 1 or true), and whose sensitivity, "
        "precision and so on are meant when no class is named.",
    ),
    "average": Flag("macro", "When no class is named, take the mean over the classes."),
}
FIGURES: Flags = CLASSES | {
    "metrics": Flag(
        "NAME,...",
        f"For labels, any of {', '.join(labels.METRICS)}: by default the first five, and "
        f"quadratic_kappa for more than two ordered labels. For continuous scores, any of "
        f"{', '.join(x.name for x in continuous.METRICS.values() if not x.option)}: by default the "
        "first five. For values, any of "
        f"{', '.join(values.METRICS)}: by default the first two. For probabilities, any of "
        f"{', '.join(probabilities.METRICS)}: by default all.",
    ),
    **MEANS,
    "baseline": Flag("COL", "Give each subject's paired difference from it."),
}
INTERVALS: Flags = {
    "ci": Flag("[LEVEL]", "Add confidence intervals, by default at 0.95.", float),
    "interval": Flag(
        "robust|textbook",
        "robust, the default, holds on small and nearly perfect samples too. For labels, textbook "
        "matches published digits.",
    ),
    "unit": Flag("COL", "Rows come in these units, such as students, and are not independent."),
    "resamples": Flag("N", "Of a bootstrap. By default 2000.", int),
    "seed": Flag("N", "Of a bootstrap. By default 0.", int),
}
GATES: Flags = {
    "require": Flag(
        "RULE",
        "Exit with 1 unless it holds in every group: METRIC[LABEL][.diff][.low|.high], then a "
        "comparison, as in 'kappa>=0.7', 'mean.diff.low>-0.02', 'n>=500', 'abs(smd)<=0.15' or "
        "'pooled:kappa>=0.7'. May be repeated.",
        list,
    ),
}
ROWS: Flags = {
    "where": Flag(
        "RULE",
        "Keep only rows such as split=test, split!=train or 'seconds<60'. May be repeated.",
        list,
    ),
    "missing": Flag("CELL,...", "More cells that are missing, such as 0,99."),
}
SPELLING: Flags = {
    "as_text": Flag("", "Compare labels and keys as typed: 0117 is not 117, nor A a.", bool),
    "ignore_case": Flag("", "Labels and keys that differ only in case are the same.", bool),
}
CELLS: Flags = {
    "invalid": Flag(
        "error|drop|wrong",
        "For a missing or undeclared cell. By default error. wrong counts a prediction as never "
        "right, and a value as 0.",
    ),
    "map": Flag("OLD=NEW,...", "Translate cells before any check."),
    "labels": Flag("LIST", "Every valid label, in order: 0..3 or none,partial,full."),
    "round": Flag("", "Round predictions to the nearest label, ties up.", bool),
    "clip": Flag("", "Move predictions into the scale, however far outside it they lie.", bool),
} | SPELLING
JOIN: Flags = {
    "join": Flag("FILE", "Take columns from a second file, by key."),
    "on": Flag("COL,...", "The key columns."),
    "join_columns": Flag("NAME,...", "The columns of the joined file, if it has no header."),
}
TEXT: Flags = {
    "columns": Flag("NAME,...", "The columns of a file with no header."),
    "separator": Flag(
        "CHAR", "Or tab, or space for any run of blanks. By default the header tells."
    ),
    "quote": Flag("CHAR", "Or none, if quotes are plain text."),
    "escape": Flag("CHAR", "Makes the next character plain text."),
    "decimal": Flag("CHAR", "A comma, for numbers such as 2,5."),
    "thousands": Flag("CHAR", "The mark between groups of digits, such as the comma in 1,200."),
    "header_rows": Flag("N", "How many rows the header has. The first holds the names.", int),
    "last_row": Flag("totals|data", "Skip each file's last row as totals, or score it as data."),
    "records": Flag("NAME", "The list that holds the rows of a JSON document, such as samples."),
    "sheet": Flag("NAME", "The sheet of an Excel workbook, if several have data."),
    "encoding": Flag("NAME", "Of text that is not UTF-8, such as cp1252."),
}
OUTPUT: Flags = {
    "format": Flag(
        "table|json|csv|markdown",
        "By default table. json and csv have every figure in full.",
        Format,
    ),
    "html": Flag("FILE", "Also write a report, as one self-contained page."),
}
SAVE: Flags = {"save": Flag("FILE", "Save the tally, to merge it later.")}
THREADS: Flags = {
    "threads": Flag("N", "By default CROSSTALLY_NUM_THREADS, or else every CPU available.", int)
}
RUNNING: Flags = THREADS | {
    "scheduler": Flag("ADDRESS", "Read the log on a Dask cluster's workers.")
}

RUNS: Flags = {
    "id": Flag("COL,...", "The columns that identify a question.", is_required=True),
    "value": Flag("COL,...", "Columns of numbers or booleans. Several columns are several runs."),
    "truth": Flag("COL", "Or else a column of true labels."),
    "predicted": Flag("COL,...", "With it, a question's value is whether these agree with it."),
    "run": Flag("COL", "The column that names each row's run. By default each file is one."),
    "by": Flag("COL,...", "Compare in each group, and in all groups pooled."),
    "samples": Flag("", "A question may have several rows, which are averaged.", bool),
}
RUN_FIGURES: Flags = {
    "pass_at": Flag("K,...", "Of runs: add pass@k. It implies --samples."),
    "best": Flag("high|low", "Of runs: which values are better. By default high."),
    "changes": Flag(
        "FILE", "Of runs: write the questions that differ from the baseline, worst first."
    ),
}
CONTEST: Flags = CLASSES | {
    "baseline": Flag("RUN", "Set each other run against it. By default there is every pair."),
    "metrics": Flag("NAME,...", "Confusion metrics to add, with --truth and --predicted."),
}
ROBUST_INTERVALS: Flags = INTERVALS | {"interval": Flag("robust", "The only choice.")}
RUN_INTERVALS: Flags = ROBUST_INTERVALS | {"ci": Flag("[LEVEL]", "By default 0.95.", float)}

RATINGS: Flags = {
    "raters": Flag("GLOB,...", "A column for each rater, such as 'rater_*'. A blank is no error."),
    "id": Flag("COL,...", "Or else there is a row for each rating, and these identify the item."),
    "rater": Flag("COL", "With --id: who gave the rating."),
    "rating": Flag("COL", "With --id: the rating."),
}
DISTANCES: Flags = {
    "level": Flag(
        "nominal|ordinal|interval|ratio", "Of raters: alpha's level. By default nominal."
    ),
    "weighting": Flag(
        "linear|quadratic", "Of raters: near labels get part of the credit in the other metrics."
    ),
}
RATER_FIGURES: Flags = {
    "metrics": Flag(
        "NAME,...", "Any of agreement, fleiss_kappa, gwet_ac, krippendorff_alpha. By default all."
    ),
    **DISTANCES,
    "pairs": Flag("", "Add kappa for each two raters, on the items that they share.", bool),
    **MEANS,
    "require": Flag(
        "RULE",
        "Exit with 1 unless it holds in every group, as in 'krippendorff_alpha>=0.8' or "
        "'fleiss_kappa.low>0.6'. May be repeated.",
        list,
    ),
}
RATER_CELLS: Flags = CELLS | {
    "invalid": Flag("error|drop", "For a rating that is not in --labels. By default error."),
    "round": Flag("", "Round ratings to the nearest label, ties up.", bool),
}

CLUSTERINGS: Flags = {
    "features": Flag("GLOB,...", "The columns that were clustered.", is_required=True),
    "assignments": Flag(
        "GLOB,...",
        "Columns of cluster ids. Those that end in the same number are compared.",
        is_required=True,
    ),
    "noise": Flag("ID", "A cluster id to leave out, such as -1, or none if every id is a cluster."),
    "standardize": Flag(
        "", "Scale each feature by its mean and standard deviation in the --train split.", bool
    ),
    "metrics": Flag(
        "NAME,...",
        "Any of davies_bouldin, cluster_kappa, calinski_harabasz, adjusted_rand, smallest_cluster, "
        "size. By default the first two.",
    ),
}
SELECTION: Flags = {
    "by": Flag("COL", "The column that names each row's split."),
    "train": Flag("VALUE", "The split on which a clustering is selected."),
    "min_kappa": Flag(
        "KAPPA", "How well a candidate must agree with its partners. By default 0.8.", float
    ),
    "min_size": Flag("N|P%", "Rule out candidates that have a smaller cluster, such as 50 or 1%."),
    "require": Flag(
        "RULE",
        "With 'confirmed', exit with 1 unless a selection is. A rule such as 'davies_bouldin<1' "
        "must hold for every column in every split, selected or not. May be repeated.",
        list,
    ),
}
CLUSTER_INTERVALS: Flags = {x: flag for x, flag in ROBUST_INTERVALS.items() if x != "unit"}
CLUSTER_CELLS: Flags = SPELLING | {
    "invalid": Flag("error|drop", "For a missing feature or id. By default error.")
}

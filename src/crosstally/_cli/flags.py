"""The flags, each declared once. A flag's parameter has the name of the keyword that it sets."""

import enum
from typing import Annotated, Any

import typer

from crosstally._formulas.labels import METRICS
from crosstally._version import __version__


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"crosstally {__version__}")
        raise typer.Exit


Logs = Annotated[
    list[str],
    typer.Argument(
        metavar="LOG...",
        help="CSV, JSON Lines, Parquet or Arrow files, globs or folders. - is standard input.",
    ),
]

Truth = Annotated[str, _option("COL", "The column of true labels.")]
Predicted = Annotated[list[str], _option("COL,...", "The columns to score against the truth.")]
By = Annotated[list[str] | None, _option("COL,...", "Score each group, and all groups pooled.")]
Metrics = Annotated[
    list[str] | None,
    _option(
        "NAME,...",
        f"Any of {', '.join(METRICS)}. By default the first five, and quadratic_kappa for more "
        "than two ordered labels.",
    ),
]
Labels = Annotated[
    str | None, _option("LIST", "Every valid label, in order: 0..3 or none,partial,full.")
]
Weight = Annotated[str | None, _option("COL", "A column of row weights.")]
MeanOver = Annotated[
    str | None, _option("COL", "Add the plain and the Fisher mean over this --by column.")
]
Invalid = Annotated[
    str,
    typer.Option(
        metavar="error|drop|wrong",
        help="For a missing or undeclared label. wrong counts such a prediction as never right.",
    ),
]
Map = Annotated[list[str] | None, _option("OLD=NEW,...", "Translate labels before any check.")]
Round = Annotated[
    bool, typer.Option("--round", help="Round predictions to the nearest label, ties up.")
]
Join = Annotated[str | None, _option("FILE", "Take columns from a second file, by key.")]
On = Annotated[list[str] | None, _option("COL,...", "The key columns of --join.")]
Ci = Annotated[float | None, _option("[LEVEL]", "Add confidence intervals, by default at 0.95.")]
Unit = Annotated[
    str | None, _option("COL", "For intervals, resample whole units, such as students.")
]
Resamples = Annotated[int, typer.Option(metavar="N", help="For bootstrap intervals.")]
Seed = Annotated[int, typer.Option(metavar="N", help="For bootstrap intervals.")]
Baseline = Annotated[str | None, _option("COL", "Give each subject's paired difference from it.")]
Require = Annotated[
    list[str] | None,
    _option(
        "RULE",
        "Exit with 1 unless it holds in every group: METRIC[LABEL][.diff][.low|.high], then a "
        "comparison, as in 'kappa>=0.7'. May be repeated.",
    ),
]
Save = Annotated[str | None, _option("FILE", "Save the counts, to merge them later.")]
Saved = Annotated[list[str], typer.Argument(metavar="SAVED...", help="Files from --save.")]

Features = Annotated[list[str], _option("GLOB,...", "The columns that were clustered.")]
Assignments = Annotated[
    list[str],
    _option("GLOB,...", "Columns of cluster ids. Those that end in the same number are compared."),
]
Split = Annotated[str | None, _option("COL", "The column that names each row's split.")]
Train = Annotated[str | None, _option("VALUE", "The split on which a clustering is selected.")]
MinKappa = Annotated[
    float, typer.Option(metavar="KAPPA", help="How well a candidate must agree with its partners.")
]
ClusterRules = Annotated[
    list[str] | None,
    _option(
        "RULE",
        "Exit with 1 unless it holds for every column in every split, selected or not: "
        "'cluster_kappa>=0.8' or 'davies_bouldin<1'. May be repeated.",
    ),
]
Noise = Annotated[str | None, _option("ID", "A cluster id to leave out, such as -1.")]
InvalidRows = Annotated[
    str, typer.Option(metavar="error|drop", help="What a missing feature or cluster id gets.")
]

Scheduler = Annotated[str | None, _option("ADDRESS", "Read the log on a Dask cluster's workers.")]
Encoding = Annotated[
    str | None, _option("NAME", "Of text files that are not UTF-8, such as cp1252.")
]
OutputFormat = Annotated[Format, typer.Option(help="csv and json have every figure in full.")]
Html = Annotated[str | None, _option("FILE", "Also write a report, as one self-contained page.")]
Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
]
Threads = Annotated[
    int | None, _option("N", "By default CROSSTALLY_NUM_THREADS, or else every CPU available.")
]
Missing = Annotated[list[str] | None, _option("LIST", "More cells that are missing, such as 0,99.")]
AsText = Annotated[
    bool, typer.Option("--as-text", help="Compare labels as typed, so that 0117 is not 117.")
]
Columns = Annotated[str | None, _option("NAME,...", "The columns of a text file with no header.")]
JoinColumns = Annotated[str | None, _option("NAME,...", "The same for the joined file.")]
Separator = Annotated[str | None, _option("CHAR", "Or tab, or space for any run of blanks.")]
Quote = Annotated[str | None, _option("CHAR", "Or none, if quotes are plain text.")]
Escape = Annotated[str | None, _option("CHAR", "Makes the next character plain text.")]
DecimalMark = Annotated[str | None, _option("CHAR", "A comma, for numbers such as 2,5.")]

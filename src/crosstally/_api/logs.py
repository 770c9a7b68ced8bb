"""Score logs. Each command is one call of a function here."""

import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ParamSpec

from crosstally._api.results import Results
from crosstally._api.saved import LogTally, named_tallies, tally_entries
from crosstally._commands.clusters.judging import judge_clusterings
from crosstally._commands.clusters.plan import ClusterPlan, ClusterQuestions
from crosstally._commands.clusters.selection import Procedure
from crosstally._commands.compare.tallying import (
    FILE_RUN,
    RunKeys,
    column_that_differs,
    plan_comparison,
)
from crosstally._commands.compare.verdict import Contest, judge_runs
from crosstally._commands.inputs import Inputs
from crosstally._commands.merge import merge_runs
from crosstally._commands.options import flag_of
from crosstally._commands.plan import Plan
from crosstally._commands.questions import Questions
from crosstally._commands.recipe import Recipe
from crosstally._commands.score import answer, tally_log
from crosstally._destinations import OutputKind, check_destination, write_atomically
from crosstally._errors import InputError, accepting_ambiguous, noting_warnings
from crosstally._kernels.pool import thread_count
from crosstally._report.records import changes_text
from crosstally._results.outcome import Outcome
from crosstally._running.runner import Progress, Runner
from crosstally._tallies.log import LogCells

Names = str | Sequence[str]
_Options = ParamSpec("_Options")


def _command(call: Callable[_Options, Results]) -> Callable[_Options, Results]:
    """Its results keep the warnings that it gave."""

    @functools.wraps(call)
    def run(*arguments: _Options.args, **keywords: _Options.kwargs) -> Results:
        with noting_warnings() as given:
            results = call(*arguments, **keywords)
        results._outcome.warnings = list(dict.fromkeys(given))
        return results

    return run


@_command
def score(
    source: Any,
    *,
    truth: str | None = None,
    predicted: Names | None = None,
    value: Names | None = None,
    probability: Names | None = None,
    positive: Any = None,
    average: str | None = None,
    class_columns: Names | None = None,
    digits: int | None = None,
    continuous: bool = False,
    scale: Any = None,
    second: Names | None = None,
    by: Names | None = None,
    subgroup: Names | None = None,
    min_n: int | None = None,
    metrics: Names | None = None,
    labels: Any = None,
    weight: str | None = None,
    mean_over: str | None = None,
    invalid: str = "error",
    map: Any = None,
    round: bool = False,
    clip: bool = False,
    join: Any = None,
    on: Names | None = None,
    ci: float | bool | None = None,
    unit: str | None = None,
    interval: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    baseline: str | None = None,
    require: Names | None = None,
    save: Any = None,
    where: Names | None = None,
    missing: Any = None,
    as_text: bool = False,
    ignore_case: bool = False,
    join_columns: Names | None = None,
    columns: Names | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header_rows: int | None = None,
    last_row: str | None = None,
    records: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Results:
    """Score each `predicted` column against `truth`, in one pass over the log.

    With `value` in place of those two, give the mean of each column of numbers. A figure with a
    zero denominator is None, with a note. A list may also be one text with commas.

    Parameters
    ----------
    source : a path, a glob or a folder, or a list of them; a pandas, Polars, Arrow or Dask table; a
        dict of columns; or a list of dicts. An Arrow stream or an iterable of tables works too.
    truth : the column of true labels.
    predicted : the columns to score against it. Each is a subject.
    value : columns of numbers or booleans. Each is a subject.
    probability : in place of `predicted`, columns of probabilities or scores. Each is a subject.
    positive : the class that probabilities are about, by default 1 or true. With `predicted`, the
        class whose value a per-class metric has when no class is named.
    average : "macro" for the mean over classes there.
    class_columns : or else one subject's columns, as names or globs, each named after its class.
    digits : round scores to so many decimals before they are ranked, to save memory.
    continuous : whether `truth` and `predicted` are numbers, and not classes.
    scale : the lowest and the highest score, as a pair or as text such as "1..6". Each may be a
        column. Predictions are trimmed to it, or with `round` take its labels.
    second : columns of more human ratings, which may be blank. They add their own rows, each
        subject's difference from the first of them, and `prmse`.
    by : columns whose combinations are scored apart, and pooled.
    subgroup : columns whose values, each on its own, are scored within each group. It adds `dsm`.
    min_n : result rows with a smaller `n` are shown, but not gated.
    weight : a column of row weights.
    unit : a column of units, such as students, whose rows are not independent.
    baseline : a column from which each subject gets a paired difference.
    labels : every valid label, in order, as a list or as text such as "0..3".
    invalid : for a missing or undeclared cell, "error", "drop", or "wrong" to count it against its
        subject.
    map : translations of cells, as a dict or as text such as "Tie=0".
    round : whether to round predictions to the nearest label, ties up.
    clip : whether to move a prediction into the scale, however far outside it lies.
    as_text : whether to compare labels as typed, so that 0117 is not 117.
    ignore_case : whether labels and keys that differ only in case are the same.
    join, on : a second log, and the key columns by which to take columns from it.
    join_columns : as `columns`, for the joined file.
    metrics : the metrics' names. By default those of the kind of scoring.
    mean_over : one of the `by` columns, to add the plain and the Fisher mean over it.
    ci : True for 95% intervals, or their level.
    interval : "robust", the default, holds on small and nearly perfect samples too. For labels,
        "textbook" matches published digits. It turns intervals on.
    resamples, seed : of bootstrap intervals.
    require : rules that every group must meet, such as "kappa>=0.7". See `Results.passed`.
    save : a file in which to keep the tally, for `merge`.
    where : keep only the rows that meet these rules, such as "split!=train" or "seconds<60".
    missing : more cells that count as missing, such as [0, 99].
    columns : the names of the columns, for a text file with no header.
    separator : one character, "tab", or "space" for any run of blanks. By default the header tells.
    quote : the quote character, or "none".
    escape : a character that makes the next one plain text.
    decimal : "," for numbers such as 2,5.
    thousands : the mark between groups of digits, such as "," for 1,200.
    header_rows : how many rows the header has. The first of them holds the names.
    last_row : "totals" to skip a file's last row, or "data" to score it.
    records : the list that holds the rows of a JSON document, such as "samples".
    sheet : the sheet of an Excel workbook, if several have data.
    encoding : of text that is not UTF-8, such as "cp1252".
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.
    scheduler : a Dask `Client` or its address, to read the log on its workers.
    progress : called with the share that has been read, or with None if the size is not known.

    >>> log = {"human": [0, 1, 2, 2], "model": [0, 1, 2, 1]}
    >>> results = score(log, truth="human", predicted="model", metrics="quadratic_kappa")
    >>> results.to_dicts()[0]["value"]
    0.8
    """
    return _scored("score", dict(locals()))


@_command
def raters(
    source: Any,
    *,
    raters: Names | None = None,
    id: Names | None = None,
    rater: str | None = None,
    rating: str | None = None,
    level: str = "nominal",
    weighting: str | None = None,
    pairs: bool = False,
    by: Names | None = None,
    subgroup: Names | None = None,
    min_n: int | None = None,
    metrics: Names | None = None,
    labels: Any = None,
    weight: str | None = None,
    mean_over: str | None = None,
    invalid: str = "error",
    map: Any = None,
    round: bool = False,
    clip: bool = False,
    join: Any = None,
    on: Names | None = None,
    ci: float | bool | None = None,
    unit: str | None = None,
    interval: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    require: Names | None = None,
    save: Any = None,
    where: Names | None = None,
    missing: Any = None,
    as_text: bool = False,
    ignore_case: bool = False,
    join_columns: Names | None = None,
    columns: Names | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header_rows: int | None = None,
    last_row: str | None = None,
    records: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Results:
    """Give the `agreement`, `fleiss_kappa`, `gwet_ac` and `krippendorff_alpha` of many raters.

    A blank is a rating that was not given, and `n` counts the items that have one. Where no item
    has two ratings a figure is None, with a note.

    Parameters
    ----------
    source : as for `score`.
    raters : a column for each rater, as names or globs.
    id, rater, rating : or else, with a row for each rating, the columns that identify the item, and
        those of the rater and the rating.
    level : alpha's: "nominal", "ordinal", "interval" or "ratio".
    weighting : the others': "linear" or "quadratic", to give near labels part of the credit.
    pairs : whether to add Cohen's `kappa` for each two raters, on the items that they share.
    by : columns whose combinations are scored apart, and pooled.
    subgroup : columns whose values, each on its own, are scored within each group.
    min_n : result rows with a smaller `n` are shown, but not gated.
    weight : with `raters`, a column that says how many items a row stands for.
    unit : a column of units, such as documents, whose items are not independent.
    labels : every valid label, in order, as a list or as text such as "0..3".
    invalid : for a rating that is not declared, "error" or "drop".
    map : translations of cells, as a dict or as text such as "Tie=0".
    round : whether to round ratings to the nearest label, ties up.
    clip : whether to move a prediction into the scale, however far outside it lies.
    as_text : whether to compare labels as typed, so that 0117 is not 117.
    ignore_case : whether labels and keys that differ only in case are the same.
    join, on : a second log, and the key columns by which to take columns from it.
    join_columns : as `columns`, for the joined file.
    metrics : the metrics' names. By default all four.
    mean_over : one of the `by` columns, to add the plain and the Fisher mean over it.
    ci : True for 95% intervals, or their level.
    interval : only "robust".
    resamples, seed : of bootstrap intervals.
    require : rules that every group must meet, such as "krippendorff_alpha>=0.8".
    save : a file in which to keep the tally, for `merge`.
    where : keep only the rows that meet these rules, such as "split!=train" or "seconds<60".
    missing : more cells that count as missing, such as [0, 99].
    columns : the names of the columns, for a text file with no header.
    separator : one character, "tab", or "space" for any run of blanks. By default the header tells.
    quote : the quote character, or "none".
    escape : a character that makes the next one plain text.
    decimal : "," for numbers such as 2,5.
    thousands : the mark between groups of digits, such as "," for 1,200.
    header_rows : how many rows the header has. The first of them holds the names.
    last_row : "totals" to skip a file's last row, or "data" to score it.
    records : the list that holds the rows of a JSON document, such as "samples".
    sheet : the sheet of an Excel workbook, if several have data.
    encoding : of text that is not UTF-8, such as "cp1252".
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.
    scheduler : a Dask `Client` or its address, to read the log on its workers.
    progress : called with the share that has been read, or with None if the size is not known.

    >>> log = {"a": [1, 1, 2], "b": [1, 2, 2], "c": [1, None, 2]}
    >>> raters(log, raters="a,b,c", metrics="krippendorff_alpha").to_dicts()[0]["value"]
    0.5625
    """
    options = dict(locals())
    if (raters is None) == all(name is None for name in (id, rater, rating)):
        raise InputError(
            "Name a column for each rater with --raters, or else, for a row for each rating, "
            "--id, --rater and --rating."
        )
    if raters is None and rating is None:
        raise InputError("--rating is needed too.")
    return _scored("raters", options)


def _scored(command: str, options: Mapping[str, Any]) -> Results:
    inputs, is_saved = Inputs(options), options["save"] is not None
    plan = Plan.from_options(options, inputs.column_names)
    questions = Questions.from_options(options, plan)
    plan = replace(plan, has_intervals=bool(questions.intervals) or is_saved)
    runner, files = Runner.from_options(options), inputs.files
    _check_destinations(options, files)
    tally = tally_log(inputs, plan, runner, is_saved=is_saved)
    outcome = answer(tally, plan, questions, is_saved=is_saved)
    return _concluded(outcome, tally, Recipe.from_options(command, options, files), options)


@_command
def compare(
    source: Any,
    *,
    id: Names,
    value: Names | None = None,
    truth: str | None = None,
    predicted: Names | None = None,
    run: str | None = None,
    baseline: Any = None,
    by: Names | None = None,
    unit: str | None = None,
    samples: bool = False,
    pass_at: Any = None,
    best: str = "high",
    changes: Any = None,
    positive: Any = None,
    average: str | None = None,
    metrics: Names | None = None,
    labels: Any = None,
    invalid: str = "error",
    map: Any = None,
    round: bool = False,
    clip: bool = False,
    join: Any = None,
    on: Names | None = None,
    ci: float | bool | None = None,
    interval: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    require: Names | None = None,
    save: Any = None,
    where: Names | None = None,
    missing: Any = None,
    as_text: bool = False,
    ignore_case: bool = False,
    join_columns: Names | None = None,
    columns: Names | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header_rows: int | None = None,
    last_row: str | None = None,
    records: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Results:
    """Pair benchmark runs by question, and give a leaderboard and the differences between them.

    Each run gets its `mean`, `stderr` and `rank`. Each pair gets the mean of its differences, their
    `stderr`, `wins`, `losses`, a paired `p`, and `p_holm`. A pair with no question in common is
    None, with a note. A run is a value of `run`; or else each of several columns; or else each log,
    or each file of a lone folder or glob.

    Parameters
    ----------
    source : as for `score`. In a path, `{name}` matches as `*` does, and gives a column.
    id : the columns that identify a question.
    value : columns of numbers or booleans.
    truth, predicted : or else columns of labels. A question's value is whether they agree.
    run : the column that names each row's run.
    baseline : the run against which each other is set. By default there is every pair.
    by : columns whose combinations are compared apart, and pooled.
    unit : a column of units, such as passages, whose questions are not independent.
    samples : whether a question may have several rows, which are averaged.
    pass_at : each k for which to give pass@k. It implies `samples`.
    best : "high", or "low" for a value such as a cost.
    changes : a file for `Results.changes`, as CSV, or as JSON Lines if it ends in .jsonl.
    positive, average : as for `score`.
    metrics : confusion metrics to add, with `truth` and `predicted`.
    invalid : for a bad cell, or a question that a run lacks: "error", "drop", or "wrong" for 0.
    ci : the level of the intervals, by default 0.95, or False for none.
    interval : only "robust".
    require : rules that each run but the baseline must meet, such as "mean.diff.low>-0.02".
    labels : every valid label, in order, as a list or as text such as "0..3".
    map : translations of cells, as a dict or as text such as "Tie=0".
    round : whether to round predictions to the nearest label, ties up.
    clip : whether to move a prediction into the scale, however far outside it lies.
    as_text : whether to compare labels as typed, so that 0117 is not 117.
    ignore_case : whether labels and keys that differ only in case are the same.
    join, on : a second log, and the key columns by which to take columns from it.
    join_columns : as `columns`, for the joined file.
    resamples, seed : of bootstrap intervals.
    save : a file in which to keep the tally, for `merge`.
    where : keep only the rows that meet these rules, such as "split!=train" or "seconds<60".
    missing : more cells that count as missing, such as [0, 99].
    columns : the names of the columns, for a text file with no header.
    separator : one character, "tab", or "space" for any run of blanks. By default the header tells.
    quote : the quote character, or "none".
    escape : a character that makes the next one plain text.
    decimal : "," for numbers such as 2,5.
    thousands : the mark between groups of digits, such as "," for 1,200.
    header_rows : how many rows the header has. The first of them holds the names.
    last_row : "totals" to skip a file's last row, or "data" to score it.
    records : the list that holds the rows of a JSON document, such as "samples".
    sheet : the sheet of an Excel workbook, if several have data.
    encoding : of text that is not UTF-8, such as "cp1252".
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.
    scheduler : a Dask `Client` or its address, to read the log on its workers.
    progress : called with the share that has been read, or with None if the size is not known.

    >>> log = {"q": [1, 2, 3, 4], "old": [1, 0, 0, 1], "new": [1, 1, 1, 0]}
    >>> results = compare(log, id="q", value="old,new", baseline="old")
    >>> {row["metric"]: row["value"] for row in results.to_dicts() if row["versus"]}["wins"]
    2.0
    >>> [change["id.q"] for change in results.changes()]
    ['4', '2', '3']
    """
    options = dict(locals())
    inputs = Inputs(options)
    plan, keys = plan_comparison(options, inputs)
    contest = Contest.from_options(options, plan, keys)
    runner, files = Runner.from_options(options), inputs.files
    _check_destinations(options, files)
    tally = tally_log(inputs, plan, runner, is_saved=save is not None)
    tally.options = {**keys.options(), **tally.options}
    explain = functools.partial(column_that_differs, inputs.log, plan)
    outcome = judge_runs(tally, plan, keys, contest, explain)
    return _concluded(outcome, tally, Recipe.from_options("compare", options, files), options)


@_command
def merge(
    source: Any,
    *,
    metrics: Names | None = None,
    mean_over: str | None = None,
    ci: float | bool | None = None,
    unit: str | None = None,
    interval: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    baseline: str | None = None,
    require: Names | None = None,
    min_n: int | None = None,
    save: Any = None,
    pass_at: Any = None,
    best: str | None = None,
    changes: Any = None,
    positive: Any = None,
    average: str | None = None,
    level: str | None = None,
    weighting: str | None = None,
    threads: int | None = None,
) -> Results:
    """The results of scoring all the rows behind some saved tallies at once.

    Parameters
    ----------
    source : a path, a glob or a `LogTally`, or a list of these.
    unit, best : these can only repeat what was saved.
    baseline : the same for tallies of `score`. For those of `compare`, any run.
    pass_at, changes : as in `compare`.
    positive, average : as in `score` with `predicted`.
    level, weighting : as in `raters`. By default those that were saved.
    metrics : the metrics' names. By default those of the kind of scoring.
    mean_over : one of the `by` columns, to add the plain and the Fisher mean over it.
    ci : True for 95% intervals, or their level.
    interval : "robust", the default, holds on small and nearly perfect samples too. For labels,
        "textbook" matches published digits. It turns intervals on.
    resamples, seed : of bootstrap intervals.
    require : rules that every group must meet, such as "kappa>=0.7". See `Results.passed`.
    min_n : result rows with a smaller `n` are shown, but not gated.
    save : a file in which to keep the tally, for `merge`.
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for day, said in enumerate([0, 1]):
    ...         _ = score({"t": [1], "p": [said]}, truth="t", predicted="p", save=f"{folder}/{day}")
    ...     merge(f"{folder}/*", metrics="accuracy").to_dicts()[0]["value"]
    0.5
    """
    options = dict(locals())
    entries = tally_entries(source)
    tally = merge_runs(named_tallies(entries))
    asked = {name: options[name] for name in ("level", "weighting") if options[name] is not None}
    if asked and "level" not in tally.options:
        raise InputError(f"{flag_of(next(iter(asked)))} goes only with tallies of raters.")
    plan, of_runs = Plan.from_options({**tally.options, **asked}), "run" in tally.options
    for name in ("unit", "best" if of_runs else "baseline"):
        if options[name] not in (None, saved := tally.options[name]):
            was = "there was none" if saved is None else f"it was {saved!r}"
            raise InputError(f"--{name} is fixed when a tally is saved, and here {was}.")
    for name in ("mean_over", "min_n") if of_runs else ("pass_at", "best", "changes"):
        if options[name] is not None:
            relation = "does not go" if of_runs else "goes only"
            raise InputError(f"{flag_of(name)} {relation} with tallies of compare.")
    files = [os.path.realpath(entry) for entry in entries if isinstance(entry, str)]
    _check_destinations({"changes": changes}, files)
    _check_destinations(options, ())  # The sum may replace one of its tallies.
    saved = dict(tally.options)
    with accepting_ambiguous(tally.has_unchecked_rows):
        if of_runs:
            keys = RunKeys.from_saved(tally.options)
            saved |= {"by": keys.by, "run": None if keys.run == FILE_RUN else keys.run}
            outcome = judge_runs(
                tally, plan, keys, Contest.from_options(options, plan, keys), lambda _: None
            )
        else:
            outcome = answer(
                tally, plan, Questions.from_options(options, plan), is_saved=save is not None
            )
    return _concluded(outcome, tally, Recipe.from_options("merge", options, files, saved), options)


def _check_destinations(options: Mapping[str, Any], inputs: Collection[str]) -> None:
    kinds: dict[str, OutputKind] = {"save": "tally", "changes": "changes"}
    paths = [(options[name], kinds[name]) for name in kinds if options.get(name) is not None]
    if len({check_destination(path, inputs, kind) for path, kind in paths}) < len(paths):
        raise InputError("--save and --changes must be different files.")


def _concluded(
    outcome: Outcome, tally: LogCells, recipe: Recipe, options: Mapping[str, Any]
) -> Results:
    """Write the files that were asked for. They come last, so that a refused run writes nothing."""
    if options["save"] is not None:
        LogTally(tally).save(options["save"])
    results = Results(outcome, recipe, thread_count(options["threads"]))
    if (path := options.get("changes")) is not None:
        write_atomically(path, changes_text(results.changes(), os.fspath(path)).encode(), "changes")
    return results


@_command
def clusters(
    source: Any,
    *,
    features: Names,
    assignments: Names,
    by: str | None = None,
    train: Any = None,
    min_kappa: float = 0.8,
    min_size: int | str | None = None,
    standardize: bool | None = None,
    metrics: Names | None = None,
    ci: float | bool | None = None,
    interval: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    join: Any = None,
    on: Names | None = None,
    join_columns: Names | None = None,
    noise: Any = None,
    as_text: bool = False,
    ignore_case: bool = False,
    invalid: str = "error",
    require: Names | None = None,
    where: Names | None = None,
    missing: Any = None,
    columns: Names | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header_rows: int | None = None,
    last_row: str | None = None,
    records: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Results:
    """Give each assignment column's Davies-Bouldin index, compare them by kappa, and select one.

    Columns whose names end in the same number are partners. The selection is the lowest index on
    the `train` split among the columns that reach `min_kappa` with every partner, or None.

    Parameters
    ----------
    source : a path, a glob or a folder, or a list of them; a pandas, Polars, Arrow or Dask table; a
        dict of columns; or a list of dicts.
    features : the columns that were clustered, as names or globs.
    assignments : the columns of cluster ids, as names or globs.
    by : the column that names each row's split.
    train : the split on which a clustering is selected.
    min_kappa : how well a candidate must agree with its partners.
    min_size : the fewest rows that a candidate's clusters may have, such as 50 or "1%".
    standardize : whether to scale each feature by its mean and standard deviation in `train`.
    metrics : the metrics' names. By default "davies_bouldin" and "cluster_kappa".
    ci : True for 95% intervals of `cluster_kappa`, or their level.
    interval : only "robust".
    resamples, seed : of bootstrap intervals.
    join, on : a second log, and the key columns by which to take columns from it.
    join_columns : as `columns`, for the joined file.
    noise : a cluster id to leave out, such as -1, or "none" if every id is a cluster.
    as_text : whether to compare ids and splits as typed, so that 07 is not 7.
    ignore_case : whether ids and splits that differ only in case are the same.
    invalid : for a missing feature or id, "error" or "drop".
    require : rules that every column must meet in every split, such as "cluster_kappa>=0.8", or
        "confirmed" for a selection that is.
    where : keep only the rows that meet these rules, such as "split!=train" or "seconds<60".
    missing : more cells that count as missing, such as [0, 99].
    columns : the names of the columns, for a text file with no header.
    separator : one character, "tab", or "space" for any run of blanks. By default the header tells.
    quote : the quote character, or "none".
    escape : a character that makes the next one plain text.
    decimal : "," for numbers such as 2,5.
    thousands : the mark between groups of digits, such as "," for 1,200.
    header_rows : how many rows the header has. The first of them holds the names.
    last_row : "totals" to skip a file's last row, or "data" to score it.
    records : the list that holds the rows of a JSON document, such as "samples".
    sheet : the sheet of an Excel workbook, if several have data.
    encoding : of text that is not UTF-8, such as "cp1252".
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.
    scheduler : a Dask `Client` or its address, to read the log on its workers.
    progress : called with the share that has been read, or with None if the size is not known.

    >>> log = {"x": [0, 2, 10, 14], "kmeans_2": [0, 0, 1, 1], "som_2": [1, 1, 0, 0]}
    >>> clusters(log, features="x", assignments="*_2").selection
    {'subject': 'kmeans_2', 'confirmed': None, 'smallest': 2}
    """
    options = dict(locals())
    asked, procedure = ClusterQuestions.from_options(options), Procedure.from_options(options)
    runner = Runner.from_options(options)
    inputs = Inputs(options, reread_because="clusters needs two passes over the log")
    plan = ClusterPlan.from_options(options, inputs)
    outcome = judge_clusterings(inputs, plan, procedure, asked, runner)
    return Results(outcome, Recipe.from_options("clusters", options, inputs.files), runner.threads)

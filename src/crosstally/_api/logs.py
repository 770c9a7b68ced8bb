"""Score logs. Each command is one call of a function here."""

import os
from collections.abc import Sequence
from typing import Any

from crosstally._api.results import Results
from crosstally._api.saved import LogTally, named_tallies, tally_entries
from crosstally._commands.clusters.judging import check_columns, check_rules, judge_clusterings
from crosstally._commands.clusters.passes import ClusterPlan
from crosstally._commands.clusters.selection import Procedure
from crosstally._commands.inputs import Inputs
from crosstally._commands.merge import merge_runs
from crosstally._commands.options import names_in, one_name
from crosstally._commands.questions import Questions
from crosstally._commands.recipe import Recipe
from crosstally._commands.score import answer, count_log
from crosstally._destinations import check_destination
from crosstally._encoding.rules import CellRules
from crosstally._errors import InputError
from crosstally._kernels.pool import thread_count
from crosstally._results.gates import parse_rules
from crosstally._results.outcome import Outcome
from crosstally._running.runner import Progress, Runner
from crosstally._sources.names import expand
from crosstally._tallies.log import LogCounts, Plan

Names = str | Sequence[str]


def score(
    source: Any,
    *,
    truth: str,
    predicted: Names,
    by: Names | None = None,
    metrics: Names | None = None,
    labels: Any = None,
    weight: str | None = None,
    mean_over: str | None = None,
    invalid: str = "error",
    map: Any = None,
    round: bool = False,
    join: Any = None,
    on: Names | None = None,
    ci: float | bool | None = None,
    unit: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    baseline: str | None = None,
    require: Names | None = None,
    save: Any = None,
    missing: Any = None,
    as_text: bool = False,
    join_columns: Names | None = None,
    columns: Names | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Results:
    """Score each `predicted` column against `truth`, in one pass over the log.

    Each keyword is the flag of the same name in `crosstally score --help`. A list may also be one
    text with commas. A figure with a zero denominator is None, with a note. `progress` is called
    with the share that has been read, or with None if the log's size is not known.

    >>> log = {"human": [0, 1, 2, 2], "model": [0, 1, 2, 1]}
    >>> results = score(log, truth="human", predicted="model", metrics="quadratic_kappa")
    >>> results.to_dicts()[0]["value"]
    0.8
    """
    options = dict(locals())
    rules, truth = CellRules.from_options(options), one_name(truth or "", "--truth") or ""
    inputs = Inputs(options, rules, truth)
    plan = Plan(
        truth=truth,
        predicted=names_in(predicted, "--predicted", inputs.column_names, required=True),
        by=names_in(by, "--by", inputs.column_names),
        weight=one_name(weight, "--weight"),
        rules=rules,
        on=names_in(on, "--on", inputs.column_names),
        unit=one_name(unit, "--unit"),
        baseline=one_name(baseline, "--baseline"),
    )
    questions = Questions.from_options(options, plan)
    runner, files = Runner(thread_count(threads), progress, scheduler), inputs.files
    if save is not None:
        check_destination(save, files)
    tally = count_log(inputs.log, inputs.joined, plan, runner, is_saved=save is not None)
    outcome = _conclude(tally, questions, save)
    return Results(outcome, Recipe.from_options("score", options, files), runner.threads)


def merge(
    source: Any,
    *,
    metrics: Names | None = None,
    mean_over: str | None = None,
    ci: float | bool | None = None,
    unit: str | None = None,
    resamples: int = 2000,
    seed: int = 0,
    baseline: str | None = None,
    require: Names | None = None,
    save: Any = None,
    threads: int | None = None,
) -> Results:
    """The results of scoring all the rows behind some saved tallies at once.

    `source` is a path, a glob or a `LogTally`, or a list of these. The keywords are those of
    `score`, but `unit` and `baseline` can only repeat what was saved.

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
    for name in ("unit", "baseline"):
        if options[name] not in (None, saved := getattr(tally.plan, name)):
            raise InputError(f"--{name} is fixed when a tally is saved, and here it was {saved!r}.")
    outcome = _conclude(tally, Questions.from_options(options, tally.plan), save)
    files = [os.path.realpath(entry) for entry in entries if isinstance(entry, str)]
    recipe = Recipe.from_options("merge", options, files, tally.plan.choices)
    return Results(outcome, recipe, thread_count(threads))


def _conclude(tally: LogCounts, questions: Questions, save: Any) -> Outcome:
    """A run that is refused saves nothing."""
    outcome = answer(tally, questions, is_saved=save is not None)
    if save is not None:
        LogTally(tally).save(save)
    return outcome


def clusters(
    source: Any,
    *,
    features: Names,
    assignments: Names,
    by: str | None = None,
    train: Any = None,
    min_kappa: float = 0.8,
    noise: Any = None,
    invalid: str = "error",
    require: Names | None = None,
    missing: Any = None,
    columns: Names | None = None,
    separator: str | None = None,
    quote: str | None = None,
    escape: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Results:
    """Give each assignment column's Davies-Bouldin index, compare them by kappa, and select one.

    Columns whose names end in the same number are partners. The selection is the lowest index on
    the `train` split among the columns that reach `min_kappa` with every partner, or None. Each
    keyword is the flag of the same name in `crosstally clusters --help`.

    >>> log = {"x": [0, 2, 10, 14], "kmeans_2": [0, 0, 1, 1], "som_2": [1, 1, 0, 0]}
    >>> clusters(log, features="x", assignments="*_2").selection
    {'subject': 'kmeans_2', 'confirmed': None}
    """
    options = dict(locals())
    if invalid not in ("error", "drop"):
        raise InputError(f"--invalid must be 'error' or 'drop' for clusters, not {invalid!r}.")
    check_rules(rules := parse_rules(require))
    procedure = Procedure.from_options(train, min_kappa, by is not None)
    runner = Runner(thread_count(threads), progress, scheduler)
    cell_rules = CellRules.from_options(options)
    inputs = Inputs(options, cell_rules, reread_because="clusters needs two passes over the log")
    split = names_in(one_name(by, "--by"), "--by", inputs.column_names)
    if len(split) > 1:
        raise InputError("clusters takes one --by column, which names the splits.")
    feature_globs = names_in(features, "--features", inputs.column_names, required=True)
    assignment_globs = names_in(assignments, "--assignments", inputs.column_names, required=True)
    log = inputs.log
    if not (names := log.column_names([*feature_globs, *assignment_globs, *split])):
        raise InputError(f"{log.name} has no data rows.")
    plan = ClusterPlan(
        features=expand(feature_globs, names, "--features"),
        assignments=expand(assignment_globs, names, "--assignments"),
        by=split,
        noise=None if noise is None else cell_rules.option_cell(noise),
        rules=cell_rules,
    )
    check_columns(plan, names)
    outcome = judge_clusterings(log, plan, procedure, rules, runner)
    return Results(outcome, Recipe.from_options("clusters", options, log.files), runner.threads)

"""From a tally of runs to a leaderboard, the changes and a verdict."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosstally._commands.class_choice import ClassChoice
from crosstally._commands.compare.lineup import Explainer, Lineup, line_up
from crosstally._commands.compare.standings import Asked, Standings
from crosstally._commands.compare.tallying import RunKeys
from crosstally._commands.options import names_in
from crosstally._commands.plan import Plan
from crosstally._commands.score import account_for_rows
from crosstally._encoding.classes import NEEDS_ORDER
from crosstally._encoding.keys import key_text
from crosstally._errors import InputError, InputWarning, listing, shown, suggestion, warn
from crosstally._formulas import labels
from crosstally._formulas.metric import metric_named
from crosstally._formulas.runs import metrics_of_runs
from crosstally._kernels.jit import Codes, Floats
from crosstally._kinds.mismatches import check_cell_notes
from crosstally._results.gates import SIZE, Rule, apply_rules, need_bounds, parse_rules
from crosstally._results.intervals import Intervals, level_of
from crosstally._results.outcome import Comparison, Outcome
from crosstally._results.rows import Groups
from crosstally._tallies.log import LogCells

_MOST_PAIRED_FIGURES = 2_000_000


@dataclass(frozen=True)
class Contest:
    """What is asked of some runs. All but the baseline's name is checked before a log is read."""

    asked: Asked
    baseline: str | None
    rules: tuple[Rule, ...]
    classes: ClassChoice

    @classmethod
    def from_options(cls, options: Mapping[str, Any], plan: Plan, keys: RunKeys) -> "Contest":
        kind = plan.kind
        ks = _sample_sizes(options["pass_at"])
        own = metrics_of_runs(keys.best, ks)
        known = own | (labels.METRICS if kind.truth else {})
        for text in [*names_in(options["metrics"], "--metrics"), *_texts(options["require"])]:
            if (k := str(text).partition("pass@")[2]) and not any(k.startswith(str(x)) for x in ks):
                raise InputError(f"{shown(text)} needs its k in --pass-at.")
        rules = parse_rules(options["require"], known)
        chosen = tuple(
            metric_named(name, known) for name in names_in(options["metrics"], "--metrics")
        )
        wanted = dict.fromkeys([*chosen, *(rule.metric for rule in rules)])
        ci = options["ci"]
        intervals = Intervals.from_options(level_of(ci), options, ["robust"])
        baseline = None if options["baseline"] is None else key_text(options["baseline"])
        if baseline is not None and keys.run is not None:
            baseline = plan.key_rules.key(baseline)
        if baseline is None and options["changes"] is not None:
            raise InputError("--changes lists differences from a run, so it needs a --baseline.")
        for rule in rules:
            if rule.is_paired and baseline is None:
                raise rule.refusal(
                    "needs a --baseline, the run that the others must not fall under."
                )
        if keys.best == "low" and kind.rules.invalid == "wrong":
            raise InputError(
                "--invalid wrong scores a missing answer 0, which with --best low would be the "
                "best value. Use --invalid drop, or give such cells a penalty with --map."
            )
        asked = Asked(
            own,
            {f"pass@{k}": k for k in ks},
            [metric for metric in wanted if metric is not SIZE and metric.name not in own],
            None,
            intervals,
            has_intervals=ci is not False or need_bounds(rules),
            shows_absent=bool(rules) or baseline is not None,
        )
        return cls(asked, baseline, rules, ClassChoice.from_options(options, kind))


def _texts(option: Any) -> list[Any]:
    return [option] if isinstance(option, str) else list(option or ())


def _sample_sizes(option: Any) -> tuple[int, ...]:
    entries = (
        option.split(",")
        if isinstance(option, str)
        else option
        if isinstance(option, Iterable)
        else [option]
    )
    texts = [] if option is None else [str(entry).strip() for entry in entries]
    if not all(text.isdecimal() and int(text) > 0 for text in texts):
        raise InputError(f"--pass-at takes whole numbers from 1, not {shown(option)}.")
    return tuple(sorted(set(map(int, texts))))


def judge_runs(
    tally: LogCells, plan: Plan, keys: RunKeys, contest: Contest, explain: Explainer
) -> Outcome:
    rows = account_for_rows(tally, plan)
    if not any(rows["used"].values()):
        raise InputError(f"None of the {rows['read']:,} rows is valid.")
    check_cell_notes(plan.kind.rules, tally.notes)
    lineup = line_up(tally, plan.kind, keys, explain)
    asked = _checked(contest, lineup, tally)
    sections = [
        Standings(lineup, asked, None, lineup.groups, lineup.group, lineup.is_member).section()
    ]
    if keys.by:
        is_member = np.logical_or.reduce(lineup.is_member, axis=1, keepdims=True)
        sections.append(
            Standings(lineup, asked, "pooled", Groups({}, 1), 0 * lineup.group, is_member).section()
        )
    sections = contest.classes.apply(sections, contest.rules)
    gated = [
        x.with_blocks([b for b in x.blocks if b.subject != contest.baseline]) for x in sections
    ]
    gates = apply_rules(contest.rules, gated)
    if keys.run is not None:
        fates = {run: tally.account.of_run(run) for run in lineup.runs}
        rows |= {
            fate: {run: own[fate] for run, own in fates.items()}
            for fate in ("used", "invalid", "wrong")
        }
    rows["lacking"] = lineup.lacking
    level = asked.intervals.level
    changed = _changed(lineup, asked)
    changes = functools.partial(_changes, lineup, keys, asked, changed)
    comparison = Comparison(
        contest.baseline, 1 - level, changes, len(changed), _remarks(lineup, plan)
    )
    return Outcome(
        keys.by,
        sections,
        rows,
        None,
        level if asked.has_intervals else None,
        gates,
        comparison=comparison,
        is_macro=contest.classes.is_macro,
    )


def _checked(contest: Contest, lineup: Lineup, tally: LogCells) -> Asked:
    asked, runs, name = contest.asked, lineup.runs, contest.baseline
    if name is not None and name not in runs:
        raise InputError(f"There is no run {shown(name)} for --baseline. {suggestion(name, runs)}")
    if (
        name is None
        and len(runs) * (len(runs) - 1) // 2 * lineup.groups.count > _MOST_PAIRED_FIGURES
    ):
        raise InputError(
            f"Every pair of {len(runs):,} runs in {lineup.groups.count:,} groups is past the limit "
            f"of {_MOST_PAIRED_FIGURES:,} pairs. Name a --baseline."
        )
    spans = tally.notes.spans.values()
    if asked.pass_at and any(x.has_fractions or x.low < 0 or x.high > 1 for x in spans):
        raise InputError("--pass-at needs values that are 0 or 1. Translate the others with --map.")
    for metric in asked.label_metrics:
        if metric.needs_order and lineup.scale and lineup.scale.scores is None:
            raise InputError(f"{metric.name} {NEEDS_ORDER}")
    if name is not None and tally.options["invalid"] == "wrong":
        fates = tally.account.of_run(name)["wrong"] + tally.account.wrong[name]
        if wrong := fates + lineup.lacking[name]:
            warn(
                f"The baseline {shown(name)} has {wrong:,} answers that are absent or invalid and "
                "count as 0, which moves every difference from it. With --invalid drop, a "
                "difference uses only the questions that both have.",
                InputWarning,
            )
    return replace(asked, baseline=None if name is None else runs.index(name))


def _remarks(lineup: Lineup, plan: Plan) -> list[str]:
    remarks = []
    if lacking := [f"{run} {count:,}" for run, count in lineup.lacking.items() if count]:
        fate = "which score 0" if plan.kind.rules.invalid == "wrong" else "which are left out"
        more = f" and {len(lacking) - 8:,} more" if len(lacking) > 8 else ""
        remarks.append(f"Questions that a run lacks, {fate}: {', '.join(lacking[:8])}{more}.")
    if absent := [
        run for run, own in zip(lineup.runs, lineup.is_member, strict=True) if not own.all()
    ]:
        remarks.append(f"Not in every group: {listing(absent)}.")
    is_valid = ~np.isnan(lineup.values)
    if (is_valid != is_valid[0]).any():
        remarks.append(
            "The runs differ in their questions, so their means and ranks are not like for like. "
            "Each pair uses the questions that both have."
        )
    return remarks


def _gains(lineup: Lineup, asked: Asked) -> Floats:
    """How much better each run is than the baseline, on each question."""
    gaps: Floats = lineup.values - lineup.values[asked.baseline]
    return -gaps if asked.metrics["mean"].best == "low" else gaps


def _changed(lineup: Lineup, asked: Asked) -> Codes:
    """Places in the flattened matrix."""
    if asked.baseline is None:
        return np.empty(0, np.int64)
    larger = np.maximum(abs(lineup.values), abs(lineup.values[asked.baseline]))
    return np.flatnonzero(abs(_gains(lineup, asked)) > lineup.precision * larger)


def _changes(
    lineup: Lineup, keys: RunKeys, asked: Asked, changed: Codes, most: int | None
) -> list[dict[str, Any]]:
    if asked.baseline is None:
        raise InputError("Changes are differences from a run, so they need a --baseline.")
    order = _gains(lineup, asked).ravel()[changed].argsort(kind="stable")[:most]
    run, question = np.divmod(changed[order], lineup.questions.count)
    columns = {
        f"{'group' if name in keys.by else 'id'}.{name}": key[question].tolist()
        for name, key in lineup.questions.keys.items()
    }
    own, theirs = lineup.values[run, question], lineup.values[asked.baseline, question]
    columns["subject"] = [lineup.runs[at] for at in run.tolist()]
    columns["versus"] = [lineup.runs[asked.baseline]] * len(run)
    columns |= {
        "value": own.tolist(),
        "baseline_value": theirs.tolist(),
        "difference": (own - theirs).tolist(),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

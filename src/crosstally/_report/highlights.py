"""What a reader of the page should know first: the verdict, and the weakest spots."""

from collections.abc import Iterator
from typing import Any

from crosstally._formulas.metric import Metric
from crosstally._report.formatting import cell_text, row_name
from crosstally._report.leaderboard import runs_in_order, verdict_of
from crosstally._report.rater_pairs import odd_one_out
from crosstally._report.sheet import rows_with_text
from crosstally._report.worst import by_importance, worst_entries
from crosstally._results.outcome import Comparison, Outcome
from crosstally._results.rows import Block, Section


def headline(outcome: Outcome) -> str:
    gates, failed = len(outcome.gates), sum(not gate.passed for gate in outcome.gates)
    if not gates and (selection := outcome.selection):
        ending = {True: ", and confirmed", False: ", but not confirmed", None: ""}[
            selection.confirmed
        ]
        return f"{selection.subject or 'Nothing'} is selected{ending}"
    if not gates:
        return "Results, with no gate to pass"
    if gates == 1:
        return "Failed its gate" if failed else "Passed its gate"
    return f"Failed {failed} of {gates} gates" if failed else f"Passed all {gates} gates"


def highlights(outcome: Outcome) -> list[str]:
    if outcome.selection:
        return [outcome.selection.explanation]
    if outcome.comparison:
        return [*_of_runs(outcome, outcome.comparison), *outcome.comparison.remarks]
    return [*_of_scores(outcome), *odd_one_out(outcome)]


def _of_scores(outcome: Outcome) -> Iterator[str]:
    sections = [
        x.with_blocks([b for b in x.blocks if b.subject not in outcome.seconds and not b.versus])
        for x in outcome.sections
    ]
    own = sections[0].only(False, False)
    if not own.blocks:
        return
    metric = by_importance(own)[0]
    is_single = len(own.only(False, False, metric)) == 1
    if (
        not is_single
        and (pooled := sections[-1].only(False, False, metric)).summary
        and len(pooled) == 1
    ):
        yield f"All groups pooled: {_described(pooled, pooled.blocks[0], 0)}."
    yield from _weakest("Overall" if is_single else "Weakest", own, metric, outcome)
    if is_single and (classes := sections[0].only(False, True)).blocks:
        yield from _weakest("Weakest class", classes, by_importance(classes)[0], outcome)
    for section in (x.only(False, False) for x in sections if x.subgroup):
        particular = [block.metric for block in section.blocks if block.metric.option == "subgroup"]
        yield from _weakest("Weakest subgroup", section, (*particular, metric)[0], outcome)


def _weakest(what: str, section: Section, metric: Metric, outcome: Outcome) -> Iterator[str]:
    """Among the rows that are large enough to be gated."""
    blocks = [block for block in section.blocks if block.metric is metric]
    for gate in outcome.gates[:1]:
        blocks = [block.take(~gate.rule.is_small(block)) for block in blocks]
    for block, at in worst_entries(blocks, 1):
        yield f"{what}: {_described(section, block, at)}."


def _described(section: Section, block: Block, at: int) -> str:
    [row] = rows_with_text([section.with_blocks([block.take(slice(at, at + 1))])])
    name = row_name(row | {"summary": None})
    return f"{name}, with {row['metric']} {cell_text(row)} and n = {row['n']:,}"


def _of_runs(outcome: Outcome, comparison: Comparison) -> Iterator[str]:
    whole = outcome.sections[-1]
    mean, runs = whole.blocks[0].metric, runs_in_order(whole).get(0, [])
    means = {block.subject: block for block in whole.only(False, False, mean).blocks}
    where = ", all groups pooled" * bool(whole.summary)
    for what, run in zip(("Best", "Weakest"), runs[:1] + runs[1:][-1:], strict=False):
        yield f"{what}{where}: {_described(whole, means[run], 0)}."
    others = [run for run in runs if run != comparison.baseline]
    pair = runs[:2] if comparison.baseline is None else [*others[-1:], comparison.baseline]
    own = whole.with_blocks(
        [b for b in whole.blocks if {b.subject, b.versus} == {*pair} and b.label is None]
    )
    cells: dict[str, Any] = {row["metric"]: row for row in rows_with_text([own])}
    if cells:
        verdict = verdict_of(cells, comparison, mean.best == "low")
        yield (
            f"{row_name(cells['mean'] | {'summary': None})}: {verdict}, with a difference of "
            f"{cell_text(cells['mean'])}, {cells['wins']['text']} wins and "
            f"{cells['losses']['text']} losses."
        )

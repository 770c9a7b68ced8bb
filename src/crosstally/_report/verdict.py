"""The sentences that sum up a run."""

from collections.abc import Iterator
from typing import Any

from crosstally._errors import listing
from crosstally._report.figures import figure_text, metric_text, row_name
from crosstally._report.glossary import METHODS
from crosstally._results.gates import Gate, Rule
from crosstally._results.outcome import Outcome

_MOST_FAILURES = 50
_SKIPPED = {"empty": "empty", "header": "of headers", "totals": "of totals"}
_RATING_FATES = ("used", "blank", "invalid")


def verdict_lines(outcome: Outcome) -> list[str]:
    lines = account_lines(outcome)
    if outcome.selection:
        lines.append(outcome.selection.explanation)
    lines += interval_lines(outcome)
    return lines + [line for gate in outcome.gates for line in gate_lines(gate)]


def interval_lines(outcome: Outcome) -> list[str]:
    if not outcome.level:
        return []
    blocks = (block for section in outcome.sections for block in section.blocks)
    methods = "; ".join(sorted({METHODS[x].name for block in blocks for x in block.methods}))
    return [f"Intervals: {outcome.level * 100:g}%, by {methods}."] if methods else []


def gate_lines(gate: Gate) -> Iterator[str]:
    failed, rule = gate.failed, gate.rule
    if gate.objection is not None:
        yield f"PASSED {rule.text}." if gate.passed else f"FAILED {rule.text}: {gate.objection}."
        return
    checked = f"{gate.checked:,}"
    if gate.left_out:
        checked += f" ({gate.left_out:,} more left out, with n under {rule.min_n:,})"
    if not failed:
        yield f"PASSED {rule.text}, in {gate.checked:,} of {checked}."
        return
    yield f"FAILED {rule.text}, in {failed:,} of {checked}:"
    for row in gate.worst_first(_MOST_FAILURES):
        yield f"  {row_name(row)}: {_shortfall(rule, row)}"
    if failed > _MOST_FAILURES:
        yield f"  Left out: {failed - _MOST_FAILURES:,} more failures. --format json has them all."


def _shortfall(rule: Rule, row: dict[str, Any]) -> str:
    found = row[rule.field]
    if found is None:
        return str(row["note"])
    found = abs(found) if rule.is_absolute else found
    if rule.metric.is_count or rule.metric.is_p_value:
        return f"{metric_text(found, rule.metric)}, against a limit of {rule.limit:g}"
    side = "under" if ">" in rule.sign else "over"
    return f"{figure_text(found)}, which is {figure_text(abs(found - rule.limit))} {side} the limit"


def account_lines(outcome: Outcome) -> list[str]:
    """What became of the rows. Subjects that fared alike share a line."""
    rows = outcome.rows
    if outcome.comparison and any(
        used + rows["invalid"][x] + rows.get("filtered", 0) != rows["read"]
        for x, used in rows["used"].items()
    ):
        totals = {fate: sum(rows[fate].values()) for fate in ("used", "wrong")}
        invalid = rows["read"] - rows.get("filtered", 0) - totals["used"]
        rows = rows | {fate: {"all runs": n} for fate, n in (totals | {"invalid": invalid}).items()}
    alike: dict[str, list[str]] = {}
    for subject, used in rows["used"].items():
        blank = rows.get("blank", {}).get(subject, 0)
        text = _fates(rows, used, rows["invalid"][subject] - blank, rows["wrong"][subject], blank)
        alike.setdefault(text, []).append(subject)
    lines = [f"Rows of {', '.join(subjects)}: {text}." for text, subjects in alike.items()]
    if len(alike) == 1 and len(rows["used"]) > 3:
        lines = [f"Rows of every subject: {next(iter(alike))}."]
    if (baseline := rows.get("baseline")) and baseline["invalid"] + baseline["wrong"]:
        lines.append(f"Rows of the baseline: {_fates(rows, **baseline)}.")
    if ratings := rows.get("ratings"):
        fates = (f"{sum(x[fate] for x in ratings.values()):,} {fate}" for fate in _RATING_FATES)
        lines.append(f"Ratings in {listing(ratings)}: {', '.join(fates)}.")
    if once := rows.get("rated_once"):
        lines.append(f"Items with one rating, which say nothing of agreement: {once:,}.")
    if clipped := [f"{n:,} of {name}" for name, n in rows.get("clipped", {}).items() if n]:
        lines.append(f"Values clipped into the scale: {', '.join(clipped)}.")
    if skipped := [f"{rows[key]:,} {what}" for key, what in _SKIPPED.items() if key in rows]:
        lines.append(f"Rows that hold no data, and are skipped: {', '.join(skipped)}.")
    if unanswered := rows.get("unanswered"):
        lines.append(f"Truths with no prediction, which count as wrong: {unanswered:,}.")
    if "unused_joined" in rows:
        lines.append(f"Rows of the joined file: {rows['unused_joined']:,} unused.")
    return lines


def _fates(rows: dict[str, Any], used: int, invalid: int, wrong: int, blank: int = 0) -> str:
    filtered = f"{rows['filtered']:,} filtered out, " if "filtered" in rows else ""
    unrated = f"{blank:,} not rated, " if blank else ""
    text = f"{rows['read']:,} read, {filtered}{used:,} used, {unrated}{invalid:,} invalid"
    return f"{text}, {wrong:,} counted as wrong" if wrong else text

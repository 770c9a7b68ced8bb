"""The sentences that sum up a run."""

from crosstally._jobs.outcome import Outcome


def verdict_lines(outcome: Outcome) -> list[str]:
    lines = account_lines(outcome)
    if "unused_joined" in outcome.rows:
        lines.append(f"Rows of the joined file: {outcome.rows['unused_joined']:,} unused.")
    if outcome.selection:
        lines.append(outcome.selection.explanation)
    return lines


def account_lines(outcome: Outcome) -> list[str]:
    """What became of the rows. Subjects that fared alike share a line."""
    rows = outcome.rows
    alike: dict[str, list[str]] = {}
    for subject, used in rows["used"].items():
        text = f"{rows['read']:,} read, {used:,} used, {rows['invalid'][subject]:,} invalid"
        if wrong := rows["wrong"][subject]:
            text += f", {wrong:,} counted as wrong"
        alike.setdefault(text, []).append(subject)
    if len(alike) == 1 and len(rows["used"]) > 3:
        return [f"Rows of every subject: {next(iter(alike))}."]
    return [f"Rows of {', '.join(subjects)}: {text}." for text, subjects in alike.items()]

"""Predictions against a truth: the options that labels and continuous scores share."""

from typing import Any

from crosstally._errors import InputError, shown
from crosstally._kinds.kind import Given, Kind, predictions_of
from crosstally._kinds.scales import ScoreScale


def study_fields(given: Given) -> dict[str, Any]:
    subjects, baseline = given.names("predicted"), given.optional_name("baseline")
    truth, scale = given.name("truth"), ScoreScale.from_option(given.get("scale"))
    seconds = () if given.get("second") is None else given.names("second")
    for name in seconds:
        if name in (truth, baseline, *subjects):
            raise InputError(
                f"--second {shown(name)} is already the truth, a prediction or the baseline."
            )
    return {
        "subjects": subjects,
        "baseline": baseline,
        "truth": truth,
        "scale": scale,
        "seconds": seconds,
    }


def study_columns(kind: Kind, scale: ScoreScale | None) -> tuple[str, ...]:
    return str(kind.truth), *predictions_of(kind), *kind.seconds, *(scale.columns if scale else ())


def study_options(kind: Kind, scale: ScoreScale | None) -> dict[str, Any]:
    own = {"scale": scale and str(scale), "second": list(kind.seconds) or None}
    return {"truth": kind.truth, "predicted": list(kind.subjects)} | own

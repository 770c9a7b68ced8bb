"""How often intervals cover the truth. Nothing here is timed."""

import itertools
from collections import defaultdict

import numpy as np
import populations
import pytest
import simulation

TRIALS, RESAMPLES = 4000, 400


def test_coverage(record):
    shares, widths = defaultdict(list), defaultdict(list)
    for setting in simulation.SETTINGS:
        found = {
            x: simulation.coverage(setting, TRIALS, x, RESAMPLES) for x in ("textbook", "robust")
        }
        for (name, is_difference), (share, width) in found["robust"].items():
            kind = simulation.VALUES.get(name) or ("kappas" if "kappa" in name else name)
            kind += ", paired difference" if is_difference else ""
            shares[kind, "robust"].append(share)
            if share < 0.93:
                print("Under 93%:", setting, kind, name, share)
            if textbook := found["textbook"].get((name, is_difference)):
                shares[kind, "textbook"].append(textbook[0])
                widths[kind] += [width / textbook[1]] if textbook[0] >= 0.94 else []
    for kind in sorted({kind for kind, _ in shares}):
        row = {"Figure": kind}
        for method in ("textbook", "robust"):
            own = shares[kind, method]
            row[f"{method}: worst, mean"] = f"{min(own):.1%}, {np.mean(own):.1%}" if own else ""
        row["Wider by"] = f"{np.mean(widths[kind]) - 1:.0%}" if widths[kind] else ""
        record("coverage", row)
    every = np.concatenate(list(widths.values()))
    record("coverage", {"Figure": "All", "Wider by": f"{every.mean() - 1:.0%}"})


@pytest.mark.parametrize("kind", populations.POPULATIONS)
def test_coverage_of_the_other_kinds(record, kind):
    shares = defaultdict(lambda: ([], []))
    for population, size in itertools.product(populations.POPULATIONS[kind], populations.SIZES):
        found = populations.coverage(population, size, TRIALS, resamples=RESAMPLES)
        for (metric, _, versus, _), share in found.items():
            shares[metric][bool(versus)].append(share)
    for metric, sides in shares.items():
        texts = [f"{min(own):.1%}, {np.mean(own):.1%}" if own else "" for own in sides]
        row = {"Kind": kind, "Figure": f"`{metric}`", "Worst, mean": texts[0]}
        record("coverage of kinds", row | {"Its paired difference": texts[1]})

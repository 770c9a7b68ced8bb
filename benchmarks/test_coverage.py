"""How often intervals cover the truth. Nothing here is timed."""

import itertools
from collections import defaultdict

import numpy as np
import populations
import pytest
import simulation

TRIALS, RESAMPLES = 4000, 400


def worst_and_mean(shares):
    return f"{min(shares):.1%}, {np.mean(shares):.1%}" if shares else ""


def test_coverage(record):
    shares, widths = defaultdict(list), defaultdict(list)
    for setting in simulation.SETTINGS:
        by_method = {
            x: simulation.coverage(setting, TRIALS, x, RESAMPLES) for x in ("textbook", "robust")
        }
        for (name, is_difference), (share, width) in by_method["robust"].items():
            kind = simulation.VALUES.get(name) or ("kappas" if "kappa" in name else name)
            kind += ", paired difference" if is_difference else ""
            shares[kind, "robust"].append(share)
            if share < 0.93:
                print("Under 93%:", setting, kind, name, share)
            has_textbook = "kappa" in name and not is_difference and not setting.units
            if has_textbook:
                textbook = by_method["textbook"][name, is_difference]
                shares[kind, "textbook"].append(textbook[0])
                widths[kind] += [width / textbook[1]] if textbook[0] >= 0.94 else []
    for kind in sorted({kind for kind, _ in shares}):
        row = {"Metric": kind}
        for method in ("textbook", "robust"):
            values = shares[kind, method]
            row[f"{method}: worst, mean"] = worst_and_mean(values)
        row["Wider by"] = f"{np.mean(widths[kind]) - 1:.0%}" if widths[kind] else ""
        record("coverage", row)


@pytest.mark.parametrize("kind", populations.POPULATIONS)
def test_coverage_of_the_other_kinds(record, kind):
    shares = defaultdict(lambda: ([], []))
    for population, size in itertools.product(populations.POPULATIONS[kind], populations.SIZES):
        covered = populations.coverage(population, size, TRIALS, resamples=RESAMPLES)
        for (metric, _, versus, _), share in covered.items():
            shares[metric][bool(versus)].append(share)
    for metric, sides in shares.items():
        texts = [worst_and_mean(values) for values in sides]
        row = {"Kind": kind, "Metric": f"`{metric}`", "Worst, mean": texts[0]}
        record("coverage of kinds", row | {"Its paired difference": texts[1]})


def test_coverage_of_compare_and_of_weights(record):
    for title, settings in (("Ten units", simulation.TEN_UNITS), ("Weights", simulation.WEIGHTED)):
        shares = defaultdict(lambda: ([], []))
        for setting in settings:
            covered = simulation.compare_coverage(setting, TRIALS, RESAMPLES)
            for (name, is_difference), share in covered.items():
                shares[simulation.VALUES.get(name, name)][int(is_difference)].append(share)
        for name, (single, paired) in shares.items():
            row = {"Settings": title, "Metric": name}
            for column, values in (("Worst, mean", single), ("Its paired difference", paired)):
                row[column] = worst_and_mean(values)
            record("coverage of compare", row)
            assert title != "Ten units" or min(paired) >= 0.93

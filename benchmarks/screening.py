"""How often the share's interval holds the truth, and how many honest people the retest lists hold.

    python -m benchmarks.screening [--exams 50] [--world noisy] [--steady] [--n 3000] [--k 20] [--true-k 20] [--verbal]

Each exam is the simulated battery (104 items), or with --verbal its first test (50). The items are estimated from
the same answers, as `screen` does by default. An exam takes about two CPU seconds.
"""

import argparse
import time

import numpy as np
import pandas as pd

from bayes_tvs.screening.cuts import discovery_cut
from bayes_tvs.screening.identification import Fits
from bayes_tvs.screening.inputs import Inputs
from bayes_tvs.screening.options import ScreenOptions
from bayes_tvs.screening.retest import Retest
from benchmarks.screening_exams import BATTERY, VERBAL, WORLDS, exam

FDRS = (0.05, 0.1, 0.2)
# Rates are pooled over exams, so each cut can rest on fewer simulated sheets than usual.
SHEETS = 4000


def screened(answers, cheaters, options):
    """One exam's figures, given that its first rows are the cheaters."""
    inputs = Inputs.read(answers, options)
    fits = Fits.of(inputs)
    retest, position = Retest.of(inputs, fits.main, identified=not fits.doubts, sheets=SHEETS), inputs.exam.position
    median, lower, upper = fits.main.limits
    listed = retest.listed[position]
    row = {"identified": not fits.doubts, "holds": lower <= cheaters / len(answers) <= upper}
    row |= {"median": median, "upper": upper, "fixed": fits.other_items.limits[0]}
    row |= {"fpr": listed[cheaters:].mean(), "tpr": listed[:cheaters].mean() if cheaters else np.nan}
    for fdr in FDRS:
        cut = np.inf if fits.doubts else discovery_cut(retest.log_lr, retest.p_aberrant, retest.people, fdr)
        listed = retest.log_lr[position] > cut
        row |= {f"listed {fdr}": listed.sum(), f"honest {fdr}": listed[cheaters:].sum()}
    return row


def summary(rows):
    """Percentages over one condition's exams, and each FDR list's honest people of all that it held."""
    means = rows[["identified", "holds", "median", "fixed", "fpr", "tpr"]].mean()
    figures = {**(100 * means).round(2), "median upper": round(100 * rows["upper"].median(), 2)}
    lists = {f"FDR {fdr}": f"{rows[f'honest {fdr}'].sum()}/{rows[f'listed {fdr}'].sum()}" for fdr in FDRS}
    return {**figures, **lists}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"exams": 50, "n": 3000, "k": 20, "true-k": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--world", choices=WORLDS, action="append")
    parser.add_argument("--percent", type=int, action="append", help="cheaters; by default 0, 2 and 10")
    parser.add_argument("--steady", action="store_true")
    parser.add_argument("--verbal", action="store_true")
    args = parser.parse_args()
    items = VERBAL if args.verbal else BATTERY
    options = ScreenOptions(high=args.k, tests=items, steady=args.steady)
    for world in args.world or WORLDS:
        for percent in args.percent or (0, 2, 10):
            cheaters, rows, started = args.n * percent // 100, [], time.process_time()
            for repeat in range(args.exams):
                rng = np.random.default_rng([WORLDS.index(world), percent, repeat])
                rows.append(screened(exam(rng, args.n, cheaters, args.true_k, world, items), cheaters, options))
            print(
                f"\n{world}, {percent}% cheaters: {args.exams} exams in {time.process_time() - started:.0f} CPU seconds"
            )
            print(pd.DataFrame([summary(pd.DataFrame(rows))]).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()

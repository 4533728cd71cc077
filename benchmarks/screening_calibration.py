"""Simulation-based calibration of the share of aberrant examinees, and of each examinee's probability.

    python -m benchmarks.screening_calibration [--repeats 200] [--n 1000]

The share, the items and the honest manners are drawn from the priors that the fit then uses.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayes_tvs.screening.honest import NOISY_PRIOR, STEADY_PRIOR, manners_for
from bayes_tvs.screening.identification import Fit
from bayes_tvs.screening.inputs import Inputs
from bayes_tvs.screening.joint import FreeItems
from bayes_tvs.screening.options import ScreenOptions
from benchmarks import sbc

ITEMS, K, OPTIONS = 60, 25, 4
PRIORS = {"slope_mean": 1.6, "slope_sd": 0.4, "intercept_sd": 1.5, "prior_none": 0}


def sheets(rng, n, share, steady):
    """Answers from the priors, and who is aberrant."""
    manners = manners_for(noise=not steady, low=False)
    mix = rng.dirichlet([1 + STEADY_PRIOR] + [1 + NOISY_PRIOR] * (len(manners) - 1))
    aberrant, manner = rng.random(n) < share, rng.choice(len(mix), (n, ITEMS), p=mix)
    # An honest examinee keeps one manner; an aberrant one follows the manners' average curves.
    manner[~aberrant] = manner[~aberrant, :1]
    waver, slips = np.array([(m.waver, m.slips) for m in manners]).T[:, manner]
    a, d = rng.normal(PRIORS["slope_mean"], PRIORS["slope_sd"], ITEMS), rng.normal(0, PRIORS["intercept_sd"], ITEMS)
    c = expit(rng.normal(logit(1 / OPTIONS), 0.5, ITEMS))
    theta = rng.standard_normal((n, 1)) + waver * rng.standard_normal((n, ITEMS))
    right = rng.random((n, ITEMS)) < (1 - slips) * (c + (1 - c) * expit(a * theta + d)) + slips / OPTIONS
    right[aberrant] |= rng.random((aberrant.sum(), ITEMS)).argsort(axis=1) < K
    return right.astype(np.int8), aberrant


def run(repeats, n, *, steady, seed=0):
    """The share's ranks, and every examinee's probability beside the truth."""
    options, people = ScreenOptions(high=K, n_options=OPTIONS, steady=steady, **PRIORS), []

    def trial(rng):
        share = rng.beta(0.5, 4.5)
        answers, aberrant = sheets(rng, n, share, steady)
        inputs = Inputs.read(answers, options)
        items = FreeItems.of(inputs.calibration, options)
        posterior = Fit.of(items, [inputs.hypothesis(items.bank)], inputs.prior).posterior
        people.append(pd.DataFrame({"p": posterior.probabilities()[inputs.exam.position], "aberrant": aberrant}))
        return {"share": (share, posterior.quantiles(rng.random(sbc.RANKS)))}

    return sbc.calibrate(trial, repeats, seed), pd.concat(people)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--n", type=int, default=1000)
    args = parser.parse_args()
    for steady in (False, True):
        ranks, people = run(args.repeats, args.n, steady=steady)
        print("\nSteady honest examinees (--steady)" if steady else "The default model")
        below, above = (ranks["share"] < 5).mean(), (ranks["share"] > 94).mean()
        print(sbc.verdict(ranks).assign(truth_below=below, truth_above=above).round(3).to_string())
        bins = people.groupby(pd.cut(people["p"], [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1]), observed=True)
        print(bins.agg(examinees=("p", "size"), said=("p", "mean"), were=("aberrant", "mean")).round(3).to_string())


if __name__ == "__main__":
    main()

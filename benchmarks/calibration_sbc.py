"""Simulation-based calibration of the item models. Nothing is compiled for a data set, so refits are cheap.

python -m benchmarks.calibration_sbc [MODEL ...] [--repeats 200]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayes_tvs.calibration.correlations import correlation_draws
from bayes_tvs.calibration.fitting import Design, fit_items
from bayes_tvs.calibration.priors import LOG_SPREAD_SD, SHIFT_SD, ItemPriors
from bayes_tvs.calibration.sampling import Whitened
from bayes_tvs.calibration.splines import Splines
from bayes_tvs.inference.options import SamplerOptions
from bayes_tvs.irt.curves import LogisticCurves, SplineCurves
from benchmarks import sbc
from benchmarks.calibration_exams import answer, battery_abilities, choose

EXAMINEES, ITEMS = 150, 16
# With few items the default prior can draw a test that measures nothing, whose direction is then arbitrary.
INFORMATIVE = ItemPriors(slope_mean=1.3, slope_sd=0.4, intercept_sd=1)


def sample(rng, designs):
    fits = [fit_items(design) for design in designs]
    whitened = Whitened(fits)
    idata = whitened.sampler().run(SamplerOptions(chains=2, tune=80, draws=150, seed=int(rng.integers(2**32))))
    return fits, whitened.restore(idata["posterior"]["position"])


def prior_items(rng, priors, model, n=ITEMS):
    a = rng.normal(priors.slope_mean, priors.slope_sd, n)
    if model == "1pl":
        a[:] = a[a > 0][0]
    c = expit(rng.normal(logit(0.2), priors.guessing_sd, n)) * (model == "3pl")
    d = rng.normal(priors.intercept_mean, priors.intercept_sd, n)
    return pd.DataFrame({"item": range(n), "a": a, "d": d, "c": c})


def item_ranks(items, curves, names):
    last = {name: (items[name].iloc[-1], getattr(curves, name)[:, -1]) for name in names}
    return {**last, "mean a": (items.a.mean(), curves.a.mean(axis=1))}


def logistic(model):
    """The default priors, with a tenth of the answers missing."""

    def trial(rng):
        items = prior_items(rng, ItemPriors(), model)
        sheets = answer(rng, items, rng.standard_normal(EXAMINEES)).to_numpy()
        sheets = np.where(rng.random(sheets.shape) < 0.1, np.int8(-1), sheets)
        (fit,), (x,) = sample(rng, [Design(choices=sheets, model=model)])
        return item_ranks(items, fit.curves(x), "adc" if model == "3pl" else "ad")

    return trial


def curves(rng):
    part, zero = Splines(np.arange(ITEMS), INFORMATIVE, 3), np.zeros(ITEMS, int)
    truth = SplineCurves(part.coefficients(rng.standard_normal((1, ITEMS, part.width))), zero, zero + 3)
    sheets, _ = choose(rng, np.exp(truth.log_p(rng.standard_normal(EXAMINEES))[0]).transpose(2, 0, 1), zero)
    choices = sheets.map("ABC".index).to_numpy(np.int8)
    (fit,), (x,) = sample(rng, [Design(choices=choices, model="curves", key=zero, options=3, priors=INFORMATIVE)])
    true, draws = (c.log_p(np.array([-1.0, 1.0]))[:, 0] for c in (truth, fit.curves(x)))
    places = {"right at -1": (0, 0), "right at 1": (0, 1), "wrong at 1": (1, 1)}
    return {name: (true[0, o, k], draws[:, o, k]) for name, (o, k) in places.items()}


def linked(rng):
    """Anchors, and a second group."""
    (shift, group_mean), (spread, group_sd) = rng.normal(0, SHIFT_SD, 2), np.exp(rng.normal(0, LOG_SPREAD_SD, 2))
    groups, items = np.arange(EXAMINEES) % 2, prior_items(rng, INFORMATIVE, "2pl")
    # The priors are on the first group's scale; the truth and the anchors are on the anchors'.
    items = items.assign(a=items.a / spread, d=items.d - items.a / spread * shift)
    items.loc[:5, "a"], items.loc[:5, "d"] = 1.2, np.linspace(-3, 3, 6)
    z = rng.standard_normal(EXAMINEES)
    sheets = answer(rng, items, shift + spread * np.where(groups, group_mean + group_sd * z, z)).to_numpy()
    anchors = np.arange(6), LogisticCurves(*(items[name][:6] for name in "adc"))
    (fit,), (x,) = sample(
        rng, [Design(choices=sheets, model="2pl", priors=INFORMATIVE, anchors=anchors, groups=groups)]
    )
    mean, sd = fit.population(x)
    found = {"mean": (shift, mean[:, 0]), "sd": (spread, sd[:, 0]), "group sd": (spread * group_sd, sd[:, 1])}
    return {**item_ranks(items, fit.curves(x), "ad"), **found, "group mean": (shift + spread * group_mean, mean[:, 1])}


def battery(rng):
    """Two short tests, where the items' uncertainty matters most to the correlation."""
    rho, items = rng.uniform(-1, 1), prior_items(rng, INFORMATIVE, "2pl").assign(test=np.arange(ITEMS) % 2)
    sheets = answer(rng, items, battery_abilities(rng, items, 2 * EXAMINEES, rho)).to_numpy()
    fits, draws = sample(rng, [Design(choices=sheets[:, k::2], model="2pl", priors=INFORMATIVE) for k in (0, 1)])
    return {"correlation": (rho, correlation_draws(fits, draws, rng)[:, 0, 1])}


TRIALS = {model: logistic(model) for model in ("1pl", "2pl", "3pl")} | {
    t.__name__: t for t in (curves, linked, battery)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", choices=TRIALS)
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.models or TRIALS:
        verdict = sbc.verdict(sbc.calibrate(TRIALS[name], arguments.repeats))
        print(f"{name}\n{verdict.to_markdown(floatfmt='.3f')}\n", flush=True)

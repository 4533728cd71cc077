"""Accuracy of calibrate. Each study takes a few minutes.

python -m benchmarks.calibration_accuracy reference|recovery|small|shapes|laplace|checks [--repeats N]
"""

import argparse
import sys

import numpy as np
import pandas as pd
from scipy.special import logit

import bayes_tvs as tvs
from benchmarks.calibration_exams import (
    BATTERY,
    ROOT,
    VERBAL,
    answer,
    battery_abilities,
    choose,
    odd_shapes,
    random_items,
)

SHARED = ROOT.parent / "shared"
SHORT_RUN = {"chains": 2, "draws": 500, "retries": 0, "compare": False}
EXAMS = {"lsat7": "lsat7.csv", "sat12": "sat12_scored.csv", "credential": "credential_scored.csv"}


def against_mirt(shared, exam, model, **options):
    """A fit of a public exam, and how many of mirt's SEs each slope and intercept lies from mirt's."""
    sheets = pd.read_csv(shared / "data" / "responses" / EXAMS[exam]).drop(columns="Flagged", errors="ignore")
    fit = tvs.calibrate(sheets, model=model, compare=False, **options)
    theirs = pd.read_csv(shared / "reference" / f"mirt_{exam}_{model}.csv").set_index("item")
    ours = fit.tables["items"].set_index("item")
    return fit, pd.concat([(ours[name] - theirs[name]) / theirs[f"{name}_se"] for name in "ad"])


def reference(_):
    """Public exams under the defaults, against R's mirt."""
    if not SHARED.is_dir():
        sys.exit("The public exams, in ../shared, are absent.")
    for exam, model in (("lsat7", "2pl"), ("sat12", "2pl"), ("sat12", "3pl"), ("credential", "2pl")):
        for fast in (False, True):
            fit, gaps = against_mirt(SHARED, exam, model, fast=fast)
            row = {"exam": exam, "model": model, "fast": fast, "within 1 SE": (gaps.abs() <= 1).mean()}
            yield {**row, "worst": gaps.abs().max(), "slope prior": fit.provenance.priors["a"], **vars(fit.diagnostics)}


def recovery(repeats):
    """3,000 x 50 3PL: coverage and root mean square error, beside the PyPI package mirt."""
    import mirt

    rows = []
    for repeat in range(repeats or 20):
        rng = np.random.default_rng([1, repeat])
        theta = rng.standard_normal(3000)
        sheets = answer(rng, VERBAL, theta)
        peer = mirt.fit_mirt(sheets.to_numpy().astype(int), model="3PL", compute_standard_errors=False).model.parameters
        for name, theirs in zip("abc", ("discrimination", "difficulty", "guessing"), strict=True):
            rows.append(("mirt", name, np.nan, np.mean((peer[theirs] - VERBAL[name]) ** 2)))
        for method, options in (("NUTS", SHORT_RUN), ("fast", {"fast": True})):
            tables = tvs.calibrate(sheets, model="3pl", n_options=4, seed=repeat, **options).tables
            found = [(name, tables["items"], VERBAL[name]) for name in "abc"] + [("theta", tables["abilities"], theta)]
            for name, table, truth in found:
                held = (table[f"{name}_lower"] < truth) & (truth < table[f"{name}_upper"])
                rows.append((method, name, held.mean(), np.mean((table[name] - truth) ** 2)))
    means = pd.DataFrame(rows, columns=["method", "name", "coverage", "error"]).groupby(["name", "method"]).mean()
    return means.assign(error=means["error"] ** 0.5).reset_index()


def small(repeats):
    """Few examinees for many items: the slopes' bias and coverage, with the prior scaled and not."""
    for n, n_items, slopes in (
        (200, 100, (0.6, 1.4)),
        (200, 100, (2, 3.5)),
        (100, 40, (0.2, 0.9)),
        (30, 20, (0.6, 1.4)),
    ):
        for adapt in (True, False):
            found = []
            for repeat in range(repeats or 40):
                rng = np.random.default_rng([2, repeat])
                truth = random_items(rng, n_items, slopes)
                sheets = answer(rng, truth, rng.standard_normal(n))
                items = tvs.calibrate(sheets, model="2pl", fast=True, adapt_prior=adapt).tables["items"]
                found.append([items.a.mean() / truth.a.mean(), truth.a.between(items.a_lower, items.a_upper).mean()])
            ratio, coverage = np.mean(found, axis=0)
            yield {"size": (n, n_items), "slopes": slopes, "scaled": adapt, "ratio": ratio, "coverage": coverage}


def shapes(repeats):
    """Curves that no logistic model has, 3,000 x 40: error and coverage at abilities from -2 to 2."""
    theta, key, rows = np.linspace(-2, 2, 17), np.arange(40) % 4, []
    truth = odd_shapes(theta, 40).transpose(1, 2, 0)
    for repeat in range(repeats or 5):
        rng = np.random.default_rng([3, repeat])
        sheets, keys = choose(rng, odd_shapes(rng.standard_normal(3000), 40), key)
        for name, options in (("curves", SHORT_RUN), ("curves", {"fast": True}), ("3pl", {"fast": True})):
            bank = tvs.calibrate(sheets, key=keys, model=name, **options).items
            found = {"right": (bank.p_correct(theta), truth[:, 0])}
            if bank.by_option:
                wrong = (key[:, None] + np.arange(1, 4)) % 4
                found["wrong"] = (np.exp(bank.log_p(theta))[:, np.arange(40)[:, None], wrong], truth[:, 1:])
            for option, (draws, true) in found.items():
                lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
                held, error = ((lower < true) & (true < upper)).mean(), np.sqrt(np.mean((median - true) ** 2))
                rows.append((name, "fast" in options, option, error, held))
    table = pd.DataFrame(rows, columns=["model", "fast", "option", "error", "coverage"])
    return table.groupby(["model", "fast", "option"]).mean().reset_index()


def laplace_errors(sheets, **options):
    """Each item's flag, and its error against NUTS, where 1 is 0.3 SD at the median or 0.75 SD at a limit."""

    def quantities(fit):
        if options["model"] == "curves":
            return logit(np.minimum(fit.idata["posterior"]["p_right"].values, 1 - 1e-7))
        return np.stack([fit.idata["posterior"][name].values for name in "adc" if name in fit.idata["posterior"]], -1)

    fast, exact = tvs.calibrate(sheets, fast=True, **options), tvs.calibrate(sheets, compare=False, **options)
    ours, theirs = (q.reshape(-1, *q.shape[-2:]) for q in map(quantities, (fast, exact)))
    gaps = np.abs(np.subtract(*(np.quantile(q, [0.025, 0.5, 0.975], axis=0) for q in (ours, theirs)))) / theirs.std(0)
    error = (gaps / np.array([0.75, 0.3, 0.75])[:, None, None]).max(axis=(0, 2))
    return pd.DataFrame({"flagged": fast.tables["item_fit"]["approximation_risk"] > 1, "error": error})


def laplace(_):
    """The check on --fast against NUTS, on exams that its limits were not set on."""
    for k, (model, n, n_items, slopes) in enumerate(
        (
            ("3pl", 1500, 60, (0.05, 1.8)),
            ("3pl", 250, 40, (0.3, 2.5)),
            ("3pl", 2000, 30, (1, 3)),
            ("2pl", 60, 30, (0.3, 2.5)),
            ("2pl", 800, 40, (-0.3, 2.5)),
            ("curves", 400, 25, (0.3, 2.5)),
            ("curves", 2000, 25, (0.3, 2.5)),
        )
    ):
        rng = np.random.default_rng([4, k])
        sheets = answer(rng, random_items(rng, n_items, slopes, 0.2 * (model != "2pl")), rng.standard_normal(n))
        found = laplace_errors(sheets, model=model)
        poor, flagged = found["error"] > 1, found["flagged"]
        row = {"model": model, "size": (n, n_items), "poor": poor.sum(), "of them flagged": (poor & flagged).sum()}
        yield {**row, "good but flagged": (flagged & ~poor).sum(), "worst unflagged": found["error"][~flagged].max()}


def checks(repeats):
    """How often each check speaks when the model is right, and when two tests are taken for one."""
    for model, n, n_items, rho in (
        ("1pl", 1000, 20, 1),
        ("2pl", 200, 10, 1),
        ("2pl", 2000, 40, 1),
        ("3pl", 3000, 50, 1),
        ("curves", 2000, 30, 1),
        ("3pl", 3000, 104, 0.7),
        ("3pl", 500, 40, 0.7),
        ("3pl", 3000, 40, 0.85),
    ):
        found = []
        for repeat in range(repeats or 100):
            rng = np.random.default_rng([5, repeat])
            slopes = (1.2, 1.2) if model == "1pl" else (0.7, 2.2)
            items = random_items(rng, n_items, slopes, 0.2 * (model in ("3pl", "curves")))
            items = BATTERY if n_items == len(BATTERY) else items.assign(test=np.arange(n_items) % 2)
            fit = tvs.calibrate(answer(rng, items, battery_abilities(rng, items, n, rho)), model=model, fast=True)
            review, verdicts = fit.tables["item_fit"], {check.name: check.verdict for check in fit.checks}
            two = verdicts["one ability"] in ("caution", "alert")
            found.append([two, (review["p_value"] < 0.05).mean(), "misfit" in verdicts, "miskeyed" in verdicts])
        rates = zip(
            ("two abilities", "items with p < .05", "any misfit", "any miskeyed"), np.mean(found, 0), strict=True
        )
        yield {"model": model, "size": (n, n_items), "correlation": rho, **dict(rates)}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (reference, recovery, small, shapes, laplace, checks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--repeats", type=int)
    arguments = parser.parse_args()
    print(pd.DataFrame(studies[arguments.study](arguments.repeats)).to_markdown(index=False, floatfmt=".3f"))

"""Item banks for the tests, and the definitions written out plainly to test against."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from bayes_tvs.irt.bank import ItemBank
from bayes_tvs.irt.curves import LogisticCurves, SplineCurves

BATTERY = Path(__file__).parents[2] / "models" / "data" / "battery.csv"
THETA = np.linspace(-9, 9, 601)


def logistic_bank(sizes, seed=0, slope=None, draws=1, noise=0.15, guessing=0.2, **fields):
    rng, n = np.random.default_rng(seed), sum(sizes)
    a, b = rng.lognormal(0.35, 0.3, n) if slope is None else np.full(n, float(slope)), rng.normal(0, 1, n)
    jitter = noise * rng.standard_normal((2, draws, n)) * (draws > 1)
    return ItemBank(
        items=[f"q{i + 1}" for i in range(n)],
        curves=LogisticCurves(a + jitter[0], -np.maximum(a, 1) * b + jitter[1], guessing),
        item_tests=np.repeat([f"T{t + 1}" for t in range(len(sizes))], sizes) if len(sizes) > 1 else None,
        options=np.full(n, 4),
        **fields,
    )


def option_bank(n, seed=0):
    rng, line = np.random.default_rng(seed), np.linspace(-5, 5, 11)
    counts = np.resize([4, 3], n)
    key = rng.integers(counts)
    slopes = rng.normal(0, 0.6, (n, 4))
    slopes[np.arange(n), key] = rng.uniform(0.8, 2, n)
    coefficients = slopes[..., None] * line + rng.normal(0, 0.8, (n, 4, 1)) + rng.normal(0, 0.15, (n, 4, 11))
    return ItemBank(
        items=[f"q{i + 1}" for i in range(n)],
        curves=SplineCurves(coefficients[None], key, counts),
        labels=["ABCD"[:count] for count in counts],
    )


def as_frame(bank, answers):
    return pd.DataFrame(np.where(answers < 0, np.nan, answers), columns=bank.items)


def every_pattern(bank):
    return np.array(list(product(*map(range, bank.curves.counts))))


def enumerate_test(bank, hypothesis, answers, test=0, theta=THETA):
    """One sheet's normal and aberrant likelihoods at each ability, and the part with each item spurious."""
    answered = [i for i in bank.test_items[test] if answers[i] >= 0]
    p = np.exp(bank.log_p(theta)[0])
    eligible = [i for i in answered if hypothesis.weights[i] > 0]
    aberrant, by_item = np.zeros(len(theta)), np.zeros((bank.n_items, len(theta)))
    for k, chance in enumerate(hypothesis.k_prior[test]):
        sets = [list(chosen) for chosen in combinations(eligible, min(k, len(eligible)))]
        sizes = np.array([np.prod(hypothesis.weights[chosen]) for chosen in sets])
        for chosen, size in zip(sets, sizes / sizes.sum(), strict=True):
            term = np.full(len(theta), chance * size)
            for i in answered:
                term *= hypothesis.spurious[i, answers[i]] if i in chosen else p[i, answers[i]]
            aberrant += term
            by_item[chosen] += term
    return p[answered, answers[answered]].prod(axis=0), aberrant, by_item


def log_space_lr(bank, answers, k, p_spurious, theta=THETA):
    """One logistic test's log LR for one complete sheet, with every sum taken in logarithms."""
    log_p = bank.log_p(theta)[0, np.arange(bank.n_items), answers]
    symmetric, weights = np.full((k + 1, len(theta)), -np.inf), np.full(k + 1, -np.inf)
    symmetric[0] = weights[0] = 0
    with np.errstate(divide="ignore"):
        for row in np.log(np.where(answers, p_spurious, 1 - p_spurious))[:, None] - log_p:
            symmetric[1:] = np.logaddexp(symmetric[1:], symmetric[:-1] + row)
            weights[1:] = np.logaddexp(weights[1:], weights[:-1])
    normal = log_p.sum(axis=0) - theta**2 / 2
    return logsumexp(normal + symmetric[k]) - weights[k] - logsumexp(normal)


def plain_person_fit(bank, answers):
    """Ability, lz, lz* and F2 of one logistic test, by a dense search."""
    seen = answers >= 0
    a, d, c = (x[0, seen] for x in (bank.curves.a, bank.curves.d, bank.curves.c))
    u, grid = answers[seen], np.linspace(-4, 4, 16_001)
    theta = grid[bank.log_p(grid)[0, seen, u].sum(axis=0).argmax()]
    knows = expit(a * theta + d)
    p, q, slope = c + (1 - c) * knows, (1 - c) * expit(-a * theta - d), (1 - c) * a * knows * (1 - knows)
    w, r = np.log(p / q), slope / (p * q)
    kappa, top = (slope @ w) / (slope @ r), (u - p) @ w
    lz_star = top / np.sqrt(p * q @ (w - kappa * r) ** 2) if abs(theta) < 4 else np.nan
    return theta, top / np.sqrt(p * q @ w**2), lz_star, ((u - p) ** 2).sum() / (p @ q)

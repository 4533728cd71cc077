"""The mixture's likelihood, gradient and share against slow, exact twins."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from bayes_tvs.irt.bank import ItemBank
from bayes_tvs.irt.curves import LogisticCurves
from bayes_tvs.scoring.aberrance import SpuriouslyHigh
from bayes_tvs.scoring.population import Population
from bayes_tvs.screening import mixture as mixture_module
from bayes_tvs.screening.cuts import discovery_cut, honest_sheets
from bayes_tvs.screening.groups import group_rates
from bayes_tvs.screening.honest import NOISY_PRIOR, STEADY, STEADY_PRIOR, best_mix, manners_for, prior_mix
from bayes_tvs.screening.inputs import Inputs
from bayes_tvs.screening.joint import FixedItems, FreeItems
from bayes_tvs.screening.mixture import Aberrant, Honest, Mixture, Sample
from bayes_tvs.screening.options import ScreenOptions
from bayes_tvs.screening.passing import pass_chances
from bayes_tvs.screening.share import SharePosterior, SharePrior
from benchmarks import sbc, screening_calibration
from benchmarks.screening_exams import BATTERY, VERBAL, exam, leaked_exam

A, D, C = np.array([[1.2, 0.8, 1.7, 1.0, 1.4, 0.6], [1, -0.5, 0, -1.5, 0.5, -1], [0.2, 0.1, 0.25, 0.2, 0, 0.15]])
PATTERNS = np.array(list(product([0, 1], repeat=6)), np.int8)
MANNERS, MIX = manners_for(noise=True, low=False), np.array([0.5, 0.2, 0.2, 0.1])
THETA, MASS = np.polynomial.hermite_e.hermegauss(61)
MASS = MASS / MASS.sum()


def small(answers=PATTERNS, tests=None):
    bank = ItemBank(items=list("uvwxyz"), curves=LogisticCurves(A, D, C), options=np.full(6, 4), item_tests=tests)
    population = Population.of(bank, tests and 0.6)
    honest = Honest(Sample.of(answers, np.ones(len(answers)), bank, population, MANNERS), bank)
    return Mixture(honest, Aberrant(honest, [SpuriouslyHigh(2).hypothesis(bank)], MIX), 0.1, MIX)


def right_by_manner():
    """(manner, node, item), by quadrature over the wavering."""
    tables = []
    for manner in MANNERS:
        theta = THETA[:, None, None] + manner.waver * THETA[:, None]
        p = MASS @ (C + (1 - C) / (1 + np.exp(-A * theta - D)))
        tables.append((1 - manner.slips) * p + manner.slips / 4)
    return np.array(tables)


def by_node(right):
    return np.where(PATTERNS[:, None], right, 1 - right).prod(axis=2)


def cheating_by_node():
    average = np.tensordot(MIX, right_by_manner(), 1)
    return np.mean([by_node(np.where(np.isin(range(6), two), 1, average)) for two in combinations(range(6), 2)], 0)


def test_the_ratio_matches_enumeration():
    honest = MIX @ [by_node(right) @ MASS for right in right_by_manner()]
    np.testing.assert_allclose(np.exp(small().log_lr), cheating_by_node() @ MASS / honest, rtol=1e-3)


@pytest.mark.parametrize("tests", [None, list("AAABBB")])
def test_both_accounts_are_distributions_and_the_simulator_follows_the_honest_one(tests):
    mixture = small(tests=tests)
    honest = np.exp(mixture.honest.pooled(MIX))
    assert [honest.sum(), honest @ np.exp(mixture.log_lr)] == pytest.approx([1, 1], abs=1e-4)
    sheets = honest_sheets(mixture.honest.sample, mixture.honest.bank, MIX, 20_000, np.random.default_rng(0))
    seen = np.bincount(sheets @ 2 ** np.arange(5, -1, -1), minlength=64)
    assert stats.chisquare(seen, honest / honest.sum() * 20_000).pvalue > 0.001


def test_passing_matches_enumeration():
    passes = PATTERNS.sum(axis=1) >= 4
    tables = [by_node(right) for right in right_by_manner()]
    honest = MIX @ [own @ (MASS * (passes @ own)) for own in tables] / (MIX @ [own @ MASS for own in tables])
    unaided = passes @ by_node(np.tensordot(MIX, right_by_manner(), 1))
    with np.errstate(invalid="ignore"):
        aberrant = cheating_by_node() @ (MASS * unaided) / (cheating_by_node() @ MASS)
    np.testing.assert_allclose(pass_chances(small(), 4), [honest, aberrant], atol=1e-3)


def test_passing_counts_only_the_items_presented():
    answers = np.array([[1, 1, 1, -1, -1, -1], [1, 1, 1, 1, 1, 1], [-1, -1, 1, 1, 1, 1]], np.int8)
    chances = pass_chances(small(answers), 4)[0]
    assert chances[0] == 0 < chances[2] < chances[1]


def test_the_best_mix_is_the_optimum():
    rng = np.random.default_rng(1)
    honest, aberrant, people = rng.gamma([[2], [1], [0.1]], size=(3, 200)), rng.random(200) / 5, rng.random(200)

    def loss(free):
        mix = np.exp(np.r_[0, free]) / np.exp(np.r_[0, free]).sum()
        return -people @ np.log(mix @ honest + aberrant) - np.log(mix) @ [STEADY_PRIOR, NOISY_PRIOR, NOISY_PRIOR]

    mix = best_mix(honest, aberrant, people, np.array([0.01, 0.01, 0.98]))[0]
    np.testing.assert_allclose(np.log(mix[1:] / mix[0]), optimize.minimize(loss, [0, 0]).x, atol=1e-3)


@pytest.mark.parametrize("case", ["battery", "options with omits", "right/wrong curves", "1pl"])
def test_the_gradient_matches_differences(case, monkeypatch):
    monkeypatch.setattr(mixture_module, "_NEGLIGIBLE", 0)
    rng, items = np.random.default_rng(2), BATTERY.iloc[42:58]
    answers, options = exam(rng, 200, 30, 3, items=items), {"high": "2-4"}
    if case == "battery":
        answers, options["tests"] = answers.mask(rng.random(answers.shape) < 0.1), items
    elif case == "options with omits":
        answers, key, _ = leaked_exam(rng, 200, 30, leaked=6, items=items)
        answers = answers.mask(rng.random(answers.shape) < 0.05)
        options = {"low": 4, "key": key, "model": "curves", "omits": "wrong"}
    else:
        options["model"] = case.split()[-1]
    inputs = Inputs.read(answers, ScreenOptions(**options))
    free = FreeItems.of(inputs.calibration, inputs.options)
    direction, mix = rng.standard_normal(len(free.start)), prior_mix(free.sample.manners)

    def at(step):
        return free.evaluate([inputs.hypothesis(free.bank)], 0.2, free.start + step * direction, mix)

    assert (at(0.52)[1] - at(0.48)[1]) / 0.04 == pytest.approx(at(0.5)[2] @ direction, rel=0.003)


@pytest.mark.parametrize("cheaters", [0, 3, 200])
def test_with_known_items_the_share_matches_a_fine_grid(cheaters):
    bank = ItemBank(items=VERBAL["item"], curves=LogisticCurves(VERBAL["a"], -VERBAL["a"] * VERBAL["b"], VERBAL["c"]))
    answers = exam(np.random.default_rng(3), 1000, cheaters, 25, items=VERBAL).to_numpy()
    items = FixedItems(Sample.of(answers, np.ones(1000), bank, Population.of(bank), (STEADY,)), bank, bank)
    found = SharePosterior.of(items, [SpuriouslyHigh(25).hypothesis(bank)], SharePrior())
    shares = np.r_[0, stats.beta.ppf((np.arange(5000) + 0.5) / 5000, 0.5, 4.5)][:, None]
    weighted = shares * np.exp(found.points[0].log_lr)
    mass = np.exp(np.log(1 - shares + weighted).sum(axis=1)) * np.r_[0.2, np.full(5000, 0.8 / 5000)]
    mass /= mass.sum()
    exact = shares[np.searchsorted(mass.cumsum(), [0.025, 0.5, 0.975]), 0]
    np.testing.assert_allclose(found.quantiles([0.025, 0.5, 0.975]), exact, atol=0.02 * np.ptp(exact))
    assert found.p_none == pytest.approx(mass[0], abs=0.005)
    np.testing.assert_allclose(found.probabilities(), mass @ (weighted / (1 - shares + weighted)), atol=0.005)


def test_a_second_kind_of_cheat_is_seen_only_where_there_is_one():
    bank = ItemBank(items=VERBAL["item"], curves=LogisticCurves(VERBAL["a"], -VERBAL["a"] * VERBAL["b"], VERBAL["c"]))
    rng, gains = np.random.default_rng(4), []
    for others in (0, 300):
        answers = np.vstack([exam(rng, 500, n, k, items=VERBAL) for n, k in ((100, 35), (others, 18))])
        honest = Honest(Sample.of(answers, np.ones(1000), bank, Population.of(bank), (STEADY,)), bank)
        mixture = Mixture.of(honest, [SpuriouslyHigh(35).hypothesis(bank)], 0.1, np.ones(1))
        gains.append(mixture.gain_from([SpuriouslyHigh(18).hypothesis(bank)]))
    assert gains[0] < 1.92 < gains[1]


def test_the_share_and_the_probabilities_are_calibrated():
    ranks, people = screening_calibration.run(40, 500, steady=True)
    assert sbc.verdict(ranks).loc["share", "p_uniform"] > 0.01
    accused = people[people["p"] > 0.5]
    assert accused["aberrant"].mean() == pytest.approx(accused["p"].mean(), abs=0.05)


def test_the_discovery_cut_takes_the_longest_list_and_keeps_ties_together():
    log_lr, p = np.array([1.0, 5, 3, 3, -np.inf]), np.array([0.2, 0.99, 0.8, 0.8, 0])
    listed = {fdr: (log_lr > discovery_cut(log_lr, p, np.ones(5), fdr)).sum() for fdr in (0.005, 0.11, 0.14, 0.31)}
    assert listed == {0.005: 0, 0.11: 1, 0.14: 3, 0.31: 4}


def test_groups_are_tested_as_by_fisher_and_allow_for_their_number():
    counts = pd.DataFrame({"examinees": [50, 100, 100, 10], "listed": [9, 2, 1, 0]})
    table = group_rates(pd.Series(["x", "y", None, "y"], name="centre"), counts, 0.95).set_index("group")
    fisher = stats.fisher_exact([[9, 41], [3, 207]], alternative="greater").pvalue
    assert table.loc["x", "q_value"] == pytest.approx(3 * fisher)
    assert table["stands_out"].to_dict() == {"x": True, "y": False, "(blank)": False}
    assert table.loc["y", ["lower", "upper"]].tolist() == pytest.approx(stats.beta.interval(0.95, 2.5, 108.5))

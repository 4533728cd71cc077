"""The likelihood ratio against enumeration, plain twins and invariants."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from bayes_tvs.irt.sources import read_bank
from bayes_tvs.scoring.aberrance import SpuriouslyHigh, SpuriouslyLow, StaleKey
from bayes_tvs.scoring.grid import Grid
from bayes_tvs.scoring.integration import Integrator
from bayes_tvs.scoring.likelihood import Likelihoods
from bayes_tvs.scoring.population import Population
from bayes_tvs.scoring.ranges import ScoreRange, number_right, score_distribution
from bayes_tvs.scoring.scorer import Scorer
from bayes_tvs.scoring.sheets import Simulator, make_aberrant
from tests.scoring.banks import (
    BATTERY,
    THETA,
    enumerate_test,
    every_pattern,
    log_space_lr,
    logistic_bank,
    option_bank,
)

KINDS = {"high": SpuriouslyHigh, "low": SpuriouslyLow}
WEIGHTS = [1, 0, 2, 0.5, 1, 3]
CASES = [
    (logistic_bank([6]), SpuriouslyHigh(2)),
    (logistic_bank([6]), SpuriouslyLow("0-3", weights=WEIGHTS)),
    (logistic_bank([6]), SpuriouslyHigh(9, secure=["q1", "q2", "q3"])),
    (option_bank(6), SpuriouslyHigh({1: 0.7, 3: 0.3}, weights=WEIGHTS)),
    (option_bank(6), SpuriouslyLow(2)),
    (option_bank(6), StaleKey(2, {"q1": "A", "q2": "b", "q5": "D"})),
]


def likelihoods(bank, aberrance, rho=None, density=None):
    return Likelihoods(bank, aberrance.hypothesis(bank), Population.of(bank, rho, density))


def some_sheets(bank, n=12):
    rng = np.random.default_rng(1)
    answers = rng.integers(bank.curves.counts, size=(n, bank.n_items))
    answers[: n // 2] = np.where(rng.random((n // 2, bank.n_items)) < 0.5, bank.key, answers[: n // 2])
    answers[::2] = np.where(rng.random(answers[::2].shape) < 0.25, -1, answers[::2])
    return answers


def test_the_enumerated_reference(shared):
    reference = json.loads((shared / "reference" / "lr_enumerated.json").read_text())
    answers = np.nan_to_num(np.array(reference["responses"], dtype=float), nan=-1).astype(int)
    for case in reference["cases"]:
        bank = read_bank(pd.DataFrame(reference["items"][: case["first_n_items"]]))
        aberrance = KINDS[case["kind"]](case["k"], weights=case["weights"])
        ours = likelihoods(bank, aberrance, reference["rho"] if len(bank.tests) > 1 else None)
        expected = [-np.inf if value is None else value for value in case["log_lr"]]
        np.testing.assert_allclose(ours.log_lr(answers[:, : bank.n_items]), expected, atol=1e-4, err_msg=case["name"])


@pytest.mark.parametrize("kind", KINDS)
def test_the_battery_reference_with_its_extreme_rows(shared, kind):
    answers = pd.read_csv(shared / "reference" / "lr_responses.csv", index_col="id").to_numpy()
    expected = pd.read_csv(shared / "reference" / "lr_values.csv")[f"log_lr_{kind}_10"]
    ours = likelihoods(read_bank(BATTERY), KINDS[kind](10), 0.7).log_lr(answers)
    np.testing.assert_allclose(ours, expected, atol=0.005)


@pytest.mark.parametrize(("bank", "aberrance"), CASES)
def test_ratio_and_spurious_items_match_enumeration(bank, aberrance):
    ours, answers, density = likelihoods(bank, aberrance), some_sheets(bank), stats.norm.pdf(THETA)
    posterior = ours.integrator().posterior(ours.by_node(answers)[1])
    by_examinee, by_option = ours.spurious(answers, posterior)
    for sheet, log_lr, spurious in zip(answers, ours.log_lr(answers), by_examinee, strict=True):
        normal, aberrant, by_item = (x @ density for x in enumerate_test(bank, ours.hypothesis, sheet))
        assert np.exp(log_lr) == pytest.approx(aberrant / normal, rel=1e-4)
        np.testing.assert_allclose(spurious * aberrant, by_item, atol=1e-4 * aberrant)
    np.testing.assert_allclose(by_option.sum(axis=(1, 2)), by_examinee.sum(axis=0))


@pytest.mark.parametrize(
    ("bank", "aberrance", "rho"),
    [
        *((*case, None) for case in CASES),
        (logistic_bank([5, 5]), SpuriouslyHigh({"T1": 0, "T2": "1-3"}), 0.7),
        (logistic_bank([10], draws=5), SpuriouslyLow(3), None),
    ],
)
def test_the_mean_ratio_of_normal_examinees_is_one(bank, aberrance, rho):
    ours, patterns = likelihoods(bank, aberrance, rho), every_pattern(bank)
    chances = np.exp(ours.marginal(patterns)[0, :, 0]).mean(axis=0)
    assert chances.sum() == pytest.approx(1, abs=1e-6)
    assert chances @ np.exp(ours.log_lr(patterns)) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("n", "slope", "k"), [(1500, None, 10), (1500, None, 200), (40, 8, 10), (40, 8, 30), (30, 0, 5), (200, 0.3, 60)]
)
@pytest.mark.parametrize("kind", KINDS)
def test_long_steep_and_flat_tests(n, slope, k, kind):
    bank, rng = logistic_bank([n], slope=slope), np.random.default_rng(0)
    ours = likelihoods(bank, KINDS[kind](k))
    normal = Simulator(bank)(1, rng).answers
    answers = np.vstack([normal, make_aberrant(normal, bank, ours.hypothesis, rng)[0], [[1] * n, [0] * n]])
    answers = answers[: 2 if n * k > 100_000 else 4]
    theta = np.linspace(-3, 3, 151) if len(answers) == 2 else np.linspace(-13, 13, 651)
    expected = [log_space_lr(bank, sheet, k, 1.0 if kind == "high" else 0.25, theta) for sheet in answers]
    np.testing.assert_allclose(ours.log_lr(answers), expected, atol=0.005)


@pytest.mark.parametrize(
    ("bank", "aberrance"),
    [
        (option_bank(30), SpuriouslyLow("0-6", weights=np.arange(30) % 4)),
        (logistic_bank([170]), SpuriouslyHigh("16-64", weights=np.geomspace(5e-4, 1, 170))),
        (logistic_bank([60]), SpuriouslyLow(25, weights=np.geomspace(1e-9, 1, 60))),
    ],
)
def test_the_two_recursions_agree(bank, aberrance):
    ours, answers = likelihoods(bank, aberrance), some_sheets(bank)
    plain, (tables,) = ours.by_node(answers), ours._kept[0][0]
    assert tables.fits_doubles
    np.testing.assert_allclose(ours._by_node(bank.checked(answers), [replace(tables, fits_doubles=False)]), plain)
    posterior, by_examinee = ours.integrator().posterior(plain[1]), np.zeros(answers.shape)
    by_option = replace(tables, fits_doubles=False).shares(bank.checked(answers), posterior[0], by_examinee)
    for fast, safe in zip(ours.spurious(answers, posterior), (by_examinee, by_option), strict=True):
        np.testing.assert_allclose(fast, safe, atol=1e-6)


def test_a_wrong_answer_of_unknown_option_is_the_sum_over_the_wrong_options():
    bank = option_bank(5)
    ours, answers = likelihoods(bank, SpuriouslyLow(2)), np.tile(bank.key, (4, 1))
    answers[:, 0] = [*(option for option in range(4) if option != bank.key[0]), bank.unknown_wrong]
    logs = ours.marginal(answers)[:, 0, 0]
    np.testing.assert_allclose(logsumexp(logs[:, :3], axis=1), logs[:, 3])


def test_abilities_far_further_apart_than_their_correlation_allows():
    bank = logistic_bank([400, 400], guessing=0)
    ours = likelihoods(bank, SpuriouslyLow(5), 0.99)
    logs, integrator = ours.by_node(np.repeat([[1, 0]], 400, axis=1))[0], ours.integrator()
    expected = logsumexp(logs[0, 0][:, None] + logs[1, 0] + integrator.log_pair_weights)
    assert integrator.log_marginal(logs) == pytest.approx(expected)
    assert integrator.posterior(logs).sum(axis=2) == pytest.approx(1)


@pytest.mark.parametrize(("tests", "rho"), [(3, 0.7), (10, 0.6)])
def test_large_batteries_match_the_exact_one_factor_integral(tests, rho):
    bank, rng = logistic_bank([25] * tests), np.random.default_rng(0)
    ours = likelihoods(bank, SpuriouslyHigh(5), rho)
    answers = Simulator(bank, ours.population)(200, rng).answers
    answers[100:] = make_aberrant(answers[100:], bank, ours.hypothesis, rng)[0]
    factor = np.linspace(-6, 6, 121)
    given = stats.norm.pdf(ours.grid.z[:, None], np.sqrt(rho) * factor, np.sqrt(1 - rho))
    by_factor = (np.exp(ours.by_node(answers) + ours.grid.log_step) @ given).prod(axis=1)
    normal, aberrant = by_factor @ stats.norm.pdf(factor)
    ratios = np.exp(ours.log_lr(answers))
    np.testing.assert_allclose(ratios, aberrant / normal, rtol=0.02)


def test_a_test_left_blank_drops_out_of_a_battery():
    bank = logistic_bank([20, 20, 20])
    rho = np.array([[1, 0.3, 0.7], [0.3, 1, 0.5], [0.7, 0.5, 1]])
    answers = Simulator(bank, Population.of(bank, rho))(30, np.random.default_rng(0)).answers
    answers[:, 20:40] = -1
    pair = bank.select([*bank.items[:20], *bank.items[40:]])
    expected = likelihoods(pair, SpuriouslyLow(4), 0.7).log_lr(np.delete(answers, np.s_[20:40], axis=1))
    np.testing.assert_allclose(likelihoods(bank, SpuriouslyLow(4), rho).log_lr(answers), expected, atol=0.01)


def test_the_posterior_of_two_abilities():
    bank = logistic_bank([8, 8])
    population = Population.of(bank, 0.6)
    grid = Grid.of(bank, population)
    logs = likelihoods(bank, SpuriouslyLow(1), 0.6).by_node(some_sheets(bank))[1]
    density = stats.multivariate_normal(cov=population.correlation(0)).pdf(np.dstack(np.meshgrid(grid.z, grid.z)))
    joint = np.einsum("ei,ej,ij->eij", *np.exp(logs + grid.log_step), density)
    joint /= joint.sum(axis=(1, 2), keepdims=True)
    ours = Integrator(grid.z, grid.log_step, population.correlation(0)).posterior(logs)
    np.testing.assert_allclose(ours, [joint.sum(axis=2), joint.sum(axis=1)], atol=1e-9)


@pytest.mark.parametrize("form", ["distribution", "table", "two humps", "anchored"])
def test_other_ability_densities(form):
    bank, shape = logistic_bank([6]), stats.chi2(10, loc=-10 / 20**0.5, scale=20**-0.5)
    heights = shape.pdf(THETA)
    if form == "two humps":
        heights = stats.norm.pdf(THETA, -1, 0.5) + stats.norm.pdf(THETA, 1.2, 0.6)
    density = shape if form == "distribution" else pd.DataFrame({"theta": THETA, "density": heights})
    if form == "anchored":
        bank, density = replace(bank, ability_mean=[0.8], ability_sd=[1.4]), None
        heights = stats.norm.pdf(THETA, 0.8, 1.4)
    ours, answers = likelihoods(bank, SpuriouslyLow(2), density=density), some_sheets(bank)
    exact = np.array([[x @ heights for x in enumerate_test(bank, ours.hypothesis, sheet)[:2]] for sheet in answers])
    np.testing.assert_allclose(ours.log_lr(answers), np.log(exact[:, 1] / exact[:, 0]), atol=0.002)


def test_draws_are_averaged_and_the_calibration_sample_is_left_out():
    bank = logistic_bank([8], draws=6, noise=0.5)
    answers = np.abs(some_sheets(bank))
    each = np.exp([likelihoods(bank.draw(d), SpuriouslyLow(2)).marginal(answers)[:, 0, 0] for d in range(6)])
    normal, aberrant = each.transpose(1, 0, 2)
    bank = bank.with_sample(answers[:3])
    columns = Scorer(bank, SpuriouslyLow(2).hypothesis(bank)).columns(answers)
    left_out = (answers[:, None] == answers[:3]).all(axis=2).any(axis=1)
    assert (columns["left_out"] == left_out).all() and not left_out.all()
    expected = np.where(left_out, (aberrant / normal).mean(axis=0), aberrant.mean(axis=0) / normal.mean(axis=0))
    np.testing.assert_allclose(np.exp(columns["log_lr"]), expected, rtol=1e-4)
    np.testing.assert_allclose(columns["log_lr_sd"], np.log(aberrant / normal).std(axis=0, ddof=1), atol=1e-4)


@pytest.mark.parametrize(("sizes", "rho"), [([9], None), ([5, 4], 0.7)])
@pytest.mark.parametrize("aberrance", [SpuriouslyHigh("1-2", secure=["q2"]), SpuriouslyLow(2)])
def test_within_a_score_range_the_mean_ratio_is_still_one(sizes, rho, aberrance):
    bank = logistic_bank(sizes)
    ours, patterns = likelihoods(bank, aberrance, rho), every_pattern(bank)
    within = ScoreRange.of(bank, ours.population, percentiles=(40, 70))
    ratios = np.exp(Scorer(bank, ours.hypothesis, ours.population, within).columns(patterns)["log_lr_in_range"])
    inside = within.contains(patterns)
    chances = np.exp(ours.marginal(patterns[inside])[0, 0, 0])
    assert np.isnan(ratios[~inside]).all() and 0.3 <= chances.sum() < 0.6
    assert chances @ ratios[inside] / chances.sum() == pytest.approx(1, abs=1e-5)


def test_the_scores_of_a_large_battery_are_simulated_closely():
    bank = logistic_bank([3, 3, 3])
    ours, patterns = likelihoods(bank, SpuriouslyHigh(1), 0.5), every_pattern(bank)
    exact = np.bincount(number_right(bank, patterns).sum(axis=1), np.exp(ours.marginal(patterns)[1, 0, 0]))
    scores, chances = score_distribution(bank, ours.population, ours.hypothesis)
    np.testing.assert_allclose(np.bincount(scores.sum(axis=1), chances), exact, atol=0.003)


@pytest.mark.parametrize(("bank", "aberrance"), [CASES[1], CASES[3], CASES[5]])
def test_simulated_sheets_occur_as_often_as_their_likelihoods_say(bank, aberrance):
    ours, patterns, rng, n = likelihoods(bank, aberrance), every_pattern(bank), np.random.default_rng(0), 200_000
    normal = Simulator(bank)(n, rng).answers
    groups = normal, make_aberrant(normal, bank, ours.hypothesis, rng)[0]
    for answers, chances in zip(groups, np.exp(ours.marginal(patterns)[:, 0, 0]), strict=True):
        seen = np.bincount(np.ravel_multi_index(answers.T, bank.curves.counts), minlength=len(patterns))
        assert not seen[chances == 0].any()
        common = n * chances > 5
        misfit = ((seen - n * chances)[common] ** 2 / (n * chances[common])).sum()
        assert stats.chi2.sf(misfit, common.sum()) > 0.001


def test_only_answered_and_eligible_items_are_made_spurious():
    bank = logistic_bank([6])
    answers = np.tile([0, 0, -1, 0, -1, 0], (50, 1))
    hypothesis = SpuriouslyHigh(5, secure=["q1"]).hypothesis(bank)
    changed, spurious = make_aberrant(answers, bank, hypothesis, np.random.default_rng(0))
    assert (changed == [0, 1, -1, 1, -1, 1]).all() and (spurious == (changed == 1)).all()

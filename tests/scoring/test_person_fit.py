"""Ability, lz, lz* and F2."""

import numpy as np
import pandas as pd
import pytest

from bayes_tvs.irt.bank import ItemBank
from bayes_tvs.irt.curves import LogisticCurves
from bayes_tvs.irt.sources import read_bank
from bayes_tvs.scoring.person_fit import PersonFit
from bayes_tvs.scoring.sheets import Simulator
from tests.scoring.banks import logistic_bank, plain_person_fit


def fit(bank, answers):
    theta, indices = PersonFit(bank)(np.array(answers))
    return np.vstack([theta, indices[:, 0]]).T


@pytest.mark.parametrize("model", ["2pl", "3pl"])
def test_against_aberrance_and_perfit(shared, model):
    bank = read_bank(shared / "reference" / f"mirt_sat12_{model}.csv")
    answers = pd.read_csv(shared / "data" / "responses" / "sat12_scored.csv")[list(bank.items)]
    expected = pd.read_csv(shared / "reference" / f"person_fit_sat12_{model}.csv")
    ours, inside = fit(bank, answers), expected["at_bound"] == 0
    np.testing.assert_allclose(ours[inside], expected.loc[inside, ["theta", "lz", "lz_star", "f2"]], atol=0.002)
    assert (np.abs(ours[~inside, 0]) == 4).all() and np.isnan(ours[~inside, 2]).all()


@pytest.mark.parametrize(("n", "slope"), [(12, None), (40, 8), (300, None), (20, -1)])
def test_against_a_dense_search(n, slope):
    bank, rng = logistic_bank([n], slope=slope), np.random.default_rng(0)
    answers = Simulator(bank)(5 if n > 100 else 30, rng).answers
    answers[::3] = rng.integers(-1, 2, answers[::3].shape)
    # On a plateau of the likelihood every ability is as good as another.
    expected = np.array([plain_person_fit(bank, sheet) for sheet in answers])
    settled = np.abs(expected[:, 0]) < 3 if slope == 8 else slice(None)
    np.testing.assert_allclose(fit(bank, answers)[settled], expected[settled], atol=0.004, rtol=0.002)


def test_the_higher_of_two_peaks_is_found():
    a, b = np.array([1, 1, 1, 1, 1, 3, 3, 3.0]), np.array([-2, -2, -2, -2, -2, 1.5, 1.5, 1.5])
    answers = np.array([1, 1, 1, 0, 0, 1, 1, 1])
    found = []
    for c in (0.05, 0.3):
        bank = ItemBank(items=list("abcdefgh"), curves=LogisticCurves(a, -a * b, c))
        logs = bank.log_p(np.linspace(-4, 4, 81))[0, np.arange(8), answers].sum(axis=0)
        assert (np.diff(np.sign(np.diff(logs))) < 0).sum() == 2
        found.append(fit(bank, [answers])[0, 0])
        assert found[-1] == pytest.approx(plain_person_fit(bank, answers)[0], abs=0.001)
    assert found[0] > 1 > -1 > found[1]


@pytest.mark.parametrize("slope", [None, 8])
def test_perfect_zero_and_empty_sheets(slope):
    perfect, zero, empty = fit(logistic_bank([30], slope=slope), [[1] * 30, [0] * 30, [-1] * 30])
    assert (perfect[0], zero[0]) == (4, -4)
    assert np.isfinite([perfect[[1, 3]], zero[[1, 3]]]).all() and np.isnan([perfect[2], zero[2], *empty]).all()


def test_flat_items_give_no_ability_and_lz_needs_no_correction():
    theta, lz, lz_star, f2 = fit(logistic_bank([10], slope=0), [[1, 0] * 5])[0]
    assert np.isnan(theta) and lz == lz_star and np.isfinite([lz, f2]).all()


def test_a_battery_adds_numerators_and_variances_and_drops_a_test_at_a_bound():
    bank = logistic_bank([15, 15])
    first = np.array([1, 1, 0] * 5)
    theta, indices = PersonFit(bank)(np.array([[*first, *first[::-1]], [*first, *[1] * 15]]), each_test=True)
    misfit, variance = np.zeros(2)
    for items, ability, answers in zip(bank.test_items, theta[:, 0], (first, first[::-1]), strict=True):
        p = bank.p_correct([ability])[0, items, 0]
        misfit, variance = (
            misfit + (answers - p) @ np.log(p / (1 - p)),
            variance + p * (1 - p) @ np.log(p / (1 - p)) ** 2,
        )
    assert indices[0, 0, 0] == pytest.approx(misfit / np.sqrt(variance), abs=1e-3)
    assert theta[1, 1] == 4 and indices[1, 0, 1] == indices[1, 1, 1]

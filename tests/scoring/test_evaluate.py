"""ROC curves, detection rates, and the report's findings."""

import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_tvs as tvs
from bayes_tvs.scoring.likelihood import Likelihoods
from tests.scoring.banks import BATTERY, every_pattern, logistic_bank

SIZES = {"n_normal": 20_000, "n_aberrant": 10_000}


@pytest.fixture(scope="module")
def evaluation():
    return tvs.evaluate(BATTERY, tvs.SpuriouslyHigh(10), rho=0.7, cut=2, wanted_ppp=0.5, local="200/5000", **SIZES)


def exact_rates(bank, scorer_bank, aberrance, cuts):
    """The true FPR and TPR (2, draw, cut) of a short test, from every pattern."""
    patterns, hypothesis = every_pattern(bank), aberrance.hypothesis(bank)
    flagged = Likelihoods(scorer_bank, hypothesis).log_lr(patterns)[:, None] > np.asarray(cuts)
    return np.exp(Likelihoods(bank, hypothesis).marginal(patterns)[:, :, 0]) @ flagged


def test_a_cut_has_the_jeffreys_posterior_of_its_counts():
    roc = tvs.Roc.of([-3, -2, *[0] * 47, np.nan], [*[-5] * 12, *[1] * 8], direction=-1, cuts=[-1])
    accuracy = roc.accuracy([-1]).sel(cut=-1)
    for rate, exact in ((accuracy.fpr, stats.beta(2.5, 48.5)), (accuracy.tpr, stats.beta(12.5, 8.5))):
        assert stats.kstest(rate.draws, exact.cdf).pvalue > 0.01


def test_intervals_of_the_detection_rate_cover_the_truth():
    rng, fprs = np.random.default_rng(0), np.array([0.01, 0.05, 0.1])
    truth, covered = stats.norm.sf(stats.norm.isf(fprs) - 1.5), []
    for _ in range(80):
        rates = tvs.Roc.of(rng.normal(0, 1, 2000), rng.normal(1.5, 1, 2000)).detection(fprs)
        assert (rates["achieved_fpr"] <= fprs).all()
        covered.append((rates["lower"] <= truth) & (truth <= rates["upper"]))
    assert 0.9 <= np.mean(covered) < 0.995


def test_an_index_that_is_never_defined_flags_nobody():
    assert not tvs.Roc.of([np.nan] * 5, [np.nan] * 5).detection()[["rate", "achieved_fpr"]].any(axis=None)


def test_rates_on_a_short_test_with_ties_are_the_exact_ones():
    bank, aberrance = logistic_bank([6]), tvs.SpuriouslyHigh(3)
    rows = tvs.evaluate(bank, aberrance, **SIZES).detection.query("index == 'lr'")
    fpr, tpr = exact_rates(bank, bank, aberrance, rows["cut"])[:, 0]
    np.testing.assert_allclose(rows["achieved_fpr"], fpr, atol=0.006)
    np.testing.assert_allclose(rows["rate"], tpr, atol=0.015)
    assert (rows["achieved_fpr"] <= rows["fpr"]).all()


def test_the_accuracy_carries_the_spread_of_the_rates_over_item_draws():
    bank, aberrance = logistic_bank([10], draws=40, noise=0.3), tvs.SpuriouslyLow(4)
    uncertain, known = (tvs.evaluate(b, aberrance, cut=0.5, draws=8, **SIZES) for b in (bank, bank.central()))
    exact = exact_rates(bank, bank.thin(8), aberrance, [0.5])[..., 0]
    accuracy = uncertain.accuracy().sel(cut=0.5)
    for rate, by_draw in zip((accuracy.fpr, accuracy.tpr), exact, strict=True):
        assert rate.mean == pytest.approx(by_draw.mean(), abs=0.012)
        assert rate.sd == pytest.approx(by_draw.std(), rel=0.25)
    assert accuracy.fpr.sd > 3 * known.accuracy().sel(cut=0.5).fpr.sd


def test_every_tool_works_on_a_saved_evaluation(evaluation, tmp_path):
    tvs.save(evaluation, tmp_path)
    back = tvs.load(tmp_path)
    assert repr(back) == repr(evaluation) and back.featured().labels("cut") == [2]
    saved = pd.read_csv(tmp_path / "detection.csv")
    assert list(saved)[:7] == ["index", "test", "fpr", "cut", "rate", "lower", "upper"] and len(saved) == 4 * 3 * 5
    for row in saved[saved["fpr"] == 0.05].to_dict("records"):
        accuracy = back.accuracy_of(row["index"], row["test"]).sel(cut=row["cut"])
        assert (accuracy.fpr.median, accuracy.tpr.median) == pytest.approx((0.05, row["rate"]), abs=0.002)
    at_two = back.accuracy().sel(cut=2)
    assert tvs.case(tmp_path, result="positive", base_rate=0.05, cut=2).probability == at_two.probability(0.05)
    local = back.estimates.set_index("name").loc["local_base_rate", "median"]
    assert at_two.ppl(local).median == pytest.approx(200 / 5000, abs=0.001)
    assert back.tables["cut_choice"]["chosen"].sum() == 1


def test_the_index_and_range_options():
    bank = logistic_bank([30])
    everyone, low = (tvs.evaluate(bank, high=8, index="lz", score_range=span, **SIZES) for span in (None, "12-16"))
    assert max(everyone.featured().labels("cut")) < 0 and "lz below" in everyone.answer()[0]
    assert (low.summary()["rate"] > everyone.summary()["rate"])[2:5].all()
    assert everyone.details["simulated"] == [20_000, 10_000]


def test_the_reference_detection_rates(shared):
    reference = pd.read_csv(shared / "reference" / "detection_rates.csv").query("fpr >= 0.05")
    for condition, expected in reference.groupby("condition"):
        kind, k, *span = condition.split("_")
        options = {kind: k, "percentiles": "-".join(span[1:]) or None}
        ours = tvs.evaluate(BATTERY, rho=0.7, **options, **SIZES).summary().query("index == 'lr' and fpr >= 0.05")
        np.testing.assert_allclose(100 * ours["rate"], expected["battery_percent"], atol=3, err_msg=condition)


def test_the_reports_findings_reappear_in_the_quick_rerun():
    spec = importlib.util.spec_from_file_location("studies", Path(__file__).parents[2] / "examples" / "report_1990.py")
    studies = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(studies)
    quick = studies.Studies(full=False)
    rates = quick.run()
    found = studies.findings(rates)["ours"]
    assert (found.filter(like=" over ") > 2).all() and len(found.filter(like=" over ")) == 4
    assert found["Cost of treating two tests as one"] > 8 > 5 > found.filter(like="wrong").max()
    items = rates.query("table == 5 and test == 'all' and fpr >= 0.05").groupby("analysis")["ours"].mean()
    assert abs(items["true"] - items["estimated"]) < 3

    def rate(**options):
        rows = tvs.evaluate(quick.options, rho=0.7, n_normal=5000, n_aberrant=5000, **options).summary()
        return rows.query("index == 'lr' and fpr == 0.1")["rate"].item()

    low, high = (rate(**{kind: 10}) - rate(**{kind: 10}, right_wrong=True) for kind in ("low", "high"))
    assert low > 2 * high > 0

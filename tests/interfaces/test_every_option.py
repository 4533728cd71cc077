"""Every option of every analysis changes its result. A new option fails here until it has a line below."""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import bayes_tvs as tvs
from bayes_tvs.catalogue import ANALYSES, title_of
from bayes_tvs.reports.page import Figure
from benchmarks.calibration_exams import random_items
from tests.conftest import ROOT

DATA = ROOT / "models" / "data"
# Tests of `score` hold that these leave the result alone.
NO_EFFECT = {"score-threads", "score-scheduler", "evaluate-threads"}
# Every command takes a seed and an interval, but these draw nothing at random, or give no interval.
NO_EFFECT |= {"case-seed", "score-seed", "explain-seed", "score-ci_prob", "simulate-ci_prob"}
# These need only change the words.
WORDING = {"title", "condition", "certainty", "wanted_ppp", "base_rate", "base_rate_source", "person"}
# These describe the test for `case`, which is where they show.
FOR_A_CASE = {"population", "source"}

STUDIES = pd.read_csv(DATA / "simulated_studies.csv").head(8)
MIXED = tvs.tomm().iloc[5:22]
CUTS = pd.read_csv(DATA / "simulated_cuts.csv").head(12)
SCORES = pd.read_csv(DATA / "simulated_scores.csv").assign(condition=lambda t: t.pop("group").str[0] == "f")
TESTS = pd.read_csv(DATA / "simulated_validity_tests.csv").head(3)
PATTERNS = pd.read_csv(DATA / "simulated_three_tests.csv")
TABLE = pd.DataFrame({"tp": [53], "fn": [7], "fp": [67], "tn": [273]})
MANUAL = pd.DataFrame({"cut": [6, 7], "tp": [28, 24], "fn": [2, 6], "fp": [8, 4], "tn": [48, 52]})
TINY_RATES = pd.DataFrame({"tpr": [0.9, 0.8], "fpr": [0.2, 0.1], "n_with": 1000, "n_without": 1000, "test": ["A", "B"]})
TINY_RATES = TINY_RATES.assign(cut=[1, 2], study="One")

ITEMS = random_items(np.random.default_rng(0), 10, guessing=0.2).assign(item=[f"q{i}" for i in range(10)], options=4)
HALVES = ITEMS.assign(test=["V"] * 5 + ["Q"] * 5)
SHEETS = tvs.simulate(ITEMS, high=6, share=0.1, n=400).answers
KEY = pd.DataFrame({"item": ITEMS["item"], "key": "A"})
WRONG = np.random.default_rng(0).choice(["B", "C", "D"], SHEETS.shape)
CHOSEN = SHEETS.astype(object).mask(SHEETS == 1, "A").mask(SHEETS == 0, WRONG).assign(id=SHEETS["id"])
BLANKS = SHEETS.mask((SHEETS.index.to_numpy()[:, None] % 7 == 2) & (SHEETS.columns == "q3"))
DENSITY = pd.DataFrame({"theta": [-3, 1, 3], "density": [0, 1, 0]})
SHORT = {"draws": 60, "tune": 60, "chains": 2, "retries": 0, "min_ess": 0}
CHEATING = {"items": ITEMS, "high": 4}


@cache
def calibrated(model):
    return tvs.calibrate(CHOSEN, key=KEY, model=model, fast=True, draws=64)


@cache
def screened_cuts():
    return tvs.screen(SHEETS, **USUAL["screen"][1]).accuracy().labels("cut")


USUAL = {
    "summary": (MANUAL, {}),
    "pool": (STUDIES, {**SHORT, "checks": False}),
    "cuts": (CUTS, SHORT),
    "latent": (PATTERNS, SHORT),
    "combine": (TESTS, {}),
    "case": (lambda: tvs.summary(TABLE), {"result": "positive", "base_rate": 0.1}),
    "calibrate": (SHEETS, {"model": "3pl", "fast": True, "draws": 60}),
    "score": (SHEETS, CHEATING),
    "explain": (SHEETS, {**CHEATING, "examinee": 3}),
    "simulate": (None, {**CHEATING, "n": 50}),
    "evaluate": (None, {**CHEATING, "n_normal": 1000, "n_aberrant": 200}),
    "screen": (SHEETS, {"high": 6, "model": "2pl"}),
}


@dataclass
class To:
    """A value for an option, and any other input and options that give it something to act on."""

    value: object
    source: object = ...
    given: dict = field(default_factory=dict)


def figures(**given):
    """Each of the figures that `summary` takes instead of a file, with the others as they are."""
    return {name: To(value * 2, None, given) for name, value in given.items()}


SAMPLED = {**SHORT, "fast": False, "compare": False}
CURVES = {"items": lambda: calibrated("curves")}
CHANGES = {
    "seed": 1,
    "ci_prob": 0.8,
    "title": "Another",
    "base_rate": 0.3,
    "local": To("20/56", given={"local_cut": 6}),
    "local_cut": To(7, given={"local": "20/56", "local_cut": 6}),
    "wanted_ppp": 0.5,
    "certainty": To(0.6, given={"wanted_ppp": 0.5}),
    "condition": "a cold",
    "population": "sailors",
    "source": "a manual",
    "units": To("percent", TINY_RATES),
    "draws": 80,
    "tune": To(80, given=SHORT),
    "chains": 3,
    "target_accept": 0.7,
    "min_ess": To(10_000, given={"draws": 1500, "tune": 300, "chains": 4}),
    "retries": To(1, given={"min_ess": 10_000}),
    "exclude": "study=Simulated 2",
    "key": To(KEY.assign(key="B"), CHOSEN, {"key": KEY}),
    "id": To("name", SHEETS.assign(name=SHEETS["id"][::-1].to_numpy())),
    "keep": To("q10", SHEETS.assign(q10=SHEETS["q0"])),
    "missing": To(9, BLANKS.fillna(9)),
    "omits": To("wrong", BLANKS),
    "answer_columns": To("q?", SHEETS.assign(q10=SHEETS["q0"])),
    "subset": To(True, SHEETS.drop(columns="q0")),
    "items": ITEMS.iloc[::-1].assign(item=ITEMS["item"].to_numpy()),
    "metric": To("normal", given={"items": ITEMS}),
    "rho": To(0.2, given={"items": HALVES, "rho": 0.8, "high": 2}),
    "density": To(DENSITY, given={"items": ITEMS}),
    "right_wrong": To(True, CHOSEN, {**CURVES, "high": None, "low": 3, "model": None, "key": KEY}),
    "high": 5,
    "low": To(5, given={"high": None, "low": 3}),
    "stale_key": To(KEY.assign(key=["A", "B"] * 5), CHOSEN, {**CURVES, "model": None}),
    "compromised": ITEMS[["item"]].head(7),
    "secure": "q1",
    "weights": pd.DataFrame({"item": ["q1"], "weight": [5]}),
    "percentiles": "40-70",
    "score_range": "5-7",
    "slope_mean": 2,
    "slope_sd": 0.3,
    "intercept_mean": 2,
    "intercept_sd": 0.3,
    "guessing": To(0.4, given={"model": "3pl"}),
    "guessing_sd": To(0.1, given={"model": "3pl"}),
    "flexibility": To(0.1, given={"model": "curves"}),
    "n_options": To(2, given={"model": "3pl"}),
    "model": "1pl",
    "tests": To(HALVES[["item", "test"]], given={"high": 3}),
}
OWN_CHANGES = {
    "summary": figures(tp=20, fn=5, fp=3, tn=40)
    | figures(tpr=0.4, fpr=0.1, n_with=50, n_without=50)
    | figures(sensitivity=0.45, specificity=0.4)
    | figures(mean_with=10, sd_with=2, mean_without=4, sd_without=2, cut=3)
    | {"seed": To(1, TABLE, {"local": "20/56"})},
    "pool": {
        "common": True,
        "base_rate_sd": To(0.1, MIXED),
        "base_rate_bias": To(1, MIXED),
        "shared_error": To(0.9, MIXED),
        "contamination": 0.1,
        "by": "form",
        "formula": "mean_age",
        "at": To("mean_age=70", given={"formula": "mean_age"}),
        "each": "form",
        "risk_of_bias": "rob_reference",
        "max_risk": "low",
        "priors": "uniform",
        "prior_fpr": "0.3-0.4",
        "prior_tpr": "0.5-0.6",
        "prior_sd": "1-2",
        "prior_correlation": "0.5-0.9",
        "prior_slope_sd": To(0.1, given={"formula": "form"}),
        "checks": True,
        "local": "20/56",
        "units": To("percent", TINY_RATES.drop(columns=["cut", "study"])),
    },
    "cuts": {
        "cut": 6.5,
        "positive": To("high", SCORES),
        "at_cut": To("negative", SCORES),
        "step": To(0.5, CUTS.assign(cut=np.where(CUTS["study"] == "Simulated 1", ">", ">=") + CUTS["cut"].astype(str))),
        "cost_ratio": 5,
        "scale": "log",
    },
    "latent": {
        "tests": ["A", "B"],
        "by": To("ward", PATTERNS.rename(columns={"population": "ward"})),
        "prior_tpr": "A=0.5-0.6",
        "prior_fpr": "A=0.2-0.3",
        "prior_specificity": "A=0.7-0.8",
        "prior_base_rate": "0.5-0.6",
        "dependent": "A+B",
        "rates": "varying",
        "fixed_groups": To(True, TABLE),
        "exclude": "population=clinic",
        "local": To("20/56", TABLE),
        "units": To("percent", TINY_RATES.head(1)),
    },
    "combine": {
        "failed": "A",
        "not_given": To("B", given={"failed": "A"}),
        "correlation": 0.1,
        "local": To("20/56", given={"local_cut": 1}),
        "local_cut": To(2, given={"local": "20/56", "local_cut": 1}),
    },
    "case": {
        "result": "negative",
        "base_rate_source": "a survey",
        "person": "Case 12",
        "cut": To(7, lambda: tvs.summary(MANUAL), {"cut": 6}),
        "test": To("B", lambda: tvs.summary(TESTS), {"test": "A"}),
        "group": To("B", lambda: tvs.summary(TESTS.rename(columns={"test": "group"})), {"group": "A"}),
    },
    "calibrate": {
        "fast": To(True, given=SAMPLED),
        "anchors": ITEMS.head(3),
        "metric": To("normal", given={"anchors": ITEMS.head(3)}),
        "group": To("room", SHEETS.assign(room=["east", "west"] * 200)),
        "compare": True,
        "adapt_prior": To(False, SHEETS.head(15)),
        "tune": To(80, given=SAMPLED),
        "chains": To(3, given=SAMPLED),
        "target_accept": To(0.7, given=SAMPLED),
        "min_ess": To(10_000, given={**SAMPLED, "model": "1pl", "draws": 1500, "tune": 200}),
        "retries": To(1, given={**SAMPLED, "min_ess": 10_000}),
    },
    "score": {"draws": To(2, given={"items": lambda: calibrated("2pl")})},
    "explain": {"examinee": 4, "draws": To(2, given={"items": lambda: calibrated("2pl")})},
    "simulate": {"n": 60, "share": 0.5},
    "evaluate": {
        "n_normal": 2000,
        "n_aberrant": 300,
        "index": "lz",
        "cut": 0.123,
        "draws": To(2, given={"items": lambda: calibrated("2pl")}),
        "local": To("5/56", given={"cut": [1, 2], "local_cut": 1}),
        "local_cut": To(2, given={"cut": [1, 2], "local": "5/56", "local_cut": 1}),
    },
    "screen": {
        "leak": To(True, CHOSEN, {"key": KEY, "model": "curves"}),
        "steady": True,
        "local": To("20/56", given={"local_cut": lambda: screened_cuts()[0]}),
        "local_cut": To(lambda: screened_cuts()[-1], given={"local": "5/56"}),
        "prior_share": "0.2-0.4",
        "prior_none": 0.9,
        "fpr": 0.1,
        "fdr": To(0.5, given={"items": ITEMS, "model": None}),
        "pass_mark": 6,
        "by": To("room", SHEETS.assign(room=["east", "west"] * 200)),
    },
}
for kind in ("simulate", "evaluate"):
    OWN_CHANGES[kind]["key"] = To(KEY.assign(key="B"), given={"stale_key": KEY, "key": KEY})
for kind in ("score", "explain"):
    OWN_CHANGES[kind]["column"] = To("id=odd", SHEETS.assign(odd=SHEETS["id"][::-1].to_numpy()))


def file_change(name, kind, folder):
    """The usual input saved so that only this option gives the usual result."""
    table, path = USUAL[kind][0], folder / "input.csv"
    if name == "sheet":
        with pd.ExcelWriter(path := folder / "input.xlsx") as book:
            table.to_excel(book, sheet_name="first", index=False)
            table.to_excel(book, sheet_name="second", index=False)
        return To("second", path)
    if name == "encoding":
        table.to_csv(path, index=False, encoding="cp037")
        return To("cp037", path)
    if name == "column":
        if "id" in table:
            return To("count=odd", table.assign(odd=2))
        role = "tp" if "tp" in table else "count"
        return To(f"{role}=odd", table.rename(columns={role: "odd"}))
    if "id" not in table:
        return To(".", table.assign(**dict.fromkeys(table.columns.intersection(["fp", "tn", "count"]), "1,250")))
    ITEMS.assign(a="1,250", d=0, c=0)[["item", "a", "d"]].to_csv(path, index=False)
    return To(",", given={"anchors" if kind == "calibrate" else "items": path})


def outcome(kind, source, options, *, words=False):
    analysis = ANALYSES[kind]
    known = analysis.part("options").model_fields
    given = {name: value() if callable(value) else value for name, value in options.items() if name in known}
    result = analysis.part("prepare")(source() if callable(source) else source, analysis.part("options")(**given)).fit()
    if given.keys() & FOR_A_CASE:
        first = {name: labels[0] for name in ("cut", "test") if (labels := result.accuracy().labels(name))}
        return tvs.report(tvs.case(result, result="positive", base_rate=0.1, **first))
    numbers = [result.status, *(table.to_csv() for table in (result.estimates, *result.tables.values()))]
    if not words:
        return numbers
    blocks = [block for part in import_module(f"bayes_tvs.reports.{kind}").sections(result) for block in part.blocks]
    return [title_of(result), result.answer(), *(repr(block) for block in blocks if not isinstance(block, Figure))]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind, each in ANALYSES.items()
        for name in each.part("options").model_fields
        if f"{kind}-{name}" not in NO_EFFECT
    ],
)
def test_the_option_changes_the_result(kind, name, tmp_path):
    listed = CHANGES | OWN_CHANGES[kind]
    on_file = name in ("sheet", "encoding", "column", "decimal") and name not in listed
    change = file_change(name, kind, tmp_path) if on_file else listed[name]
    change = change if isinstance(change, To) else To(change)
    source, options = USUAL[kind]
    source = source if change.source is ... or source is None else change.source
    options = options | change.given | ({name: "others"} if name in FOR_A_CASE else {})
    after = outcome(kind, source, options | {name: change.value}, words=name in WORDING)
    try:
        before = outcome(kind, source, options, words=name in WORDING)
    except tvs.InputError as refusal:
        before = refusal
    assert after != before

"""Results saved in format 1 must open, whole, in every later version. The stored sample is never regenerated."""

import json
import zipfile
from pathlib import Path

import pytest

import bayes_tvs as tvs
from bayes_tvs.catalogue import ANALYSES


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def run(stored):
    return tvs.load(stored)


@pytest.mark.parametrize("kind", ANALYSES)
def test_every_kind_opens_with_its_numbers_and_its_report(stored, run, kind):
    result, saved = run[kind], json.loads((stored / kind / "results.json").read_text(encoding="utf-8"))
    assert result.kind == kind
    assert result.estimates["median"].dropna().tolist() == [
        row["median"] for row in saved["estimates"] if row["median"] is not None
    ]
    assert {name: list(table) for name, table in result.tables.items()} == {
        name: list(layout["columns"]) for name, layout in saved["tables"].items()
    }
    assert (result.idata is not None) == ("posterior.nc" in saved["files"])
    assert tvs.report(result).count("<figure>") >= sum(name.endswith(".svg") for name in saved["files"])


def test_stored_results_still_feed_other_analyses(stored, run):
    case = tvs.case(stored / "pool", result="positive", base_rate=0.1)
    assert case.probability == pytest.approx(run["case"].probability)
    scores = tvs.score(run["simulate"].answers, stored / "calibrate", high=3)
    assert scores.table["log_lr"].to_numpy() == pytest.approx(run["score"].table["log_lr"].to_numpy(), abs=0.005)

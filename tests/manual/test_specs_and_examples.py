import subprocess
import sys

import pandas as pd
import pytest

import bayes_tvs as tvs
from tests.conftest import ROOT

pytestmark = pytest.mark.manual


@pytest.mark.parametrize("spec", sorted((ROOT / "models").glob("*.toml")), ids=lambda path: path.name)
def test_spec_runs_and_its_results_come_back_whole(spec, tmp_path):
    run = tvs.run(spec)
    assert run.status == "ok"
    report = tvs.save(run, tmp_path)
    loaded = tvs.load(tmp_path)
    for name, result in run.items():
        assert type(loaded[name]) is type(result)
        assert loaded[name].answer() == result.answer()
        for table, frame in result.tables.items():
            pd.testing.assert_frame_equal(
                loaded[name].tables[table], frame.reset_index(drop=True), check_dtype=False, check_column_type=False
            )
    assert tvs.report(loaded).count("<figure>") == report.read_text(encoding="utf-8").count("<figure>")


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_example_runs(script, workspace):
    done = subprocess.run([sys.executable, f"examples/{script.name}"], cwd=workspace, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout

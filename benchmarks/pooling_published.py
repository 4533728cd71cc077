"""`pool` with its defaults on published tables: convergence, subgroups, and mixed groups against full tables.

python -m benchmarks.pooling_published     (reads ../shared)
"""

import json
import sys
from pathlib import Path

import pandas as pd

import bayes_tvs as tvs

SHARED = Path(__file__).parents[2] / "shared"
TABLES = ("auditc", "dementia", "telomerase", "scheidler")


def cell(median, lower, upper):
    return f"{median:.3f} ({lower:.3f}, {upper:.3f})"


def typical(accuracy, rate):
    found = getattr(accuracy.sel(setting="typical"), rate)
    return cell(found.median, found.lower, found.upper)


def main():
    if not SHARED.is_dir():
        sys.exit("The published tables, in ../shared, are absent.")
    known = json.loads((SHARED / "reference" / "studies.json").read_text())
    tables = {name: pd.read_csv(SHARED / "data" / "studies" / f"{name}.csv") for name in TABLES}
    for name, table in {"tomm": tvs.tomm(), **tables}.items():
        print(name, tvs.pool(table, checks=False).diagnostics)
    accuracy = tvs.pool(tables["scheidler"], by="modality", checks=False).accuracy()
    for group, theirs in known["scheidler"]["glmer_by_modality"]["groups"].items():
        cells = [(typical(accuracy.sel(group=group), r), cell(**_limits(theirs[r]))) for r in ("tpr", "fpr")]
        print(f"| {group} | {' | '.join(text for pair in cells for text in pair)} |")
    for name, full in tables.items():
        counts = {"n": "TP + FN + FP + TN", "n_with": "TP + FN", "positives": "TP + FP"}
        accuracy = tvs.pool(pd.DataFrame({role: full.eval(sum_) for role, sum_ in counts.items()})).accuracy()
        cells = [f"{known[name]['default'][r]['median']:.3f} | {typical(accuracy, r)}" for r in ("fpr", "tpr")]
        print(f"| {name} | {' | '.join(cells)} |")


def _limits(theirs):
    return {"median": theirs["est"], "lower": theirs["lower"], "upper": theirs["upper"]}


if __name__ == "__main__":
    main()

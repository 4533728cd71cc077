"""Every analysis, once. The command line, specs, reports and `load` all read this table.

Parts are named and not imported, so that listing the analyses loads nothing heavy.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal


@dataclass(frozen=True)
class Analysis:
    """One command, which is also a ``kind`` in specs and in ``results.json``.

    ``options`` names its options class and ``result`` its result class. ``prepare`` names a function of the
    input and the options that reads and checks, and returns a `Job`. ``bayes_tvs.reports.<name>`` has its
    ``sections``.
    """

    name: str
    help: str
    options: str
    prepare: str
    result: str
    source: str | None
    needs_source: bool = True

    def part(self, name: Literal["options", "prepare", "result"]) -> Any:
        """Import one part."""
        return resolve_name(f"bayes_tvs.{getattr(self, name)}")


_ANSWERS = "Answer sheets: one row for each examinee, or one for each answer."

ANALYSES = {
    analysis.name: analysis
    for analysis in (
        Analysis(
            "summary",
            "A Test Validation Summary from counts, rates or a manual's table of cuts.",
            "accuracy.options:SummaryOptions",
            "accuracy.summary:prepare",
            "accuracy.summary:Summary",
            "A manual's table: one row for each cut, study or test.",
            needs_source=False,
        ),
        Analysis(
            "pool",
            "Pool studies, even ones whose base rates are only guessed.",
            "pooling.options:PoolOptions",
            "pooling.api:prepare",
            "pooling.result:PoolFit",
            "A table of studies.",
        ),
        Analysis(
            "cuts",
            "Accuracy at any cut, from studies with several cut-offs or from raw scores.",
            "thresholds.options:CutsOptions",
            "thresholds.api:prepare",
            "thresholds.result:CutsFit",
            "Studies with one row for each cut-off, or one study's scores and group labels.",
        ),
        Analysis(
            "latent",
            "Accuracy and base rates where there is no gold standard.",
            "latent.options:LatentOptions",
            "latent.api:prepare",
            "latent.result:LatentFit",
            "A table of the tests' results.",
        ),
        Analysis(
            "combine",
            "Several tests on one person, allowing for their correlation.",
            "accuracy.options:CombineOptions",
            "accuracy.combine:prepare",
            "accuracy.combine:Combination",
            "The tests' rates, or a joint table of their results.",
        ),
        Analysis(
            "case",
            "One page on one person's result.",
            "accuracy.options:CaseOptions",
            "accuracy.case:prepare",
            "accuracy.case:Case",
            "The folder of an earlier result.",
        ),
        Analysis(
            "calibrate",
            "Item parameters and curves, as posteriors, from answer sheets.",
            "calibration.options:CalibrateOptions",
            "calibration.api:prepare",
            "calibration.result:Calibration",
            _ANSWERS,
        ),
        Analysis(
            "score",
            "Each examinee's likelihood ratio for cheating or faking, with lz, lz* and F2.",
            "scoring.options:ScoreOptions",
            "scoring.score:prepare",
            "scoring.score:Scores",
            _ANSWERS,
        ),
        Analysis(
            "explain",
            "One examinee's answers, item by item.",
            "scoring.options:ExplainOptions",
            "scoring.explain:prepare",
            "scoring.explain:Explanation",
            _ANSWERS,
        ),
        Analysis(
            "simulate",
            "Simulated answer sheets, normal and aberrant.",
            "scoring.options:SimulateOptions",
            "scoring.simulate:prepare",
            "scoring.simulate:Simulation",
            None,
            needs_source=False,
        ),
        Analysis(
            "evaluate",
            "Each index's cuts, detection rates and Test Validation Summary, by simulation.",
            "scoring.options:EvaluateOptions",
            "scoring.evaluate:prepare",
            "scoring.evaluate:Evaluation",
            None,
            needs_source=False,
        ),
        Analysis(
            "screen",
            "The share of aberrant examinees, each one's probability and a retest list.",
            "screening.options:ScreenOptions",
            "screening.api:prepare",
            "screening.result:Screening",
            _ANSWERS,
        ),
    )
}

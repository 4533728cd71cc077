"""``calibrate``: item posteriors from answer sheets."""

from typing import Any

from bayes_tvs.calibration.model import CalibrationModel
from bayes_tvs.calibration.options import CalibrateOptions
from bayes_tvs.calibration.result import Calibration


def prepare(answers: Any, options: CalibrateOptions) -> CalibrationModel:
    """Read and check the input."""
    return CalibrationModel(answers, options)


def calibrate(answers: Any, **options: Any) -> Calibration:
    """Estimate each item's curve, as a posterior.

    Parameters
    ----------
    answers
        A path, a DataFrame or an array, with one row for each examinee: 1 and 0 for right and wrong, or the
        chosen options, with ``key``.
    **options
        Any field of `CalibrateOptions`. ``model`` is required: ``1pl``, ``2pl``, ``3pl`` or ``curves``.

    Returns
    -------
    Calibration
        Its ``items`` go straight to `score` and `evaluate`.

    Examples
    --------
    >>> bank = calibrate("answers.csv", model="3pl", fast=True).items  # doctest: +SKIP
    """
    return prepare(answers, CalibrateOptions(**options)).fit()

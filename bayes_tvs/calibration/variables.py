"""Draws of the free parameters as the named variables of ``idata.posterior``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from bayes_tvs.calibration.exam import Exam
from bayes_tvs.calibration.fitting import ItemFit
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.splines import SIZE, Splines
from bayes_tvs.irt.curves import LogisticCurves, SplineCurves, spline_basis

_ABILITIES = np.array([-1.5, 0.0, 1.5])


def joined_curves(exam: Exam, fits: Sequence[ItemFit], draws: Sequence[Floats]) -> LogisticCurves | SplineCurves:
    """All tests' curves, in the file's order of items."""
    pieces: list[Any] = [fit.curves(x) for fit, x in zip(fits, draws, strict=True)]
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], LogisticCurves):
        return LogisticCurves(*(exam.join([getattr(p, name) for p in pieces], axis=1) for name in "adc"))
    return SplineCurves(
        exam.join(_padded([p.coefficients for p in pieces], axis=2), axis=1),
        exam.join([p.key for p in pieces]),
        exam.join([p.counts for p in pieces]),
    )


def named_draws(exam: Exam, fits: Sequence[ItemFit], draws: Sequence[Floats], chains: int) -> xr.Dataset:
    """``a``, ``d`` and ``c``, or the curves' ``weight`` and ``p_right``; and any abilities' mean and SD."""
    arrays: dict[str, tuple[tuple[str, ...], Floats]] = {}
    coords: dict[str, Any] = {"item": list(exam.answers.items)}
    model = fits[0].design.model
    if model == "curves":
        weights = [_weights(fit, x) for fit, x in zip(fits, draws, strict=True)]
        arrays["weight"] = ("item", "term"), exam.join(_padded(weights, axis=2), axis=1)
        rights = [_p_right(fit, x) for fit, x in zip(fits, draws, strict=True)]
        arrays["p_right"], coords["ability"] = (("item", "ability"), exam.join(rights, axis=1)), _ABILITIES
    else:
        curves = joined_curves(exam, fits, draws)
        arrays |= {name: (("item",), getattr(curves, name)) for name in ("adc" if model == "3pl" else "ad")}
    if exam.groups or any(fit.design.anchors is not None for fit in fits):
        mean, sd = np.stack([fit.population(x) for fit, x in zip(fits, draws, strict=True)], axis=2)
        arrays |= {"ability_mean": (("test", "group"), mean), "ability_sd": (("test", "group"), sd)}
        coords |= {"test": list(exam.tests), "group": exam.groups or ["all"]}
    return xr.Dataset(
        {name: (("chain", "draw", *dims), v.reshape(chains, -1, *v.shape[1:])) for name, (dims, v) in arrays.items()},
        coords={"chain": np.arange(chains), "draw": np.arange(len(draws[0]) // chains), **coords},
    )


def _weights(fit: ItemFit, x: Floats) -> Floats:
    parts = list(fit.density.split(x, Splines))
    weights = np.zeros((len(x), fit.design.n_items, max(u.shape[2] for _, u in parts)), np.float32)
    for part, u in parts:
        weights[:, part.columns, : u.shape[2]] = u
    return weights


def _p_right(fit: ItemFit, x: Floats) -> Floats:
    p = np.empty((len(x), fit.design.n_items, len(_ABILITIES)), np.float32)
    for part, u in fit.density.split(x, Splines):
        p[:, part.columns] = expit(part.coefficients(u)[:, :, 0] @ spline_basis(_ABILITIES, SIZE).T)
    return p


def _padded(arrays: list[Floats], axis: int) -> list[Floats]:
    most = max(array.shape[axis] for array in arrays)
    return [np.pad(a, [(0, most - a.shape[k] if k == axis else 0) for k in range(a.ndim)]) for a in arrays]

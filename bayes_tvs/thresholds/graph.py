"""The model for several studies, in PyMC.

Stable names, with ``rate`` running over ``fpr`` and ``tpr``: ``typical`` and ``intercept`` (rate; at the central
cut), ``slope`` (rate, knot), ``sd`` (effect), ``cholesky`` (effect, factor), ``study_logit`` and ``study_steepness``
(study, rate), and ``study_log_likelihood`` (study).
"""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from scipy.special import gammaln, logit

from bayes_tvs.thresholds.curves import EFFECTS, Axis
from bayes_tvs.thresholds.data import RATES, CutCounts
from bayes_tvs.thresholds.priors import LKJ, SD_SCALES, log_slope_covariance

STORED = ["typical", "intercept", "slope", "sd", "cholesky", "study_logit", "study_steepness", "study_log_likelihood"]


def build(counts: CutCounts, axis: Axis) -> pm.Model:
    """The model. All that depends on the positives is `pm.Data`, from `model_data`."""
    frame = counts.frame
    study, arm = positions(counts)
    pairs = np.flatnonzero((study[1:] == study[:-1]) & (arm[1:] == arm[:-1]))
    coords = {"study": counts.studies, "rate": RATES, "knot": range(len(axis.knots)), "effect": EFFECTS}
    with pm.Model(coords={**coords, "factor": range(len(EFFECTS))}) as model:
        data = {name: pm.Data(name, values) for name, values in model_data(counts, axis).items()}
        intercept = pm.Deterministic("intercept", pm.math.logit(pm.Beta("typical", 1, 1, dims="rate")), dims="rate")
        root = np.linalg.cholesky(log_slope_covariance(len(axis.knots)))
        slope = pt.exp(pm.Normal("slope_z", dims=("rate", "knot")) @ root.T)
        pm.Deterministic("slope", slope, dims=("rate", "knot"))
        steepness, level = _study_effects(intercept, slope, data)

        fall = (axis.basis(frame["cut"]) * slope[arm]).sum(axis=1)
        logits = level[study, arm] - steepness[study, arm] * fall
        # The chance of lying between two cuts, σ(a) - σ(b), is σ(a) σ(-b) (1 - exp(b - a)).
        by_row = -data["beyond"] * pt.softplus(-logits) - data["before"] * pt.softplus(logits)
        if len(pairs):
            by_row = by_row[pairs].inc(data["beyond"][pairs] * pt.log1mexp(logits[pairs + 1] - logits[pairs]))
        by_study = data["arrangements"][study].inc(by_row)
        pm.Potential("counts", pm.Deterministic("study_log_likelihood", by_study, dims="study").sum())
    return model


def positions(counts: CutCounts) -> tuple[np.ndarray, np.ndarray]:
    """Each row's study and arm, as numbers."""
    return pd.factorize(counts.frame["study"])[0], (counts.frame["rate"] == "tpr").to_numpy().astype(np.intp)


def _study_effects(intercept: Any, slope: Any, data: dict[str, Any]) -> tuple[Any, Any]:
    """Each study's steepness and logit at the central cut, both (study, rate).

    Large studies sample well centred and small ones non-centred. Each effect is therefore standardised by a normal
    guess at its posterior, which moves between the two; the potential restores the true prior, so a poor guess
    costs only time.
    """
    sds = pm.HalfNormal.dist(np.array(SD_SCALES))
    packed = pm.LKJCholeskyCov("covariance", n=len(EFFECTS), eta=LKJ, sd_dist=sds, compute_corr=False)
    factor = pm.Deterministic("cholesky", pm.expand_packed_triangular(len(EFFECTS), packed), dims=("effect", "factor"))
    pm.Deterministic("sd", pt.sqrt((factor**2).sum(axis=1)), dims="effect")
    free = pm.Normal("effect_z", dims=("effect", "study"))
    normals: list[Any] = []
    effects: list[Any] = []
    correction = (free**2).sum() / 2
    for k in range(len(EFFECTS)):
        arm = k % 2
        fall = (data["site_basis"][k] * slope[arm]).sum(axis=1)
        if k < 2:
            guess = data["site_value"][k] - pt.log(fall)
        else:
            guess = data["site_value"][k] + pt.exp(effects[arm]) * fall - intercept[arm]
        mean, scale, weight = sum(factor[k, j] * normals[j] for j in range(k)), factor[k, k], data["site_weight"][k]
        precision = 1 + weight * scale**2
        normals.append(weight * scale * (guess - mean) / precision + free[k] / pt.sqrt(precision))
        effects.append(mean + scale * normals[k])
        correction -= (normals[k] ** 2 + pt.log(precision)).sum() / 2
    pm.Potential("effects", correction)
    steepness = pm.Deterministic("study_steepness", pt.exp(pt.stack(effects[:2], axis=1)), dims=("study", "rate"))
    return steepness, pm.Deterministic("study_logit", intercept + pt.stack(effects[2:], axis=1), dims=("study", "rate"))


def model_data(counts: CutCounts, axis: Axis) -> dict[str, np.ndarray]:
    """The people just before and beyond each cut, and what each arm's own counts suggest about its effects."""
    positives, n = counts.frame["positives"].to_numpy(), counts.frame["n"].to_numpy()
    study, arm = positions(counts)
    basis, seen = axis.basis(counts.frame["cut"]), logit((positives + 0.5) / (n + 1))
    information = positives * (n - positives) / n
    before, beyond, arrangements = np.empty_like(n), np.empty_like(n), np.zeros(len(counts.studies))
    value, weight = np.zeros((2, len(EFFECTS), len(counts.studies)))
    site_basis = np.ones((*value.shape, len(axis.knots)))
    for (i, j), rows in counts.frame.groupby([study, arm]).indices.items():
        cells = -np.diff([n[rows[0]], *positives[rows], 0])
        before[rows], beyond[rows] = cells[:-1], cells[1:]
        arrangements[i] += gammaln(cells.sum() + 1) - gammaln(cells + 1).sum()
        best = rows[information[rows].argmax()]
        value[2 + j, i], weight[2 + j, i], site_basis[2 + j, i] = seen[best], information[best], basis[best]
        clear = rows[information[rows] >= min(3, information[best] / 4) + 1e-9]
        if len(clear) and (between := positives[clear[0]] - positives[clear[-1]]) > 0:
            first, last = clear[[0, -1]]
            fall = seen[first] - seen[last]
            shares = (positives[last] * (n[last] - positives[first])) / n[last]
            value[j, i], site_basis[j, i] = np.log(fall), basis[last] - basis[first]
            variance = 1 / information[first] + 1 / information[last]
            weight[j, i] = min(between, fall**2 / (variance - 2 * shares / information[first] / information[last]))
    sites = {"site_value": value, "site_weight": weight, "site_basis": site_basis}
    return {"before": before, "beyond": beyond, "arrangements": arrangements, **sites}

"""For which items the Laplace approximation is poor.

Importance sampling fails over all items at once, so each item is probed alone: how far is its own log posterior,
with the expected counts held still, from the quadratic that the approximation assumes? The limits were set
against NUTS, and ``benchmarks/calibration_accuracy.py`` measures them on other data.
"""

import numpy as np

from bayes_tvs.calibration.fitting import ItemFit
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.logistic import Anchors, Logistic
from bayes_tvs.calibration.splines import Splines

_PROBES = 64
# A logistic item fails by a long tail, where it turns flat or into a step. That shows as a density that falls too
# slowly in some direction, or as a posterior so wide that the curve's own bend, on a scale of 1, comes into play.
_FAR, _MOST_SHORTFALL, _MOST_SD = 2.0, 0.55, 0.55
# A spline has too many directions for the worst to be found, so its average departure is used.
_MOST_DEPARTURE = 0.7


def laplace_risks(fit: ItemFit, draws: Floats, rng: np.random.Generator) -> Floats:
    """Each item's departure from normality, scaled so that above 1 the approximation is called poor."""
    density, mode = fit.density, fit.laplace.mode
    offsets, counts = fit.laplace.draws(_PROBES, rng) - mode, density.counts(mode)
    risks = np.zeros(fit.design.n_items)
    for part, slots, (_, curvature) in zip(density.parts, density.slots, density.derivatives(mode), strict=True):
        if isinstance(part, Anchors) or not isinstance(part, Logistic | Splines):
            continue
        steps = offsets[:, slots] * (_FAR if isinstance(part, Logistic) else 1)
        table, log_prior, _ = part.evaluate(mode[slots] + np.insert(steps, 0, 0, axis=0), density.nodes)
        heights = np.einsum("dion,ion->di", table, counts[part.columns, : table.shape[2]]) + log_prior
        fall, assumed = heights[0] - heights[1:], 0.5 * np.vecdot(steps, np.matvec(curvature, steps))
        if isinstance(part, Splines):
            risks[part.columns] = np.abs(assumed - fall).mean(axis=0) / _MOST_DEPARTURE
            continue
        # A shared slope ties the items together, so that one item's own density is not level at the mode.
        shortfall = 0 if part.shared else (1 - fall / assumed).max(axis=0)
        widest = draws.std(axis=0)[slots].max(axis=1)
        risks[part.columns] = np.maximum(shortfall / _MOST_SHORTFALL, widest / _MOST_SD)
    return risks

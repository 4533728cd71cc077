"""Better coordinates for flat 3PL items, fitted to each one.

A flat item is either a gentle slope with little guessing, or nearly all guessing and then any slope at all. Its
posterior is a funnel, often with two modes, that NUTS crosses too seldom. So the item's own posterior is mapped
on a grid, and a smooth change of variables carries the Laplace normal onto it: first the guessing share, by its
quantiles, then the slope, by its mean and SD given that share. A rough map costs speed, never correctness.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import BSpline, PchipInterpolator, make_interp_spline
from scipy.special import logsumexp, ndtri

from bayes_tvs.calibration.adequacy import laplace_risks
from bayes_tvs.calibration.fitting import ItemFit
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.logistic import ThreeParameter
from bayes_tvs.inference.laplace import Density

# Normal scores at which the map is set. It is straight from _REACH on.
_GAP, _REACH = 0.4, 3.6
_SCORES = _GAP * np.arange(-13, 14)
_BASIS = BSpline(_GAP * np.arange(-15, 16), np.eye(len(_SCORES)), 3)
_GRID = 41
_DRAWS = 1000


@dataclass(frozen=True)
class Funnels:
    """A map from coordinates in which the Laplace fit is good to the density's own.

    Attributes
    ----------
    slope, share
        The places of the chosen items' first and third free parameters.
    centre, root
        Under the Laplace fit, (2, item) means of those, and the entries of their covariance's Cholesky factor.
    coefficients
        (3, item, basis): the share, the slope's mean and its log SD, as splines in the share's normal score.
    """

    slope: NDArray[np.intp]
    share: NDArray[np.intp]
    centre: Floats
    root: Floats
    coefficients: Floats

    @classmethod
    def of(cls, fit: ItemFit) -> Self | None:
        """The map for the items that the Laplace fit describes badly, if there are any."""
        part, slots, rng = fit.density.parts[0], fit.density.slots[0], np.random.default_rng(0)
        if not isinstance(part, ThreeParameter):
            return None
        draws = fit.laplace.draws(_DRAWS, rng)
        chosen = np.flatnonzero(laplace_risks(fit, draws, rng)[part.columns] > 1)
        if not chosen.size:
            return None
        slope, share = slots[chosen, 0], slots[chosen, 2]
        factors = np.linalg.cholesky([np.cov(draws[:, pair].T) for pair in zip(share, slope, strict=True)])
        root = np.stack([factors[:, 0, 0], factors[:, 1, 0], factors[:, 1, 1]])
        coefficients = [_survey(fit, part, int(k), root[0, n], root[2, n]) for n, k in enumerate(chosen)]
        return cls(slope, share, fit.laplace.mode[np.stack([share, slope])], root, np.stack(coefficients, axis=1))

    def _scores(self, y: Floats) -> tuple[Floats, Floats]:
        t = (y[..., self.share] - self.centre[0]) / self.root[0]
        return t, (y[..., self.slope] - self.centre[1] - self.root[1] * t) / self.root[2]

    def restore(self, y: Floats) -> Floats:
        """The density's own parameters, from (draw, parameter) values."""
        (t, g), x = self._scores(y), y.copy()
        for k, own in enumerate(self.coefficients.transpose(1, 2, 0)):
            share, mean, log_sd = (_BASIS(t[:, k]) @ own).T
            x[:, self.share[k]], x[:, self.slope[k]] = share, mean + np.exp(log_sd) * g[:, k]
        return x

    def straighten(self, density: Density) -> Density:
        """``density`` in the new coordinates, with their Jacobian."""

        def straightened(y: Floats) -> tuple[float, Floats]:
            (t, g), x = self._scores(y), y.copy()
            (share, mean, log_sd), (rise, drift, widening) = (
                np.vecdot(self.coefficients, _BASIS(t, n)) for n in (0, 1)
            )
            bend, sd = np.vecdot(self.coefficients[0], _BASIS(t, 2)), np.exp(log_sd)
            x[self.share], x[self.slope] = share, mean + sd * g
            value, gradient = density(x)
            by_g = gradient[self.slope] * sd / self.root[2]
            by_t = gradient[self.share] * rise + gradient[self.slope] * (drift + sd * widening * g)
            gradient[self.share] = (by_t + bend / rise + widening - by_g * self.root[1]) / self.root[0]
            gradient[self.slope] = by_g
            return value + float((np.log(np.abs(rise)) + log_sd).sum()), gradient

        return straightened


def _survey(fit: ItemFit, part: ThreeParameter, k: int, share_sd: float, slope_sd: float) -> Floats:
    """(3, basis) coefficients for the part's ``k``-th item, from its posterior with the other items held still."""
    v, level, centre = fit.laplace.mode[fit.density.slots[0][k]]
    shares = _spread(centre, 2 * share_sd, centre - 7 * share_sd, max(centre + 7 * share_sd, 12))
    slopes = _spread(v, 2 * slope_sd, min(v - 1, -2.2), max(v + 1, 2.2))
    u = np.stack(np.broadcast_arrays(slopes, level, shares[:, None]), axis=-1).reshape(-1, 1, 3)
    alone = replace(part, columns=part.columns[[k]], logit_guessing=part.logit_guessing[[k]])
    table, log_prior, _ = alone.evaluate(u, fit.density.nodes)
    heights = log_prior[:, 0] + _item_log_likelihood(fit, int(part.columns[k]), table[:, 0])
    heights = heights.reshape(_GRID, _GRID) + np.log(np.gradient(slopes))

    marginal = logsumexp(heights, axis=1)
    given = np.exp(heights - marginal[:, None])
    mean = given @ slopes
    # A ridge narrower than the grid must not look infinitely narrow.
    variance = np.vecdot(given, (slopes - mean[:, None]) ** 2 + np.gradient(slopes) ** 2 / 12)
    fine = _spread(centre, 2 * share_sd, shares[0], shares[-1], 1001)
    density = np.exp(np.maximum(PchipInterpolator(shares, marginal - marginal.max())(fine), -25))
    below = cumulative_trapezoid(density, fine, initial=0)
    inside = _SCORES[np.abs(_SCORES) < _REACH + _GAP / 2]
    share = np.interp(inside, ndtri(below[1:-1] / below[-1]), fine[1:-1])
    held = [np.interp(_SCORES, inside, np.interp(share, shares, f)) for f in (mean, np.log(variance) / 2)]
    return np.stack([make_interp_spline(inside, share, k=1)(_SCORES), *held])


def _item_log_likelihood(fit: ItemFit, item: int, tables: Floats) -> Floats:
    """The log likelihood for each of one item's (candidate, option, node) tables."""
    density = fit.density
    table = density.evaluate(fit.laplace.mode).table
    table[item] = 0
    p, total = np.exp(np.maximum(tables, -30)).astype(np.float32), np.zeros(len(tables))
    for chunk in density.patterns.chunks():
        others = chunk.posteriors(table, density.log_weights)[1]
        for option in (0, 1):
            rows = chunk.choices[:, item] == option
            total += chunk.weights[rows].astype(np.float32) @ np.log(others[rows] @ p[:, option].T)
    return total


def _spread(centre: float, width: float, low: float, high: float, n: int = _GRID) -> Floats:
    """Points from ``low`` to ``high`` that are closest within ``width`` of ``centre``."""
    first, last = np.arcsinh((np.array([low, high]) - centre) / width)
    return centre + width * np.sinh(np.linspace(first, last, n))

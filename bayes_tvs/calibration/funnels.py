"""Better coordinates for flat 3PL items, fitted to each one.

A flat item is either a gentle slope with little guessing, or nearly all guessing and then any slope at all. Its
posterior is a funnel, often with two modes, that NUTS crosses too seldom. So the item's own posterior is mapped
on a grid, and a smooth change of variables carries the Laplace normal onto it: first the guessing share, by its
quantiles, then the slope, by its mean and SD given that share. A rough map costs speed, never correctness.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit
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
_STARTS = _BASIS.t[3:-4]
_GRID = 41
_DRAWS = 1000


@dataclass(frozen=True)
class Funnels:
    """A map from coordinates in which the Laplace fit is good to the density's own.

    Attributes
    ----------
    places
        (item, 2): where the chosen items' share and slope are among the free parameters.
    normal
        (item, 5): under the Laplace fit, their means and the entries of their covariance's Cholesky factor.
    cubics
        (item, piece, 3, 4): the share, the slope's mean and its log SD, as splines in the share's normal score.
        Each piece is given by its value and three derivatives where it starts.
    """

    places: NDArray[np.intp]
    normal: Floats
    cubics: Floats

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
        places = np.ascontiguousarray(slots[chosen][:, [2, 0]])
        roots = np.linalg.cholesky([np.cov(draws[:, pair].T) for pair in places])
        surveys = [_survey(fit, part, int(k), *np.diagonal(root)) for k, root in zip(chosen, roots, strict=True)]
        cubics = np.einsum("icb,npb->ipcn", surveys, [_BASIS(_STARTS, n) for n in range(4)], order="C")
        return cls(places, np.column_stack([fit.laplace.mode[places], roots[:, [0, 1, 1], [0, 0, 1]]]), cubics)

    def restore(self, y: Floats) -> Floats:
        """The density's own parameters, from (draw, parameter) values."""
        return _unbend(np.ascontiguousarray(y), self.places, self.normal, self.cubics)[0]

    def straighten(self, density: Density) -> Density:
        """``density`` in the new coordinates, with their Jacobian."""

        def straightened(y: Floats) -> tuple[float, Floats]:
            x, log_jacobian, slopes = _unbend(y[None], self.places, self.normal, self.cubics)
            value, gradient = density(x[0])
            return value + log_jacobian, _carry_back(gradient, self.places, slopes)

        return straightened


@njit(cache=True, error_model="numpy")
def _unbend(y: Floats, places: NDArray[np.intp], normal: Floats, cubics: Floats) -> tuple[Floats, float, Floats]:
    """The map of each row of ``y``. Of the last row, also its log Jacobian and, for each item, (3, 2) slopes.

    They are those of the share, the slope and the log Jacobian, in the share's and the slope's new coordinates.
    """
    x, log_jacobian, slopes, at = y.copy(), 0.0, np.zeros((len(places), 3, 2)), np.empty((3, 3))
    for row in range(len(y)):
        log_jacobian = 0.0
        for item in range(len(places)):
            share, slope = places[item]
            share_mean, slope_mean, share_sd, lean, slope_sd = normal[item]
            t = (y[row, share] - share_mean) / share_sd
            g = (y[row, slope] - slope_mean - lean * t) / slope_sd
            piece = min(max(np.searchsorted(_STARTS, t) - 1, 0), len(_STARTS) - 1)
            h = t - _STARTS[piece]
            for curve in range(3):
                c0, c1, c2, c3 = cubics[item, piece, curve]
                at[curve, 0] = c0 + h * (c1 + h * (c2 / 2 + h * c3 / 6))
                at[curve, 1], at[curve, 2] = c1 + h * (c2 + h * c3 / 2), c2 + h * c3
            rise, sd, widening = at[0, 1], np.exp(at[2, 0]), at[2, 1]
            x[row, share], x[row, slope] = at[0, 0], at[1, 0] + sd * g
            log_jacobian += np.log(abs(rise)) + at[2, 0]
            slopes[item, 0, 0], slopes[item, 2, 0] = rise / share_sd, (at[0, 2] / rise + widening) / share_sd
            slopes[item, 1, 0] = (at[1, 1] + sd * (widening * g - lean / slope_sd)) / share_sd
            slopes[item, 1, 1] = sd / slope_sd
    return x, log_jacobian, slopes


@njit(cache=True)
def _carry_back(gradient: Floats, places: NDArray[np.intp], slopes: Floats) -> Floats:
    for item in range(len(places)):
        by_share, by_slope = gradient[places[item, 0]], gradient[places[item, 1]]
        for k in range(2):
            own = slopes[item, :, k]
            gradient[places[item, k]] = by_share * own[0] + by_slope * own[1] + own[2]
    return gradient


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

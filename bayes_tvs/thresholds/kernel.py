"""The log density of the model in `graph`, with its gradient, compiled once for tables of every size.

A position holds the two intercepts, the slopes' standard normals (rate, knot), four log SDs, the six partial
correlations as arc tanh, and four standardised effects for each study.

Large studies sample well centred and small ones non-centred. Each effect is therefore standardised by a normal
guess at its posterior (its *site*), which moves between the two. A poor guess costs time, not accuracy.
"""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import njit

from bayes_tvs.inference.density import DENSITY_SIGNATURE

_compiled = njit(cache=True, error_model="numpy")


@_compiled
def _softplus(x: float) -> float:
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))


@_compiled
def _dot(left: Any, right: Any) -> float:
    total = 0.0
    for j in range(len(right)):
        total += left[j] * right[j]
    return total


@_compiled
def _unpack(data: Any) -> Any:
    """The arrays that `bayes_tvs.thresholds.native.pack` joins."""
    studies, rows, knots = int(data[0]), int(data[1]), int(data[2])
    root_end = 8 + knots * knots
    starts_end = root_end + 2 * studies + 1
    rows_end = starts_end + rows * (knots + 2)
    return (
        data[3:8],
        data[8:root_end].reshape((knots, knots)),
        data[root_end:starts_end],
        data[starts_end:rows_end].reshape((rows, knots + 2)),
        data[rows_end:].reshape((studies, 4, knots + 2)),
    )


@_compiled
def _arm(rows: Any, level: float, steepness: float, slope: Any, d_slope: Any) -> tuple[float, float, float]:
    """One arm's log likelihood, and its derivatives by the level and by the log steepness.

    A row is a cut's basis, then the people just before it and just beyond it. The chance of lying between two
    cuts, σ(a) - σ(b), is σ(a) σ(-b) (1 - exp(b - a)).
    """
    knots = len(slope)
    total = d_level = d_steepness = carried = 0.0
    for t in range(len(rows)):
        before, beyond = rows[t, knots], rows[t, knots + 1]
        fall = steepness * _dot(rows[t], slope)
        logit = level - fall
        log_negative = -_softplus(logit)
        total += beyond * logit + (before + beyond) * log_negative
        d_logit = (before + beyond) * math.exp(log_negative) - before - carried
        carried = 0.0
        if t + 1 < len(rows) and beyond > 0:
            inside = -math.expm1(fall - steepness * _dot(rows[t + 1], slope))
            total += beyond * np.log(inside)
            carried = beyond * (1 - inside) / inside
        d_logit += carried
        d_level += d_logit
        d_steepness -= d_logit * fall
        for j in range(knots):
            d_slope[j] -= d_logit * steepness * rows[t, j]
    return total, d_level, d_steepness


@_compiled
def _cholesky(x: Any, factor: Any) -> None:
    at = 4
    for k in range(4):
        left = math.exp(x[k])
        for j in range(k):
            factor[k, j] = left * math.tanh(x[at])
            left /= math.cosh(x[at])
            at += 1
        factor[k, k] = left


@_compiled
def _covariance_prior(x: Any, priors: Any, factor: Any, d_factor: Any, gradient: Any) -> float:
    """The prior of the SDs and correlations. It also passes ``d_factor`` back to them."""
    total, at = 0.0, 4
    for k in range(4):
        left = math.exp(x[k])
        later = _dot(d_factor[k], factor[k])
        total += x[k] - (left / priors[k]) ** 2 / 2
        gradient[k] = later + 1 - (left / priors[k]) ** 2
        for j in range(k):
            partial, width, shape = math.tanh(x[at]), math.cosh(x[at]), priors[4] + (2 - j) / 2
            later -= d_factor[k, j] * factor[k, j]
            total -= 2 * shape * math.log(width)
            gradient[at] = d_factor[k, j] * left / width**2 - partial * (later + 2 * shape)
            left /= width
            at += 1
    return total


@_compiled
def log_density(x: Any, data: Any, gradient: Any, slope: Any, factor: Any, kept: Any) -> float:
    """Fill ``gradient``, ``slope``, ``factor`` and ``kept``: each study's four effects and its log likelihood."""
    priors, root, starts, rows, sites = _unpack(data)
    knots = len(root)
    spread = 2 + 2 * knots
    d_slope, d_factor, work = np.zeros((2, knots)), np.zeros((4, 4)), np.zeros((5, 4))
    normal, d_normal, d_effect, falls, gaps = work[0], work[1], work[2], work[3], work[4]
    total = 0.0
    for arm in range(2):
        total += x[arm] - 2 * _softplus(x[arm])
        gradient[arm] = -math.tanh(x[arm] / 2)
        for j in range(knots):
            slope[arm, j] = math.exp(_dot(x[2 + arm * knots :], root[j]))
    _cholesky(x[spread:], factor)

    for i in range(len(sites)):
        free, effect = spread + 10 + 4 * i, kept[i]
        for k in range(4):
            arm, scale, guess, weight = k % 2, factor[k, k], sites[i, k, knots], sites[i, k, knots + 1]
            falls[k] = _dot(sites[i, k], slope[arm])
            guess += -np.log(falls[k]) if k < 2 else math.exp(effect[arm]) * falls[k] - x[arm]
            mean, precision = _dot(factor[k], normal[:k]), 1 + weight * scale**2
            gaps[k] = guess - mean
            normal[k] = weight * scale * gaps[k] / precision + x[free + k] / math.sqrt(precision)
            effect[k], d_normal[k] = mean + scale * normal[k], -normal[k]
            total -= (normal[k] ** 2 + math.log(precision)) / 2
        effect[4] = 0.0
        for arm in range(2):
            own = rows[int(starts[2 * i + arm]) : int(starts[2 * i + arm + 1])]
            value, d_level, d_steep = _arm(
                own, x[arm] + effect[2 + arm], math.exp(effect[arm]), slope[arm], d_slope[arm]
            )
            effect[4] += value
            d_effect[arm], d_effect[2 + arm] = d_steep, d_level
            gradient[arm] += d_level
        total += effect[4]
        for k in range(3, -1, -1):
            arm, scale, weight = k % 2, factor[k, k], sites[i, k, knots + 1]
            precision = 1 + weight * scale**2
            pull, d_z = weight * scale / precision, d_normal[k] + d_effect[k] * scale
            gradient[free + k] = d_z / math.sqrt(precision)
            d_factor[k, k] += d_effect[k] * normal[k] - pull * (1 + gradient[free + k] * x[free + k])
            d_factor[k, k] += d_z * weight * gaps[k] * (2 - precision) / precision**2
            d_guess = d_z * pull
            for j in range(k):
                d_factor[k, j] += (d_effect[k] - d_guess) * normal[j]
                d_normal[j] += (d_effect[k] - d_guess) * factor[k, j]
            d_fall = -d_guess / falls[k] if k < 2 else d_guess * math.exp(effect[arm])
            if k >= 2:
                d_effect[arm] += d_fall * falls[k]
                gradient[arm] -= d_guess
            for j in range(knots):
                d_slope[arm, j] += d_fall * sites[i, k, j]

    for at in range(2, spread):
        arm, column = divmod(at - 2, knots)
        total -= x[at] ** 2 / 2
        gradient[at] = -x[at]
        for j in range(knots):
            gradient[at] += d_slope[arm, j] * slope[arm, j] * root[j, column]
    return total + _covariance_prior(x[spread:], priors, factor, d_factor, gradient[spread:])


@_compiled
def expand(positions: Any, data: Any) -> tuple[Any, Any, Any]:
    """``slope``, ``factor`` and ``kept`` of `log_density`, for each position."""
    draws, gradient = len(positions), np.empty(positions.shape[1])
    slope, factor = np.empty((draws, 2, int(data[2]))), np.zeros((draws, 4, 4))
    kept = np.empty((draws, int(data[0]), 5))
    for draw in range(draws):
        log_density(positions[draw], data, gradient, slope[draw], factor[draw], kept[draw])
    return slope, factor, kept


def _for_nutpie(size: Any, position: Any, gradient: Any, value: Any, words: Any) -> int:
    studies, rows, knots = int(words[0]), int(words[1]), int(words[2])
    data = numba.carray(words, 9 + knots * knots + 2 * studies + (rows + 4 * studies) * (knots + 2))
    slopes = numba.carray(gradient, size)
    scratch = np.empty((2, knots)), np.zeros((4, 4)), np.empty((studies, 5))
    value[0] = log_density(numba.carray(position, size), data, slopes, *scratch)
    return 0 if math.isfinite(value[0] + _dot(slopes, slopes)) else 1


@cache
def nutpie_density() -> Any:
    """The density as nutpie calls it."""
    return numba.cfunc(DENSITY_SIGNATURE, cache=True, error_model="numpy")(_for_nutpie)

"""Several correlated tests: one normal factor, shared by all tests, within each group."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Floats = NDArray[np.float64]

MOST_CORRELATION = 0.98
_REACH = 7.0


def failure_counts(rates: Floats, correlation: Floats) -> Floats:
    """P(exactly k of the tests are positive), as (k, draw), from (test, draw) rates and (draw,) correlations."""
    weights, given_factor = _given_factor(rates, correlation)
    counts = np.zeros((len(rates) + 1, *given_factor[0].shape))
    counts[0] = 1
    for seen, p in enumerate(given_factor, 1):
        moved = counts[:seen] * p
        counts[:seen] -= moved
        counts[1 : seen + 1] += moved
    return counts @ weights


def pattern_probability(rates: Floats, correlation: Floats, failed: NDArray[np.bool_]) -> Floats:
    """P(just the ``failed`` tests are positive), for each draw."""
    weights, given_factor = _given_factor(rates, correlation)
    return np.where(failed[:, None, None], given_factor, 1 - given_factor).prod(axis=0) @ weights


def at_least(counts: Floats) -> Floats:
    """P(k or more) for k from 1, from P(exactly k) for k from 0."""
    return counts[::-1].cumsum(axis=0)[::-1][1:].clip(0, 1)


def _given_factor(rates: Floats, correlation: Floats) -> tuple[Floats, Floats]:
    """Quadrature weights, and each test's chance of a positive at each node, as (test, draw, node)."""
    # The curves steepen with the correlation and the number of tests; the nodes follow.
    highest = max(correlation.max(), 0.3)
    step = min(0.5, 1.6 * np.sqrt((1 - highest) / highest / max(len(rates), 4)))
    nodes = np.linspace(-_REACH, _REACH, int(2 * _REACH / step) + 1)
    weights = np.exp(-(nodes**2) / 2)
    shifted = ndtri(rates)[..., None] + np.sqrt(correlation)[:, None] * nodes
    return weights / weights.sum(), ndtr(shifted / np.sqrt(1 - correlation)[:, None])

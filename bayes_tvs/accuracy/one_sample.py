"""Posterior draws of rates from one validation sample. These have closed forms and need no sampler."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

DRAWS = 10_000


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose. Reusing the seed that drew the rates would tie the two together."""
    return np.random.default_rng([seed, *purpose.encode()])


def stratified_uniforms(rng: np.random.Generator, size: int = DRAWS) -> NDArray[np.float64]:
    """Evenly spaced probabilities in random order, so that each rate's own quantiles are exact."""
    return (rng.permutation(size) + 0.5) / size


def jeffreys_rate(positives: Any, n: Any, uniforms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Draws from Beta(positives + 1/2, n - positives + 1/2)."""
    from scipy.special import betaincinv

    return betaincinv(positives + 0.5, n - positives + 0.5, uniforms)


def jeffreys_limits(positives: Any, n: Any, ci_prob: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Equal-tailed limits of observed rates. They reach 0 where nobody is positive, and 1 where everybody is."""
    lower, upper = jeffreys_rate(positives, n, np.array([[1 - ci_prob], [1 + ci_prob]]) / 2)
    return np.where(positives == 0, 0, lower), np.where(positives == n, 1, upper)


def normal_tail(
    mean: float, sd: float, n: int | None, cuts: NDArray[np.float64], *, low: bool, rng: np.random.Generator
) -> NDArray[np.float64]:
    """The share of a normal population beyond each cut, as (cut, draw).

    With ``n``, the mean and SD are uncertain, under the reference prior 1 / variance.
    """
    from scipy.special import chdtri, ndtr, ndtri

    centre, spread = np.array([mean]), np.array([sd])
    if n is not None:
        spread = sd * np.sqrt((n - 1) / chdtri(n - 1, stratified_uniforms(rng)))
        centre = mean + spread / np.sqrt(n) * ndtri(stratified_uniforms(rng))
    z = (cuts[:, None] - centre) / spread
    return ndtr(z if low else -z)

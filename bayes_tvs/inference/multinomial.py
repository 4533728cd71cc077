"""A posterior predictive check for counts that fall into cells, group by group."""

import numpy as np
from numpy.typing import NDArray

POOR_FIT = 0.01
DRAWS = 400


def spread_out(total: int) -> NDArray[np.intp]:
    """Positions of evenly spaced draws: enough for the check."""
    return np.unique(np.linspace(0, total - 1, DRAWS).astype(np.intp))


def predictive_p(
    observed: NDArray[np.float64], probabilities: NDArray[np.float64], group: NDArray[np.intp], seed: int
) -> float:
    """How often counts simulated from the model fit it as badly as the observed ones do.

    ``probabilities`` is (draw, cell) and sums to 1 within each ``group`` of cells. The discrepancy is Freeman
    and Tukey's, which small expected counts do not upset.
    """
    rng, excess = np.random.default_rng(seed), np.zeros(len(probabilities))
    order = np.argsort(group, kind="stable")
    for cells in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        chances = probabilities[:, cells].clip(0)
        chances /= chances.sum(axis=1, keepdims=True)
        size = int(observed[cells].sum())
        expected = np.sqrt(size * chances)
        simulated, seen = np.sqrt(rng.multinomial(size, chances)), np.sqrt(observed[cells])
        excess += ((simulated - expected) ** 2 - (seen - expected) ** 2).sum(axis=1)
    return float((excess >= 0).mean())

"""What `pool`, `cuts` and `latent` all assume of accuracy between settings.

With uniform rates and half-normal SDs, intervals missed small FPRs too often; see docs/validation/pooling.md.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

RATES = ("fpr", "tpr")
# The prior SD of a typical rate's logit, about 0.
TYPICAL_SD = 3.0
# For each rate, the shape and rate of the gamma prior on its logit's variance between settings. The FPR's leans
# wider, because too little spread there overstates the evidence against a person.
VARIANCES = ((0.5, 0.125), (0.25, 0.125))
# Each setting that is reported, and the ending of its estimates' names.
SETTINGS = {"typical": "", "average": "_average", "new": "_new"}

_GRID = np.linspace(-4, 4, 49)
TYPICAL_TEXT = f"logit Normal(0, {TYPICAL_SD:g})"


def describe_sds(variances: Iterable[Iterable[float]]) -> str:
    """The priors of the two rates' SDs, whose squares are gamma."""
    fpr, tpr = (
        f"HalfNormal({(0.5 / rate) ** 0.5:.3g})" if shape == 0.5 else f"root of Gamma({shape:.3g}, {rate:.3g})"
        for shape, rate in variances
    )
    return fpr if fpr == tpr else f"{fpr} for the FPR, {tpr} for the TPR"


def deviates(scales: ArrayLike = 1) -> list[tuple[float, float]]:
    """Nodes and weights that average a rate over settings: a normal deviate times any of these scales.

    They are spaced to reach heavy tails, and stay exact for SDs at which Gauss-Hermite rules fail.
    """
    nodes, column = np.sinh(_GRID), np.reshape(scales, (-1, 1))
    weights = np.exp(-0.5 * (nodes / column) ** 2) * np.cosh(_GRID)
    weights = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    return [(node, weight) for node, weight in zip(nodes.tolist(), weights.tolist(), strict=True) if weight > 1e-14]

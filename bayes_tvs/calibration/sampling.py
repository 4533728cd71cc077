"""NUTS on the marginal likelihood, in coordinates whitened by the Laplace fit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import xarray as xr

from bayes_tvs.calibration.fitting import ItemFit
from bayes_tvs.calibration.funnels import Funnels
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.inference.density import from_function
from bayes_tvs.inference.sampler import Sampler

# Additions in one gradient, past which most of its time is in the kernel, where chains run in parallel.
_WORTH_THREADS = 400_000


def spans(fits: Sequence[ItemFit]) -> list[slice]:
    """Where each test's free parameters lie in one vector of them all."""
    ends = np.cumsum([0, *(fit.density.size for fit in fits)]).tolist()
    return [slice(*pair) for pair in pairwise(ends)]


def by_test(position: xr.DataArray, places: Sequence[slice]) -> list[Floats]:
    """A (chain, draw, parameter) array as a (draw, parameter) one for each test, with the chains end to end."""
    values = position.to_numpy().reshape(-1, position.shape[-1])
    return [values[:, span] for span in places]


class Whitened:
    """The tests' densities side by side, as one density of a vector that is nearly standard normal."""

    def __init__(self, fits: Sequence[ItemFit]) -> None:
        self.whitenings = [fit.laplace.whitening() for fit in fits]
        self.funnels = [Funnels.of(fit) for fit in fits]
        self.densities = [
            whitening.whiten(funnels.straighten(fit.density) if funnels else fit.density)
            for fit, whitening, funnels in zip(fits, self.whitenings, self.funnels, strict=True)
        ]
        self.spans = spans(fits)
        self.size = self.spans[-1].stop
        self.work = np.mean([fit.density.patterns.leaves.size * len(fit.density.nodes) for fit in fits])

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        value, gradient = 0.0, np.empty(self.size)
        for density, span in zip(self.densities, self.spans, strict=True):
            own, gradient[span] = density(z[span])
            value += own
        return value, gradient

    def sampler(self) -> Sampler:
        """Chains start from the Laplace fit, whose slopes are mostly positive, and so avoid the mirrored mode."""
        sampler = from_function(self, self.size, lambda rng: rng.standard_normal(self.size))
        return replace(sampler, cores=None) if self.work > _WORTH_THREADS else sampler

    def restore(self, position: xr.DataArray) -> list[Floats]:
        """Each test's (draw, parameter) free parameters."""
        draws = [w.restore(z) for w, z in zip(self.whitenings, by_test(position, self.spans), strict=True)]
        return [funnels.restore(y) if funnels else y for funnels, y in zip(self.funnels, draws, strict=True)]

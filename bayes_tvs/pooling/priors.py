"""The priors of the pooling model, as numbers and in words."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from bayes_tvs.inference.ranges import Range
from bayes_tvs.pooling.options import PoolOptions

Pair = tuple[float, float]
# With a scale of 1, the intervals were too narrow on tables like the TOMM's; see docs/validation/pooling.md.
SD_SCALE = 1.5
SHARE_SHAPE = 2.0


@dataclass(frozen=True)
class Priors:
    """Beta shapes for the typical rates and for (correlation + 1) / 2; gamma shape and rate for the variances."""

    fpr: Pair
    tpr: Pair
    variance: Pair
    correlation: Pair
    slope_sd: float

    @classmethod
    def of(cls, options: PoolOptions) -> Self:
        """The defaults, or the distributions that have the user's ranges."""
        flat = (0.5, 0.5) if options.common else (1.0, 1.0)
        variance, correlation = (0.5, 0.5 / SD_SCALE**2), (2.0, 2.0)
        if sd := options.prior_sd:
            variance = Range(low=sd.low**2, high=sd.high**2, probability=sd.probability).gamma()
        if rho := options.prior_correlation:
            correlation = Range(low=(rho.low + 1) / 2, high=(rho.high + 1) / 2, probability=rho.probability).beta()
        return cls(
            options.prior_fpr.beta() if options.prior_fpr else flat,
            options.prior_tpr.beta() if options.prior_tpr else flat,
            variance,
            correlation,
            options.prior_slope_sd,
        )

    def log_density(self, posterior: xr.Dataset) -> xr.Dataset:
        """Each prior's log density at each draw, less its constant. That of a rate is on the logit scale."""
        a, b = (xr.DataArray(list(shapes), dims="rate") for shapes in zip(self.fpr, self.tpr, strict=True))
        logit = posterior["intercept"]
        parts: dict[str, Any] = {"intercept": a * logit - (a + b) * np.logaddexp(0, logit)}
        if "slope" in posterior:
            parts["slope"] = -0.5 * (posterior["slope"] / self.slope_sd) ** 2
        if "sd" in posterior:
            (shape, rate), (up, down) = self.variance, self.correlation
            sd, rho = posterior["sd"], posterior["correlation"]
            parts["sd"] = (2 * shape - 1) * np.log(sd) - rate * sd**2
            parts["correlation"] = (up - 1) * np.log1p(rho) + (down - 1) * np.log1p(-rho)
        return xr.Dataset(parts).transpose("chain", "draw", ...)

    def describe(self, options: PoolOptions) -> dict[str, str]:
        """The priors of the typical rates and of their spread."""
        words = {
            "typical FPR": _beta_text(self.fpr, options.prior_fpr),
            "typical TPR": _beta_text(self.tpr, options.prior_tpr),
        }
        if options.common:
            return words
        shape, rate = self.variance
        sd = f"HalfNormal({math.sqrt(0.5 / rate):.3g})"
        if shape != 0.5:
            sd = f"root of Gamma({shape:.3g}, {rate:.3g})"
        rho = "LKJ(2)"
        if options.prior_correlation:
            rho = f"stretched {_beta_text(self.correlation, options.prior_correlation)}"
        return words | {
            "SDs of the logits between settings": sd + (f": {options.prior_sd}" if options.prior_sd else ""),
            "correlation": rho,
        }


def _beta_text(shapes: Pair, stated: Range | None) -> str:
    if stated is not None:
        return f"Beta({shapes[0]:.3g}, {shapes[1]:.3g}): {stated}"
    return "Uniform(0, 1)" if shapes == (1, 1) else "Jeffreys, Beta(0.5, 0.5)"

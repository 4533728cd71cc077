"""What `pool`, `cuts` and `latent` all assume of accuracy between settings. It imports nothing heavy.

With uniform rates and half-normal SDs, intervals missed small FPRs too often; see docs/validation/pooling.md.
"""

RATES = ("fpr", "tpr")
# The prior SD of a typical rate's logit, about 0.
TYPICAL_SD = 3.0
# The shape and rate of the gamma prior on a logit's variance between settings.
VARIANCE = (0.3, 0.125)

TYPICAL_TEXT = f"logit Normal(0, {TYPICAL_SD:g})"


def describe_sd(shape: float, rate: float) -> str:
    """The prior of an SD whose square is gamma."""
    return f"HalfNormal({(0.5 / rate) ** 0.5:.3g})" if shape == 0.5 else f"root of Gamma({shape:.3g}, {rate:.3g})"

"""Logistic items, in coordinates where their posterior is close to normal."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, logit

from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.parts import Evaluated, Part
from bayes_tvs.calibration.priors import LOG_SPREAD_SD, SHIFT_SD, ItemPriors
from bayes_tvs.irt.curves import LogisticCurves, log_sigmoid

# Averaged over a standard normal ability, sigmoid(a * theta + d) is close to sigmoid(d / cosh(v)), where
# a = OGIVE * sinh(v). The data pin that average tightly, whatever the slope.
OGIVE = 1.7


class Natural(NamedTuple):
    """Item parameters and the log prior; ``pullback`` takes the gradients in a, d and logit c."""

    curves: LogisticCurves
    log_prior: Floats
    pullback: Callable[[Floats, Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Logistic(Part):
    """Items with P(right) = c + (1 - c) sigmoid(a theta + d)."""

    priors: ItemPriors

    @abstractmethod
    def natural(self, u: Floats) -> Natural:
        """The item parameters, on the scale of a standard normal ability."""

    def evaluate(self, u: Floats, nodes: Floats) -> Evaluated:
        curves, log_prior, inner = self.natural(u)
        table = curves.log_p(nodes)

        def pullback(counts: Floats) -> Floats:
            odds_against = np.exp(np.minimum(table[:, :, 0] - table[:, :, 1], 600))
            excess = counts[..., 1, :] * odds_against - counts[..., 0, :]
            by_logit = excess * expit(curves.a[..., None] * nodes + curves.d[..., None])
            return inner(by_logit @ nodes, by_logit.sum(axis=-1), curves.c * excess.sum(axis=-1))

        return Evaluated(table, log_prior, pullback)

    def _slope_prior(self, a: Floats) -> tuple[Floats, Floats]:
        return _normal(a, self.priors.slope_mean, self.priors.slope_sd)

    def _intercept_prior(self, d: Floats) -> tuple[Floats, Floats]:
        return _normal(d, self.priors.intercept_mean, self.priors.intercept_sd)


@dataclass(frozen=True, eq=False)
class OneParameter(Logistic):
    """Free parameters: the log of the common slope, and d."""

    shared: ClassVar = {0: "log slope"}

    def start(self, log_odds: Floats) -> Floats:
        return np.column_stack([np.zeros_like(log_odds), 1.15 * log_odds])

    def natural(self, u: Floats) -> Natural:
        a, d, n = np.exp(u[..., 0]), u[..., 1], len(self.columns)
        (prior_a, pull_a), (prior_d, pull_d) = self._slope_prior(a), self._intercept_prior(d)

        def pullback(by_a: Floats, by_d: Floats, _: Floats) -> Floats:
            return np.stack([a * by_a + (a * pull_a + 1) / n, by_d + pull_d], axis=-1)

        return Natural(LogisticCurves(a, d, np.zeros(1)), (prior_a + u[..., 0]) / n + prior_d, pullback)


@dataclass(frozen=True, eq=False)
class TwoParameter(Logistic):
    """Free parameters: v and z, where a = 1.7 sinh(v) and d = z cosh(v)."""

    def start(self, log_odds: Floats) -> Floats:
        return np.column_stack([np.full_like(log_odds, 0.65), log_odds])

    def _line(self, v: Floats, z: Floats) -> tuple[Floats, Floats, Floats, Callable]:
        sinh, cosh = np.sinh(v), np.cosh(v)
        a, d = OGIVE * sinh, z * cosh
        (prior_a, pull_a), (prior_d, pull_d) = self._slope_prior(a), self._intercept_prior(d)

        def pullback(by_a: Floats, by_d: Floats) -> tuple[Floats, Floats]:
            by_d = by_d + pull_d
            return (by_a + pull_a) * OGIVE * cosh + (by_d * z + 2 / cosh) * sinh, by_d * cosh

        return a, d, prior_a + prior_d + 2 * np.log(cosh), pullback

    def natural(self, u: Floats) -> Natural:
        a, d, log_prior, line = self._line(u[..., 0], u[..., 1])
        curves = LogisticCurves(a, d, np.zeros(1))
        return Natural(curves, log_prior, lambda by_a, by_d, _: np.stack(line(by_a, by_d), axis=-1))


@dataclass(frozen=True, eq=False)
class ThreeParameter(TwoParameter):
    """Free parameters: v, the log odds of a right answer, and the logit of c's share of that.

    A flat item tells us only c + (1 - c) sigmoid(d): a thin, curved ridge in (c, d) that is an axis here.
    """

    logit_guessing: Floats

    def start(self, log_odds: Floats) -> Floats:
        share = np.minimum(expit(self.logit_guessing) / expit(log_odds), 0.6)
        return np.column_stack([np.full_like(log_odds, 0.8), log_odds, logit(share)])

    def natural(self, u: Floats) -> Natural:
        right, share = expit(u[..., 1]), expit(u[..., 2])
        c = right * share
        a, d, log_prior, line = self._line(u[..., 0], u[..., 1] + log_sigmoid(-u[..., 2]))
        prior_c, pull_c = _normal(logit(c), self.logit_guessing, self.priors.guessing_sd)

        def pullback(by_a: Floats, by_d: Floats, by_logit_c: Floats) -> Floats:
            by_v, by_z = line(by_a, by_d)
            by_log_c = (by_logit_c + pull_c) / (1 - c)
            return np.stack([by_v, by_z + by_log_c * (1 - right), by_log_c * (1 - share) - by_z * share], -1)

        # The Jacobian of (z, logit c) in the last two parameters is exactly 1.
        return Natural(LogisticCurves(a, d, c), log_prior + prior_c, pullback)


@dataclass(frozen=True, eq=False)
class Anchors(Logistic):
    """Items held fixed. Free parameters: the log SD and the mean of the sample's abilities on their scale."""

    fixed: LogisticCurves

    shared: ClassVar = {0: "log spread", 1: "shift"}

    def start(self, log_odds: Floats) -> Floats:
        return np.zeros((len(self.columns), 2))

    def population(self, u: Floats) -> tuple[Floats, Floats]:
        """The abilities' mean and SD."""
        return u[..., 1], np.exp(u[..., 0])

    def _spread_prior(self, log_spread: Floats) -> tuple[Floats, Floats]:
        return _normal(log_spread, 0, LOG_SPREAD_SD)

    def natural(self, u: Floats) -> Natural:
        (mean, sd), fixed, n = self.population(u), self.fixed, len(self.columns)
        (prior_sd, pull_sd), (prior_mean, pull_mean) = self._spread_prior(u[..., 0]), _normal(mean, 0, SHIFT_SD)

        def pullback(by_a: Floats, by_d: Floats, _: Floats) -> Floats:
            return np.stack([by_a * fixed.a * sd + pull_sd / n, by_d * fixed.a + pull_mean / n], axis=-1)

        curves = LogisticCurves(fixed.a * sd, fixed.d + fixed.a * mean, fixed.c)
        return Natural(curves, (prior_sd + prior_mean) / n, pullback)


@dataclass(frozen=True, eq=False)
class OneParameterAnchors(Anchors):
    """Anchors with one slope, which the free items take too: the common slope then sets the abilities' SD."""

    shared: ClassVar = {0: "log slope", 1: "shift"}

    def population(self, u: Floats) -> tuple[Floats, Floats]:
        return u[..., 1], np.exp(u[..., 0]) / self.fixed.a.mean()

    def _spread_prior(self, log_spread: Floats) -> tuple[Floats, Floats]:
        return np.zeros_like(log_spread), np.zeros_like(log_spread)


def _normal(x: Floats, mean: float | Floats, sd: float) -> tuple[Floats, Floats]:
    slope = (mean - x) / sd**2
    return 0.5 * slope * (x - mean), slope

"""Logistic items, in coordinates where their posterior is close to normal."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from bayes_tvs.calibration import logistic_kernel as kernel
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.parts import Evaluated, Part
from bayes_tvs.calibration.priors import LOG_SPREAD_SD, SHIFT_SD, ItemPriors
from bayes_tvs.irt.curves import LogisticCurves


@dataclass(frozen=True, eq=False)
class Logistic(Part):
    """Items with P(right) = c + (1 - c) sigmoid(a theta + d). ``form`` names the kernel's map from ``u`` to those."""

    priors: ItemPriors

    form: ClassVar[int]

    def curves(self, u: Floats) -> LogisticCurves:
        """The item parameters, on the scale of a standard normal ability."""
        values = kernel.evaluate(self.form, np.ascontiguousarray(u), self._known, self._normals, np.empty(0))[0]
        return LogisticCurves(*values[:3])

    def evaluate(self, u: Floats, nodes: Floats) -> Evaluated:
        u, nodes = np.ascontiguousarray(u), np.ascontiguousarray(nodes)
        values, table, slopes, chances = kernel.evaluate(self.form, u, self._known, self._normals, nodes)
        return Evaluated(table, values[3], partial(kernel.pull_back, values, slopes, chances, nodes))

    @cached_property
    def _known(self) -> Floats:
        """A row of constants for each item, where its form needs any."""
        return np.empty((len(self.columns), 0))

    @cached_property
    def _normals(self) -> Floats:
        own = self.priors
        items = (own.slope_mean, own.slope_sd), (own.intercept_mean, own.intercept_sd), (0, own.guessing_sd)
        return np.array([*items, (0, LOG_SPREAD_SD), (0, SHIFT_SD)], float)


@dataclass(frozen=True, eq=False)
class OneParameter(Logistic):
    """Free parameters: the log of the common slope, and d."""

    form: ClassVar = kernel.ONE
    shared: ClassVar = {0: "log slope"}

    def start(self, log_odds: Floats) -> Floats:
        return np.column_stack([np.zeros_like(log_odds), 1.15 * log_odds])


@dataclass(frozen=True, eq=False)
class TwoParameter(Logistic):
    """Free parameters: v and z, where a = 1.7 sinh(v) and d = z cosh(v)."""

    form: ClassVar = kernel.TWO

    def start(self, log_odds: Floats) -> Floats:
        return np.column_stack([np.full_like(log_odds, 0.65), log_odds])


@dataclass(frozen=True, eq=False)
class ThreeParameter(TwoParameter):
    """Free parameters: v, the log odds of a right answer, and the logit of c's share of that.

    A flat item tells us only c + (1 - c) sigmoid(d): a thin, curved ridge in (c, d) that is an axis here.
    """

    logit_guessing: Floats

    form: ClassVar = kernel.THREE

    def start(self, log_odds: Floats) -> Floats:
        share = np.minimum(expit(self.logit_guessing) / expit(log_odds), 0.6)
        return np.column_stack([np.full_like(log_odds, 0.8), log_odds, logit(share)])

    @cached_property
    def _known(self) -> Floats:
        return np.array(self.logit_guessing, float).reshape(-1, 1)


@dataclass(frozen=True, eq=False)
class Anchors(Logistic):
    """Items held fixed. Free parameters: the log SD and the mean of the sample's abilities on their scale."""

    fixed: LogisticCurves

    form: ClassVar = kernel.ANCHOR
    shared: ClassVar = {0: "log spread", 1: "shift"}

    def start(self, log_odds: Floats) -> Floats:
        return np.zeros((len(self.columns), 2))

    def population(self, u: Floats) -> tuple[Floats, Floats]:
        """The abilities' mean and SD."""
        return u[..., 1], np.exp(u[..., 0])

    @cached_property
    def _known(self) -> Floats:
        a, d, c = self.fixed.a[0], self.fixed.d[0], self.fixed.c[0]
        return np.column_stack([a, d, c, a * self.population(np.zeros(2))[1]])


@dataclass(frozen=True, eq=False)
class OneParameterAnchors(Anchors):
    """Anchors with one slope, which the free items take too: the common slope then sets the abilities' SD."""

    form: ClassVar = kernel.ONE_ANCHOR
    shared: ClassVar = {0: "log slope", 1: "shift"}

    def population(self, u: Floats) -> tuple[Floats, Floats]:
        return u[..., 1], np.exp(u[..., 0]) / self.fixed.a.mean()

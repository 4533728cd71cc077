"""Nonparametric curves: splines whose coefficients have Gaussian-process priors."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.special import expit

from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.parts import Evaluated, Part
from bayes_tvs.calibration.priors import ItemPriors
from bayes_tvs.irt.curves import SPLINE_REACH, SplineCurves, log_sigmoid, spline_basis

SIZE = 15
SHARPNESS = 3.0
KEY_TERMS, WRONG_TERMS = 10, 7

_STEP = 2 * SPLINE_REACH / (SIZE - 3)
# The ability at which each coefficient has most effect.
_PLACES = _STEP * (np.arange(SIZE) - (SIZE - 1) / 2)
_BETWEEN = (_PLACES[1:] + _PLACES[:-1]) / 2
# The distance in ability over which a curve's departures from a line are alike.
_LENGTH = 0.8


@dataclass(frozen=True, eq=False)
class Splines(Part):
    """Items with ``options`` options each, the right one first.

    Every free parameter is standard normal a priori. The first gives the right answer's logit at ability 0;
    the next few its slope, kept positive by a softplus; the rest the contrasts among the wrong options. With
    ``omits``, one more option stands for a wrong answer that chose nothing.
    """

    priors: ItemPriors
    options: int
    omits: bool = False

    @cached_property
    def slope_terms(self) -> Floats:
        """(term, step): the key's slope between neighbouring coefficients, before the softplus."""
        bend = self.priors.flexibility
        return _terms(_BETWEEN, self.priors.slope_sd, 0.35 * bend, 1.2 * bend, KEY_TERMS)

    @cached_property
    def usual_slopes(self) -> Floats:
        """The prior mean of those slopes. It falls at low abilities, where guessing puts a floor under most items."""
        return self.priors.slope_mean + 0.5 * self.priors.flexibility * np.minimum(_BETWEEN + 0.5, 0)

    @cached_property
    def climb(self) -> Floats:
        """(step, coefficient): adds slopes up into a spline that is 0 at ability 0."""
        rises = _STEP * np.triu(np.ones((SIZE - 1, SIZE)), 1)
        return rises - rises @ spline_basis([0.0], SIZE).T

    @cached_property
    def wrong_terms(self) -> Floats:
        """(term, wrong option x coefficient). The prior treats the wrong options alike."""
        curve = _terms(_PLACES, 2.0, 0.6, 0.5 * self.priors.flexibility, WRONG_TERMS)
        return np.kron(helmert(self.options - 1), curve)

    def start(self, log_odds: Floats) -> Floats:
        u = np.zeros((len(self.columns), 1 + KEY_TERMS + len(self.wrong_terms)))
        u[:, 0] = (1.15 * log_odds - self.priors.intercept_mean) / self.priors.intercept_sd
        return u

    def _raw_slopes(self, u: Floats) -> Floats:
        return SHARPNESS * (self.usual_slopes + u[..., 1 : 1 + KEY_TERMS] @ self.slope_terms)

    def key_coefficients(self, u: Floats) -> Floats:
        """(draw, column, basis): the right answer's logit."""
        level = self.priors.intercept_mean + self.priors.intercept_sd * u[..., :1]
        return level - log_sigmoid(-self._raw_slopes(u)) / SHARPNESS @ self.climb

    def coefficients(self, u: Floats) -> Floats:
        """(draw, column, option, basis)."""
        both = [self.key_coefficients(u), u[..., 1 + KEY_TERMS :] @ self.wrong_terms]
        return np.concatenate(both, axis=-1).reshape(*u.shape[:-1], self.options, SIZE)

    def evaluate(self, u: Floats, nodes: Floats) -> Evaluated:
        table = SplineCurves(self.coefficients(u), np.array(0), np.array(self.options)).log_p(nodes)
        p = np.exp(table)
        p_wrong = np.maximum(p[:, :, 1:].sum(axis=2), 1e-300)
        if self.omits:
            table = np.concatenate([table, np.log(p_wrong)[:, :, None]], axis=2)

        def pullback(counts: Floats) -> Floats:
            basis, chosen = _basis(nodes.tobytes()), counts[..., 1 : self.options, :]
            by_key = (counts[..., 0, :] * p_wrong - counts[..., 1:, :].sum(axis=-2) * p[:, :, 0]) @ basis
            by_wrong = (chosen - (chosen.sum(axis=-2) / p_wrong)[:, :, None] * p[:, :, 1:]) @ basis
            gradients = (
                self.priors.intercept_sd * by_key.sum(axis=-1, keepdims=True),
                by_key @ self.climb.T * expit(self._raw_slopes(u)) @ self.slope_terms.T,
                by_wrong.reshape(*u.shape[:-1], -1) @ self.wrong_terms.T,
            )
            return np.concatenate(gradients, axis=-1) - u

        return Evaluated(table, -0.5 * np.vecdot(u, u), pullback)


def key_first(key: NDArray[np.integer], width: int) -> NDArray[np.intp]:
    """(item, option): where each option stands once the key is moved to the front."""
    options = np.arange(width)
    return np.where(options == key[:, None], 0, options + (options < key[:, None]))


@lru_cache(maxsize=8)
def _basis(nodes: bytes) -> Floats:
    return spline_basis(np.frombuffer(nodes), SIZE)


def _terms(places: Floats, level_sd: float, trend_sd: float, bend_sd: float, count: int) -> Floats:
    """The leading principal components of a random level, plus a random trend, plus a smooth bend."""
    gaps = np.subtract.outer(places, places) / _LENGTH
    covariance = level_sd**2 + trend_sd**2 * np.outer(places, places) + bend_sd**2 * np.exp(-0.5 * gaps**2)
    values, vectors = np.linalg.eigh(covariance)
    terms = (vectors[:, -count:] * np.sqrt(values[-count:])).T[::-1]
    # An eigenvector's sign is arbitrary; fixing it lets a seed repeat on any machine.
    return terms * np.sign(terms[:, -1:])

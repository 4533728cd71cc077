"""The posterior of the share of aberrant examinees.

The items are solved for at a few shares that span the posterior. In between, each sheet's log likelihood ratio
is interpolated, and the profile likelihood is the integral of its slope, sum (LR - 1) / (1 - share + share LR).
Each solution's volume then turns that profile into the likelihood with the items integrated out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, expit, logit, logsumexp

from bayes_tvs.irt.curves import Floats
from bayes_tvs.screening.honest import prior_mix
from bayes_tvs.screening.joint import Items, Point
from bayes_tvs.screening.mixture import Hypotheses, Mixture

_CELLS = 48
_NO_MASS = 14.0
_MOST_POINTS = 12
_MOST_SHARE = 0.995
_MOST_LOG_LR = 50.0
_SPAN = (0.005, 0.5, 0.995)


@dataclass(frozen=True)
class SharePrior:
    """Nobody is aberrant with probability ``none``; otherwise the share is Beta(a, b)."""

    none: float = 0.2
    a: float = 0.5
    b: float = 4.5

    def __str__(self) -> str:
        beta = f"Beta({self.a:.3g}, {self.b:.3g})"
        return f"0 with probability {self.none:g}, otherwise {beta}" if self.none else beta

    def log_mass(self, edges: Floats) -> Floats:
        """The log probability between neighbouring edges, given that somebody is aberrant."""
        below, above = betainc(self.a, self.b, edges), betainc(self.b, self.a, 1 - edges)
        return np.log(np.where(below[1:] < 0.5, np.diff(below), -np.diff(above)).clip(1e-300))


@dataclass(frozen=True, eq=False)
class SharePosterior:
    """Solutions in order of share, from 0, and the posterior that they give."""

    points: list[Point]
    people: Floats
    prior: SharePrior

    @classmethod
    def of(cls, items: Items, hypotheses: Hypotheses, prior: SharePrior) -> Self:
        """Add solutions until they span the posterior."""
        first = items.solve(hypotheses, 0.0, items.start, prior_mix(items.sample.manners))[0]
        found = cls([first], items.sample.people, prior)
        while len(found.points) < _MOST_POINTS and (share := found._wanted()) is not None:
            points = [*found.points, found.solve(items, hypotheses, share)[0]]
            found = cls(sorted(points, key=lambda point: point.share), found.people, prior)
        return found

    def solve(self, items: Items, hypotheses: Hypotheses, share: float) -> tuple[Point, Mixture]:
        """The solution at one more share, starting between its neighbours."""
        blend = self._blend([share])[0]
        z, mix = (blend @ np.array([getattr(point, name) for point in self.points]) for name in ("z", "mix"))
        return items.solve(hypotheses, share, z, mix)

    @property
    def log_evidence(self) -> float:
        """The log Bayes factor of some aberrant examinees against none."""
        return float(logsumexp(self._cells[1]))

    @property
    def p_none(self) -> float:
        """The posterior probability that the share is 0."""
        return float(expit(logit(self.prior.none) - self.log_evidence))

    def quantiles(self, probabilities: ArrayLike) -> Floats:
        """Quantiles of the share, which may be exactly 0."""
        above = np.asarray(probabilities) - self.p_none
        return np.where(above > 0, self._quantiles_given_some(above / max(1 - self.p_none, 1e-300)), 0.0)

    def probabilities(self) -> Floats:
        """Each sheet's probability of being aberrant."""
        shares = _share(_midpoints(self._cells[0]))
        return (1 - self.p_none) * self._mass @ expit(self._log_lr(shares) + logit(shares)[:, None])

    @cached_property
    def _shares(self) -> Floats:
        return np.array([point.share for point in self.points])

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        """Edges, as angles, that close in on the posterior; and each cell's log prior times likelihood."""
        low, high = 0.0, np.pi / 2
        while True:
            edges = np.linspace(low, high, _CELLS + 1)
            log_mass = self._log_likelihood(_share(_midpoints(edges))) + self.prior.log_mass(_share(edges))
            held = np.flatnonzero(log_mass > log_mass.max() - _NO_MASS)
            if np.ptp(held) >= _CELLS // 2 or high - low < 1e-6:
                return edges, log_mass
            low, high = edges[max(held[0] - 1, 0)], edges[min(held[-1] + 2, _CELLS)]

    @cached_property
    def _mass(self) -> Floats:
        return np.exp(self._cells[1] - self.log_evidence)

    def _quantiles_given_some(self, probabilities: ArrayLike) -> Floats:
        return _share(np.interp(np.asarray(probabilities), np.r_[0, self._mass.cumsum()], self._cells[0]))

    def _blend(self, shares: ArrayLike) -> Floats:
        """(share, point) weights that interpolate linearly."""
        return np.transpose([np.interp(np.asarray(shares), self._shares, row) for row in np.eye(len(self.points))])

    def _log_lr(self, shares: Floats) -> Floats:
        return self._blend(shares) @ np.clip([point.log_lr for point in self.points], -_MOST_LOG_LR, _MOST_LOG_LR)

    def _log_likelihood(self, shares: Floats) -> Floats:
        """The log likelihood at rising shares, against 0, integrated from the solution nearest their middle."""
        anchor = self.points[np.abs(self._shares - shares[len(shares) // 2]).argmin()]
        place = np.searchsorted(shares, anchor.share)
        path = np.insert(shares, place, anchor.share)
        excess = np.expm1(self._log_lr(_midpoints(path)))
        steps = np.log1p(np.diff(path)[:, None] * excess / (1 + path[:-1, None] * excess)) @ self.people
        heights = np.r_[0, steps.cumsum()]
        profile = np.delete(heights - heights[place], place) + anchor.log_density - self.points[0].log_density
        volumes = np.array([point.log_volume for point in self.points])
        return profile + self._blend(shares) @ (volumes - volumes[0])

    def _wanted(self) -> float | None:
        """The share at which a solution is most needed, if any is."""
        low, middle, high = self._quantiles_given_some(_SPAN)
        width = high - low
        # Each is a share to solve at, unless one already lies between the two limits.
        needs = (
            (high + 0.4 * width, min(high, _MOST_SHARE), 1.0),
            (middle, middle - 0.3 * width, middle + 0.3 * width),
            (low, low - 0.6 * width, low + 0.15 * width),
            (high, high - 0.15 * width, high + 0.6 * width),
        )
        for share, least, most in needs:
            if not ((least <= self._shares) & (self._shares <= most)).any():
                return float(min(share, _MOST_SHARE))
        return None


def _share(angles: Floats) -> Floats:
    """Equal steps in the arcsine are fine near 0, where a share's posterior is narrowest."""
    return np.sin(angles) ** 2


def _midpoints(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2

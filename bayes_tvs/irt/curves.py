"""Response curves: each option's probability as a function of ability, for every draw of every item."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.integer[Any]]

SPLINE_REACH = 4.0


def log_sigmoid(x: Floats) -> Floats:
    """``log(1 / (1 + exp(-x)))``, exact in both tails."""
    return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))


def spline_basis(theta: ArrayLike, size: int) -> Floats:
    """``size`` cubic B-splines with equally spaced knots on [-4, 4], continued as straight lines outside.

    The result has shape (node, size). Rising coefficients give a rising curve, and coefficients that are
    linear in their index give a straight line.
    """
    return _spline_basis(np.asarray(theta, dtype=float).tobytes(), size)


@lru_cache(maxsize=8)
def _spline_basis(abilities: bytes, size: int) -> Floats:
    from scipy.interpolate import BSpline

    theta = np.frombuffer(abilities)
    knots = -SPLINE_REACH + 2 * SPLINE_REACH / (size - 3) * np.arange(-3, size + 1)
    splines = BSpline(knots, np.eye(size), 3)
    inside = np.clip(theta, -SPLINE_REACH, SPLINE_REACH)
    basis = splines(inside) + (theta - inside)[:, None] * splines(inside, nu=1)
    basis.flags.writeable = False
    return basis


@dataclass(frozen=True, eq=False)
class LogisticCurves:
    """``P(right) = c + (1 - c) / (1 + exp(-(a * theta + d)))``. Each array has shape (draw, item)."""

    a: Floats
    d: Floats
    c: Floats

    def __post_init__(self) -> None:
        arrays = np.broadcast_arrays(*(np.atleast_2d(x) for x in (self.a, self.d, self.c)))
        for name, values in zip("adc", arrays, strict=True):
            object.__setattr__(self, name, np.array(values, dtype=float))

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of draws and of items."""
        return self.a.shape

    @property
    def width(self) -> int:
        """The length of the option axis."""
        return 2

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Whether each item's parameters describe a curve."""
        return (np.isfinite(self.a) & np.isfinite(self.d) & (self.c >= 0) & (self.c < 1)).all(axis=0)

    @property
    def b(self) -> Floats:
        """Difficulties; NaN for a flat item."""
        return -self.d / np.where(self.a == 0, np.nan, self.a)

    @property
    def key(self) -> Integers:
        """The place of the right answer on the option axis: 0 is wrong and 1 is right."""
        return np.ones(self.shape[1], dtype=np.intp)

    @property
    def counts(self) -> Integers:
        """How many places on the option axis each item uses."""
        return np.full(self.shape[1], 2)

    def log_p(self, theta: Floats) -> Floats:
        """Log probabilities, with shape (draw, item, option, node)."""
        logit = self.a[..., None] * theta + self.d[..., None]
        with np.errstate(divide="ignore"):
            log_guess, log_span = np.log(self.c)[..., None], np.log1p(-self.c)[..., None]
        knows = log_span + log_sigmoid(logit)
        return np.stack([knows - logit, np.logaddexp(log_guess, knows)], axis=2)

    def take(self, draws: Any, items: Any) -> Self:
        """Some draws of some items."""
        return type(self)(*(x[draws][:, items] for x in (self.a, self.d, self.c)))

    def central(self) -> Self:
        """One draw: each parameter's median."""
        return type(self)(*(np.median(x, axis=0) for x in (self.a, self.d, self.c)))

    def right_wrong(self) -> Self:
        """The same curves, which already tell only right from wrong."""
        return self


@dataclass(frozen=True, eq=False)
class SplineCurves:
    """A nested softmax of splines in ability.

    With ``s[o] = spline_basis(theta) @ coefficients[draw, item, o]``, the right answer has probability
    ``sigmoid(s[key])``, and the wrong options share the rest as the softmax of their own ``s``.

    Attributes
    ----------
    coefficients
        Shape (draw, item, option, basis).
    key
        Each item's right option, as a place on the option axis.
    counts
        How many options each item has; later places are ignored.
    """

    coefficients: Floats
    key: Integers
    counts: Integers

    def __post_init__(self) -> None:
        object.__setattr__(self, "coefficients", np.asarray(self.coefficients, dtype=float))
        for name in ("key", "counts"):
            values = np.broadcast_to(getattr(self, name), self.shape[1])
            object.__setattr__(self, name, values.astype(np.intp))

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of draws and of items."""
        return self.coefficients.shape[:2]

    @property
    def width(self) -> int:
        """The length of the option axis."""
        return self.coefficients.shape[2]

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Whether each item's parameters describe curves."""
        keyed = (self.key >= 0) & (self.key < self.counts) & (self.counts >= 2) & (self.counts <= self.width)
        return keyed & np.isfinite(self.coefficients).all(axis=(0, 2, 3))

    def log_p(self, theta: Floats) -> Floats:
        """Log probabilities, with shape (draw, item, option, node); minus infinity in unused places."""
        _, n_items, n_options, size = self.coefficients.shape
        splines = self.coefficients @ spline_basis(theta, size).T
        items, places = np.arange(n_items), np.arange(n_options)
        logit = splines[:, items, self.key]
        wrong = (places < self.counts[:, None]) & (places != self.key[:, None])
        splines[:, ~wrong] = -np.inf
        splines -= splines.max(axis=2, keepdims=True)
        splines += log_sigmoid(-logit)[:, :, None] - np.log(np.exp(splines).sum(axis=2, keepdims=True))
        splines[:, items, self.key] = log_sigmoid(logit)
        return splines

    def take(self, draws: Any, items: Any) -> Self:
        """Some draws of some items."""
        return type(self)(self.coefficients[draws][:, items], self.key[items], self.counts[items])

    def central(self) -> Self:
        """One draw: the mean coefficients, which keep a rising curve rising."""
        return type(self)(self.coefficients.mean(axis=0, keepdims=True), self.key, self.counts)

    def right_wrong(self) -> Self:
        """The right answer's curve alone, with the wrong options merged."""
        right = self.coefficients[:, np.arange(self.shape[1]), self.key]
        return type(self)(np.stack([np.zeros_like(right), right], axis=2), np.array(1), np.array(2))

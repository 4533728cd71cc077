"""Answer patterns, and what the ability grid makes of them under a log-probability table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_tvs.calibration import kernel
from bayes_tvs.calibration.kernel import Floats, Rows

# Patterns handled at a time, wherever an array has a row for each.
_CHUNK = 4096


def distinct(choices: NDArray[np.int8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first row with each distinct pattern, and each row's position among those."""
    packed = np.ascontiguousarray(choices).view(np.dtype((np.void, choices.shape[1]))).ravel()
    _, first, position = np.unique(packed, return_index=True, return_inverse=True)
    return first, position


@dataclass(frozen=True)
class Patterns:
    """``choices[pattern, item]`` is an option's index, or -1 if not presented; ``weights`` counts each.

    Every ``table`` is log P[item, option, node], finite, and every ``log_weights`` the log prior mass of the
    nodes: (node,), or (pattern, node) where each pattern has its own.
    """

    choices: NDArray[np.int8]
    weights: Floats
    sums: Rows
    leaves: Rows

    @classmethod
    def of(cls, choices: ArrayLike, options: int = 2, weights: ArrayLike | None = None) -> Self:
        """Plan the sums once. ``options`` is the length of the tables' option axis."""
        given = np.asarray(choices)
        if given.ndim != 2 or not given.size or not -1 <= given.min() <= given.max() < options:
            raise ValueError(f"Choices must be (examinee, item), from -1 to {options - 1}.")
        codes = np.array(given, np.int8, order="C")
        # Longer runs pay for themselves only when many examinees share each.
        most = max(int(np.clip(len(codes) // 30, 32, 256)), options + 1)
        planned = cls(codes, np.ones(len(codes)), *kernel.plan_sums(codes.T.copy(), options, most))
        return planned if weights is None else planned.weighted(weights)

    def weighted(self, weights: ArrayLike) -> Self:
        """The same patterns with other weights."""
        values = np.array(weights, float)
        if values.shape != self.weights.shape or not np.all(np.isfinite(values) & (values >= 0)):
            raise ValueError("Weights must be one non-negative number for each examinee.")
        return replace(self, weights=values)

    def log_likelihood(self, table: Floats, log_weights: Floats) -> tuple[float, Floats]:
        """The marginal log likelihood, and its gradient in ``table``: the expected counts."""
        value, counts = kernel.log_likelihood(*_flat(table, log_weights), self.sums, self.leaves, self.weights)
        return value, counts.reshape(table.shape)

    def posteriors(self, table: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
        """Each pattern's marginal log likelihood, and its posterior over the nodes."""
        return kernel.ability_posteriors(*_flat(table, log_weights), self.sums, self.leaves)

    def chunks(self) -> Iterator[Self]:
        """The patterns, a few thousand at a time."""
        for first in range(0, len(self.choices), _CHUNK):
            rows = slice(first, first + _CHUNK)
            yield replace(self, choices=self.choices[rows], weights=self.weights[rows], leaves=self.leaves[rows])


def components(posterior: Floats, nodes: Floats) -> Iterator[Floats]:
    """Each pattern's posterior times its own orthonormal polynomials in ability, of degree 1, 2 and so on.

    For smooth f and g, the posterior covariance is the sum over these of (component @ f)(component @ g), and
    the first few terms hold nearly all of it.
    """
    theta = nodes.astype(np.float32)
    current = np.ones_like(posterior)
    earlier = norm = np.zeros_like(posterior[:, :1])
    weighted = posterior
    for _ in range(len(nodes) - 1):
        centre = (weighted * current) @ theta
        following = (theta - centre[:, None]) * current - norm * earlier
        weighted = posterior * following
        # The floor stops a posterior that sits on few nodes from blowing rounding up.
        norm = np.maximum(np.sqrt(np.vecdot(weighted, following)), np.float32(1e-2))[:, None]
        earlier, current, weighted = current, following / norm, weighted / norm
        yield weighted


def _flat(table: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
    nodes = table.shape[-1]
    return (
        np.ascontiguousarray(table, float).reshape(-1, nodes),
        np.ascontiguousarray(log_weights, np.float32).reshape(-1, nodes),
    )

"""The posterior density of one test's items, with ability integrated out on a grid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayes_tvs.calibration import kernel
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.parts import Evaluated, Part, standard_log_weights
from bayes_tvs.calibration.patterns import Patterns, components
from bayes_tvs.inference.laplace import Block

_STEP = 1e-6
_MOST_COMPONENTS = 12


@dataclass(frozen=True, eq=False)
class ItemDensity:
    """Call it with a vector of free parameters for the log posterior and its gradient.

    The Laplace fit and the sampler both use this one likelihood. ``options`` is the length of the table's
    option axis.
    """

    parts: Sequence[Part]
    patterns: Patterns
    options: int
    nodes: Floats

    @cached_property
    def slots(self) -> list[NDArray[np.intp]]:
        """For each part, (column, parameter) places in the vector of free parameters."""
        places: dict[object, int] = {}
        slots = []
        for part in self.parts:
            width = part.width
            names = [part.shared.get(k, (column, k)) for column in part.columns for k in range(width)]
            slots.append(np.reshape([places.setdefault(name, len(places)) for name in names], (-1, width)))
        return slots

    @cached_property
    def size(self) -> int:
        """The number of free parameters."""
        return 1 + max(int(slots.max()) for slots in self.slots)

    @cached_property
    def log_weights(self) -> Floats:
        """The log prior mass of each node."""
        return standard_log_weights(self.nodes).astype(np.float32)

    def start(self, log_odds: Floats) -> Floats:
        """Positive slopes, and levels that match each column's log odds of a right answer."""
        x = np.zeros(self.size)
        for part, slots in zip(self.parts, self.slots, strict=True):
            x[slots] = part.start(log_odds[part.columns])
        return x

    def split(self, x: Floats, kind: type = Part) -> Iterator[tuple[Any, Floats]]:
        """Each part of a kind, with its (draw, column, parameter) values; ``x`` may have draws or not."""
        draws = np.atleast_2d(x)
        for part, slots in zip(self.parts, self.slots, strict=True):
            if isinstance(part, kind):
                yield part, draws[:, slots]

    def evaluate(self, x: Floats, nodes: Floats | None = None) -> Evaluated:
        """The table (column, option, node), the log prior, and the way back from the table to ``x``.

        With these, any other likelihood of the table gives a posterior and its gradient.
        """
        nodes = self.nodes if nodes is None else nodes
        if len(self.parts) == 1 and not self.parts[0].shared:
            # The usual case, where the parameters and the table need no sorting into place.
            table, log_prior, only = self.parts[0].evaluate(x.reshape(1, *self.slots[0].shape), nodes)
            return Evaluated(table[0], log_prior.sum(), lambda counts: only(counts).ravel())
        found = [part.evaluate(u, nodes) for part, u in self.split(x)]
        table = np.zeros((self.patterns.choices.shape[1], self.options, len(nodes)))
        for part, own in zip(self.parts, found, strict=True):
            table[part.columns, : own.table.shape[2]] = own.table[0]

        def pullback(counts: Floats) -> Floats:
            gradient = np.zeros(self.size)
            for part, slots, own in zip(self.parts, self.slots, found, strict=True):
                by_column = own.pullback(counts[part.columns, : own.table.shape[2]])
                gradient += np.bincount(slots.ravel(), by_column.ravel(), self.size)
            return gradient

        return Evaluated(table, np.sum([own.log_prior.sum() for own in found]), pullback)

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        with np.errstate(all="ignore"):  # a wild step overflows, and is then refused below
            table, log_prior, pullback = self.evaluate(x)
            value, counts = self.patterns.log_likelihood(table, self.log_weights)
            value, gradient = float(value + log_prior), pullback(counts)
            if not math.isfinite(value + gradient.sum()):
                return -1e30, np.zeros(self.size)
        return value, gradient

    def counts(self, x: Floats) -> Floats:
        """How many examinees are expected to have given each answer at each node."""
        return self.patterns.log_likelihood(self.evaluate(x).table, self.log_weights)[1]

    def derivatives(self, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each part, the table's derivatives and the curvature that known abilities would give.

        Columns do not interact here, so one difference for each parameter serves them all.
        """
        counts = self.counts(x)
        for part, u in self.split(x):
            width = u.shape[-1]
            table, _, pullback = part.evaluate(u + _STEP * np.eye(width + 1, width, -1)[:, None], self.nodes)
            gradients = pullback(counts[part.columns, : table.shape[2]])
            curvature = np.moveaxis(gradients[:1] - gradients[1:], 0, 1) / _STEP
            yield np.moveaxis(table[1:] - table[:1], 0, 2) / _STEP, (curvature + curvature.mT) / 2

    def blocks(self, x: Floats) -> list[Block]:
        """The curvature within each item if abilities were known; a shared parameter stands alone."""
        blocks, diagonal = [], np.zeros(self.size)
        common = np.zeros(self.size, bool)
        for part, slots, (_, curvature) in zip(self.parts, self.slots, self.derivatives(x), strict=True):
            np.add.at(diagonal, slots, np.diagonal(curvature, axis1=1, axis2=2))
            common[slots[:, list(part.shared)]] = True
            if own := [k for k in range(slots.shape[1]) if k not in part.shared]:
                blocks.append((slots[:, own], curvature[:, own][:, :, own]))
        if common.any():
            blocks.append((np.flatnonzero(common)[:, None], diagonal[common][:, None, None]))
        return blocks

    def precision(self, x: Floats) -> Floats:
        """Minus the Hessian: the curvature if abilities were known, less the variance of the scores (Louis)."""
        derivatives = list(self.derivatives(x))
        precision = np.zeros((self.size, self.size))
        for slots, (_, curvature) in zip(self.slots, derivatives, strict=True):
            np.add.at(precision, (slots[:, :, None], slots[:, None, :]), curvature)
        features = [np.ascontiguousarray(slopes, np.float32) for slopes, _ in derivatives]
        table = self.evaluate(x).table
        negligible = 2e-3 * np.abs(np.diagonal(precision)) / self.patterns.weights.sum()
        for chunk in self.patterns.chunks():
            root = np.sqrt(chunk.weights, dtype=np.float32)[:, None]
            posterior = chunk.posteriors(table, self.log_weights)[1]
            for component in islice(components(posterior, self.nodes), _MOST_COMPONENTS):
                scores = self._project(features, chunk, component * root)
                variance = scores.T @ scores
                precision -= variance
                if np.all(np.diagonal(variance) <= negligible * chunk.weights.sum()):
                    break
        return precision

    def scores(self, x: Floats) -> Iterator[tuple[Patterns, Floats, Floats]]:
        """Chunks of patterns, each with its patterns' log likelihoods and their gradients."""
        features = [np.ascontiguousarray(slopes, np.float32) for slopes, _ in self.derivatives(x)]
        table = self.evaluate(x).table
        for chunk in self.patterns.chunks():
            values, posterior = chunk.posteriors(table, self.log_weights)
            yield chunk, values, self._project(features, chunk, posterior)

    def _project(self, features: Sequence[Floats], chunk: Patterns, weights: Floats) -> Floats:
        pieces = [
            kernel.project(own, chunk.choices.take(part.columns, axis=1), weights).reshape(len(weights), -1)
            for part, own in zip(self.parts, features, strict=True)
        ]
        scores = np.hstack(pieces) if len(pieces) > 1 else pieces[0]
        if scores.shape[1] == self.size:
            return scores
        places = np.concatenate([slots.ravel() for slots in self.slots])
        return scores @ sparse.csr_array((np.ones(len(places), np.float32), (np.arange(len(places)), places)))

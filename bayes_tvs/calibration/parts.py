"""What every family of items offers to the model, and the family that describes groups of examinees."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.priors import LOG_SPREAD_SD, SHIFT_SD


class Evaluated(NamedTuple):
    """A log-probability table and a log prior.

    ``pullback`` takes a log likelihood's gradient in the table (the expected counts), and returns the gradient
    of that log likelihood plus the log prior in the free parameters.
    """

    table: Floats
    log_prior: Floats
    pullback: Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Part(ABC):
    """Columns of the answer sheet whose curves have one form.

    Free parameters ``u`` have shape (draw, column, parameter) and no bounds; the log prior, of shape (draw,
    column), includes their Jacobian. ``shared`` names the parameters that all columns have in common; parts
    that use one name share that parameter too.
    """

    columns: NDArray[np.intp]

    shared: ClassVar[dict[int, str]] = {}

    @property
    def width(self) -> int:
        """The number of free parameters in each column."""
        return self.start(np.zeros(len(self.columns))).shape[1]

    @abstractmethod
    def start(self, log_odds: Floats) -> Floats:
        """(column, parameter) starting values, given each column's log odds of a right answer."""

    @abstractmethod
    def evaluate(self, u: Floats, nodes: Floats) -> Evaluated:
        """The table (draw, column, option, node), the log prior and their gradient."""


def standard_log_weights(nodes: Floats) -> Floats:
    """The log mass of each node under the standard normal."""
    return log_softmax(-0.5 * nodes**2)


@dataclass(frozen=True, eq=False)
class Groups(Part):
    """Groups of examinees with their own ability mean and log SD, beside a standard normal one.

    A group is a column that only its members answer. Its one option turns the standard weights into its own.
    """

    def start(self, log_odds: Floats) -> Floats:
        return np.zeros((len(self.columns), 2))

    def evaluate(self, u: Floats, nodes: Floats) -> Evaluated:
        spread = np.exp(u[..., 1:])
        z = (nodes - u[..., :1]) / spread
        log_weights = log_softmax(-0.5 * z**2, axis=-1)
        scales = np.array([SHIFT_SD, LOG_SPREAD_SD])

        def pullback(counts: Floats) -> Floats:
            excess = counts[..., 0, :] - counts[..., 0, :].sum(axis=-1, keepdims=True) * np.exp(log_weights)
            return np.stack([np.vecdot(excess, z / spread), np.vecdot(excess, z**2)], axis=-1) - u / scales**2

        table = (log_weights - standard_log_weights(nodes))[..., None, :]
        return Evaluated(table, -0.5 * ((u / scales) ** 2).sum(axis=-1), pullback)

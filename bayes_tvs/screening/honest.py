"""Ways of answering honestly. Real people are noisier than item curves, and noise alone can look like cheating."""

from dataclasses import dataclass

import numpy as np

from bayes_tvs.irt.curves import Floats
from bayes_tvs.scoring.grid import Grid

# The prior on the manners' shares, as examinees added to each.
STEADY_PRIOR, NOISY_PRIOR = 5.0, 0.5

_MOST_STEPS = 30
_SETTLED = 1e-5


@dataclass(frozen=True)
class Manner:
    """Ability wavers from item to item with SD ``waver``, and a share ``slips`` of the answers are random."""

    name: str
    waver: float = 0.0
    slips: float = 0.0

    def blur(self, grid: Grid) -> Floats:
        """(node, node): each column spreads one ability over those that it wavers to."""
        if not self.waver:
            return np.eye(len(grid.z))
        spread = np.exp(grid.log_step[:, None] - ((grid.z[:, None] - grid.z) / self.waver) ** 2 / 2)
        return spread / spread.sum(axis=0)


STEADY = Manner("steady")
ERRATIC = Manner("erratic", waver=1.25)
CARELESS = Manner("careless", slips=0.1)
VERY_CARELESS = Manner("very careless", slips=0.35)


def manners_for(*, noise: bool, low: bool) -> tuple[Manner, ...]:
    """The honest manners, steady first. Where random answers are what is looked for, they are not honest."""
    if not noise:
        return (STEADY,)
    return (STEADY, ERRATIC) if low else (STEADY, ERRATIC, CARELESS, VERY_CARELESS)


def prior_mix(manners: tuple[Manner, ...]) -> Floats:
    """The manners' shares a priori."""
    prior = _prior(len(manners))
    return prior / prior.sum()


def best_mix(honest: Floats, aberrant: Floats, people: Floats, start: Floats) -> tuple[Floats, float]:
    """The manners' most probable shares, and the log prior there.

    Each sheet's likelihood is ``mix @ honest + aberrant``, which makes the problem concave.
    """
    prior, mix = _prior(len(start)), start
    for _ in range(_MOST_STEPS):
        ratios = honest / (mix @ honest + aberrant)
        gradient = ratios @ people + prior / mix
        curvature = (ratios * people) @ ratios.T + np.diag(prior / mix**2)
        free, along = np.linalg.solve(curvature, np.column_stack([gradient, np.ones(len(mix))])).T
        step = free - along * free.sum() / along.sum()
        # Newton's step within the simplex, stopped short of its edge.
        mix = mix + step / max(1, 1.25 * (-step / mix).max())
        if step @ curvature @ step < _SETTLED:
            break
    return mix, float(prior @ np.log(mix))


def _prior(manners: int) -> Floats:
    return np.r_[STEADY_PRIOR, np.full(manners - 1, NOISY_PRIOR)]

"""Items from arrays: build one test's density, choose its grid and find the Laplace posterior."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit

from bayes_tvs.calibration import logistic
from bayes_tvs.calibration.density import ItemDensity
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.parts import Groups, Part, standard_log_weights
from bayes_tvs.calibration.patterns import Patterns
from bayes_tvs.calibration.priors import ItemPriors, ModelName
from bayes_tvs.calibration.splines import SIZE, Splines, key_first
from bayes_tvs.inference.laplace import Laplace, approximate, find_mode
from bayes_tvs.irt.bank import USUAL_OPTIONS
from bayes_tvs.irt.curves import LogisticCurves, SplineCurves

# The choice of an examinee who gave no answer, where that counts as wrong.
OMITTED = -2

# The Hessian is dense, so memory grows with the square of this.
MOST_PARAMETERS = 10_000

_REACH, _MOST_REACH = 5.0, 15.0
# Nodes this many posterior SDs apart integrate a normal within 0.1%.
_SPACING = 1.6
_FEWEST_NODES, _MOST_NODES = 32, 512
_ABILITIES = np.linspace(-3.5, 3.5, 71)
_MIDPOINTS = (_ABILITIES[1:] + _ABILITIES[:-1]) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """One test's answers and the model for them.

    Attributes
    ----------
    choices
        (examinee, item): 1 right, 0 wrong, -1 not presented. With ``key``, the chosen option's index
        instead, or `OMITTED`.
    key
        Each item's right option; only for option curves.
    options
        How many options each item offers: one number, or one for each item.
    weights
        How much each examinee counts; 1 if not given.
    anchors
        The places of the items that are held fixed, and their curves.
    groups
        Each examinee's group, from 0. Group 0 has standard normal abilities, and the others their own.
    """

    choices: NDArray[np.int8]
    model: ModelName = "3pl"
    key: NDArray[np.integer] | None = None
    options: ArrayLike = USUAL_OPTIONS
    weights: ArrayLike | None = None
    priors: ItemPriors = field(default_factory=ItemPriors)
    anchors: tuple[NDArray[np.intp], LogisticCurves] | None = None
    groups: NDArray[np.integer] | None = None

    @property
    def n_items(self) -> int:
        """The number of items."""
        return self.choices.shape[1]

    @property
    def n_groups(self) -> int:
        """The number of groups of examinees."""
        return 1 if self.groups is None else int(self.groups.max()) + 1

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, counting a shared one for each item that has it."""
        return sum(part.width * len(part.columns) for part in self.parts())

    @property
    def right_row(self) -> int:
        """The place of the right answer on the option axis of the density's table."""
        return 0 if self.model == "curves" else 1

    @property
    def correct(self) -> NDArray[np.int8]:
        """The answers as right (1), wrong (0) or not presented (-1)."""
        if self.key is None:
            return self.choices
        return np.where(self.choices == -1, np.int8(-1), self.choices == self.key)

    @property
    def spline_layout(self) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """Each item's key and number of options, as its curves see them."""
        if self.key is None:
            return np.ones(self.n_items, np.intp), np.full(self.n_items, 2)
        return self.key, np.broadcast_to(np.asarray(self.options), self.n_items)

    @property
    def logit_guessing(self) -> Floats:
        """The centre of each item's prior on logit c."""
        return np.broadcast_to(logit(self.priors.guessing or 1 / np.asarray(self.options)), self.n_items)

    def parts(self) -> list[Part]:
        """The families of curves, then any groups."""
        priors, items = self.priors, np.arange(self.n_items)
        parts: list[Part] = []
        if self.model == "curves":
            counts, omits = self.spline_layout[1], bool((self.choices == OMITTED).any())
            parts += [Splines(items[counts == k], priors, int(k), omits) for k in np.unique(counts)]
        else:
            free = items if self.anchors is None else np.setdiff1d(items, self.anchors[0])
            if self.model == "3pl":
                parts.append(logistic.ThreeParameter(free, priors, self.logit_guessing[free]))
            else:
                parts.append((logistic.OneParameter if self.model == "1pl" else logistic.TwoParameter)(free, priors))
            if self.anchors is not None:
                held = logistic.OneParameterAnchors if self.model == "1pl" and free.size else logistic.Anchors
                parts.append(held(self.anchors[0], priors, self.anchors[1]))
        if self.n_groups > 1:
            parts.append(Groups(self.n_items + np.arange(self.n_groups - 1)))
        return [part for part in parts if len(part.columns)]

    def density(self) -> ItemDensity:
        """The log posterior, on the coarsest grid."""
        columns, width = self.choices, 2
        if self.model == "curves":
            key, counts = self.spline_layout
            # The last two places serve the codes -2 and -1.
            places = np.column_stack([key_first(key, int(counts.max())), counts, np.full(self.n_items, -1)])
            columns = places.astype(np.int8)[np.arange(self.n_items), self.choices]
            width = int(counts.max()) + bool((self.choices == OMITTED).any())
        if self.groups is not None:
            members = self.groups[:, None] == np.arange(1, self.n_groups)
            columns = np.hstack([columns, members.astype(np.int8) - 1])
        patterns = Patterns.of(columns, width, self.weights)
        return ItemDensity(self.parts(), patterns, width, np.linspace(-_REACH, _REACH, _FEWEST_NODES))


@dataclass(frozen=True, eq=False)
class ItemFit:
    """One test's density and its Laplace posterior. ``x`` is a vector of free parameters, or draws of it."""

    design: Design
    density: ItemDensity
    laplace: Laplace

    def draws(self, n: int, rng: np.random.Generator) -> Floats:
        """(n, parameter) draws of the Laplace approximation, moved from the posterior's mode to its mean."""
        return self.laplace.draws(n, rng) + self.laplace.mean_shift(self.density, rng)

    def groups(self, x: Floats) -> tuple[Floats, Floats]:
        """(draw, group) means and SDs of ability, where the first group's is standard normal."""
        mean, log_sd = np.zeros((2, len(np.atleast_2d(x)), self.design.n_groups))
        for _, u in self.density.split(x, Groups):
            mean[:, 1:], log_sd[:, 1:] = u[..., 0], u[..., 1]
        return mean, np.exp(log_sd)

    def population(self, x: Floats) -> tuple[Floats, Floats]:
        """(draw, group) means and SDs of ability, on the scale of `curves`."""
        mean, sd = self.groups(x)
        for part, u in self.density.split(x, logistic.Anchors):
            shift, spread = part.population(u[:, :1])
            mean, sd = shift + spread * mean, spread * sd
        return mean, sd

    def information(self, x: Floats) -> Floats:
        """Each item's Fisher information, averaged over a standard normal ability."""
        return _information(self.density, self.design, x) @ np.exp(standard_log_weights(_MIDPOINTS))

    def curves(self, x: Floats | None = None) -> LogisticCurves | SplineCurves:
        """The items' curves at ``x``, or at the mode; on the anchors' scale where there are any."""
        x = np.atleast_2d(self.laplace.mode if x is None else x)
        if self.design.model == "curves":
            return self._splines(x)
        a, d, c = np.empty((3, len(x), self.design.n_items))
        for part, u in self.density.split(x, logistic.Logistic):
            own = part.curves(u)
            a[:, part.columns], d[:, part.columns], c[:, part.columns] = own.a, own.d, own.c
        if self.design.anchors is not None:
            (places, fixed), (mean, sd) = self.design.anchors, self.population(x)
            a /= sd[:, :1]
            d -= a * mean[:, :1]
            a[:, places], d[:, places] = fixed.a, fixed.d
        return LogisticCurves(a, d, c)

    def _splines(self, x: Floats) -> SplineCurves:
        key, counts = self.design.spline_layout
        coefficients = np.zeros((len(x), self.design.n_items, counts.max(), SIZE))
        for part, u in self.density.split(x, Splines):
            places = key_first(key[part.columns], part.options)
            own = part.coefficients(u)[:, np.arange(len(places))[:, None], places]
            coefficients[:, part.columns, : part.options] = own
        return SplineCurves(coefficients, key, counts)


def fit_items(design: Design, start: Floats | None = None) -> ItemFit:
    """The Laplace posterior of one test's items. ``start`` is the mode of a similar fit, if there is one."""
    density = design.density()
    if start is None:
        correct, weights = design.correct, density.patterns.weights
        right, wrong = (np.einsum("e,ei->i", weights, correct == value) + 1 for value in (1, 0))
        start = density.start(np.pad(np.log(right / wrong), (0, design.n_groups - 1)))
    return ItemFit(design, *_solve(density, design, start))


def _solve(density: ItemDensity, design: Design, start: Floats) -> tuple[ItemDensity, Laplace]:
    density = _refined(density, design, start)
    while True:
        start = _upright(density, design, find_mode(density, start))
        finer = _refined(density, design, start)
        if finer is density:
            return density, approximate(density, start)
        density = finer


def _upright(density: ItemDensity, design: Design, x: Floats) -> Floats:
    """Reversing ability fits the answers just as well; the prior favours the way whose slopes add up above 0."""
    if design.model not in ("2pl", "3pl") or design.anchors is not None:
        return x
    if next(part.curves(u).a.sum() for part, u in density.split(x, logistic.Logistic)) >= 0:
        return x
    mirrored = x.copy()
    for slots in density.slots:  # an item's first parameter has the slope's sign, and a group's is its mean
        mirrored[slots[:, 0]] *= -1
    return find_mode(density, mirrored)


def _refined(density: ItemDensity, design: Design, x: Floats) -> ItemDensity:
    """The density on a grid fine enough for the sharpest ability posterior, and wide enough for every group."""
    reach, narrowest = density.nodes[-1], 1.0
    for _, u in density.split(x, Groups):
        mean, sd = u[..., 0], np.exp(u[..., 1])
        reach = np.clip(np.ceil((np.abs(mean) + _REACH * sd).max()), reach, _MOST_REACH)
        narrowest = min(narrowest, sd.min())
    information = _information(density, design, x)
    answered = (design.choices != -1).sum(axis=1).max() / design.n_items
    sharpest = max(information.sum(axis=0).max() * min(1, 2 * answered), 2 * information.max())
    needed = 2 * reach * np.sqrt(narrowest**-2 + sharpest) / _SPACING + 1
    count = min(8 * int(np.ceil(needed / 8)), _MOST_NODES)
    if count <= len(density.nodes) and reach == density.nodes[-1]:
        return density
    return replace(density, nodes=np.linspace(-reach, reach, max(count, len(density.nodes))))


def _information(density: ItemDensity, design: Design, x: Floats) -> Floats:
    """(item, midpoint). Twice the slope of the root of each probability, squared, sums to the information."""
    roots = np.exp(density.evaluate(x, _ABILITIES).table[: design.n_items] / 2)
    # Only real options count: not the row for omits, nor padding.
    real = np.arange(density.options) < design.spline_layout[1][:, None]
    return 4 * (np.diff(roots) ** 2 * real[:, :, None]).sum(axis=1) / (_ABILITIES[1] - _ABILITIES[0]) ** 2

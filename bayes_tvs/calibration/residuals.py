"""How each item's answers compare with what the examinees' other answers predict."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtri

from bayes_tvs.calibration import kernel
from bayes_tvs.calibration.fitting import ItemFit
from bayes_tvs.calibration.kernel import Floats

_BINS = 10
_BIN_EDGES = 0.9 * ndtri(np.arange(1, _BINS) / _BINS)
_LEAST_VARIANCE = 3.0
# Degrees of freedom that fitting one item uses up, as simulation finds them.
_USED = {"1pl": 1.0, "2pl": 2.0, "3pl": 2.5, "curves": 3.3}
_PLOT_STEP = 0.4


@dataclass(frozen=True)
class Residuals:
    """By item: a chi-square test of its curve, and each option's correlation with the rest of the test.

    ``correlation`` is (item, option).
    """

    chi_square: Floats
    df: Floats
    correlation: Floats

    @property
    def p_value(self) -> Floats:
        """NaN where too few examinees leave no degrees of freedom."""
        return np.where(self.df >= 1, chdtrc(np.maximum(self.df, 1), self.chi_square), np.nan)


def residuals(fit: ItemFit, x: Floats, options: NDArray[np.int8], width: int) -> Residuals:
    """Group the examinees, for each item, by the ability that their other answers show.

    ``options`` is (pattern, item): the chosen options where they are known, or else right and wrong; it
    has ``width`` different values.
    """
    density, n = fit.density, fit.design.n_items
    table = density.evaluate(x).table
    p_right = np.exp(table[:n, fit.design.right_row])
    # Dividing an examinee's posterior by an answer's probability takes that answer out.
    powers = np.stack(np.broadcast_arrays(1.0, p_right, density.nodes), axis=1)
    features = (np.exp(-np.maximum(table[:n], -20))[:, :, None] * powers[:, None]).astype(np.float32)
    by_bin, by_option = np.zeros((n, _BINS, 2)), np.zeros((n, width, 3))
    done = 0
    for chunk in density.patterns.chunks():
        others = kernel.project(features, chunk.choices, chunk.posteriors(table, density.log_weights)[1])
        rows, done = slice(done, done + len(others)), done + len(others)
        kernel.tally(
            others, chunk.choices, fit.design.right_row, options[rows], chunk.weights, _BIN_EDGES, by_bin, by_option
        )

    # Bins with too little variance for the normal approximation are left out.
    excess, variance = by_bin.transpose(2, 0, 1)
    usable = variance >= _LEAST_VARIANCE
    used = np.full(n, _USED[fit.design.model])
    if fit.design.anchors is not None:
        used[fit.design.anchors[0]] = 0
    chosen, sums, squares = by_option.transpose(2, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        total = chosen.sum(axis=1, keepdims=True)
        share, mean = chosen / total, sums.sum(axis=1, keepdims=True) / total
        spread = squares.sum(axis=1, keepdims=True) / total - mean**2
        correlation = (sums / total - share * mean) / np.sqrt(share * (1 - share) * spread)
        chi_square = np.where(usable, excess**2 / variance, 0).sum(axis=1)
    defined = (share > 0) & (share < 1) & (spread > 1e-9)
    return Residuals(chi_square, usable.sum(axis=1) - used, np.where(defined, correlation, np.nan))


def curve_gaps(fit: ItemFit, x: Floats) -> Floats:
    """Each item's root mean square gap between the observed and the modelled share of right answers."""
    n, row = fit.design.n_items, fit.design.right_row
    counts, p_right = fit.density.counts(x)[:n], np.exp(fit.density.evaluate(x).table[:n, row])
    at_node = counts.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = np.nansum((counts[:, row] - at_node * p_right) ** 2 / at_node, axis=1)
        return np.sqrt(squares / at_node.sum(axis=1))


def observed_proportions(fit: ItemFit, x: Floats) -> dict[str, NDArray]:
    """Points for the fit plots, with each examinee spread over the abilities that their answers allow.

    ``item`` and ``option`` are places. The right option's proportion is of all who answered, and a wrong
    option's is of those who chose a wrong one.
    """
    design, nodes = fit.design, fit.density.nodes
    counts = fit.density.counts(x)[: design.n_items]
    bins = np.arange(len(nodes)) // max(round(_PLOT_STEP / (nodes[1] - nodes[0])), 1)
    merge = (bins[:, None] == np.unique(bins)).astype(float)
    rows, places = np.array([[design.right_row]]), np.ones((design.n_items, 1), int)
    base = counts.sum(axis=1, keepdims=True)
    if design.key is not None:
        key, offered = design.spline_layout
        rows = np.arange(offered.max())[None, :]
        places = np.where(rows == 0, key[:, None], rows - (rows <= key[:, None]))
        exists = (rows < offered[:, None])[:, :, None]
        wrong = (counts[:, 1 : rows.size] * exists[:, 1:]).sum(axis=1, keepdims=True)
        base = np.where(rows[:, :, None] == 0, base, wrong) * exists
    people = base @ merge
    item, row, cell = found = np.nonzero(people >= min(5, 0.02 * fit.density.patterns.weights.sum()))
    shift, spread = (values[0, 0] for values in fit.population(x))
    return {
        "item": item,
        "option": places[item, row],
        "ability": shift + spread * ((base * nodes) @ merge)[found] / people[found],
        "examinees": people[found],
        "proportion": (counts @ merge)[item, rows[0, row], cell] / people[found],
    }

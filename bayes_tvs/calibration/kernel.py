"""The marginal likelihood's inner loops. They stay in one module so that numba's cache sees every edit.

An examinee's log likelihood at each ability node is a sum of rows of the log-probability table, one row for
each answer. Examinees share short runs of answers, so each distinct run is summed once: ``sums`` lists, for
each new row, the two earlier rows that it adds, and ``leaves`` lists the few rows that make up each pattern.
Running the same additions backwards gives the gradient.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

type Floats = NDArray[Any]  # single or double precision
type Rows = NDArray[np.uint32]

# Infinities and NaN keep their meaning; only the order of sums is left to the compiler.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
_kernel = njit(cache=True, nogil=True, fastmath=_REORDER, error_model="numpy")
_inline = njit(inline="always")

# Single-precision counts are moved to double precision this often, before their rounding adds up.
_FLUSH = 16384
# A node this far below a pattern's best has no weight in single precision.
_NEGLIGIBLE = np.float32(-40.0)


@_kernel
def plan_sums(choices: NDArray[np.int8], options: int, most: int) -> tuple[Rows, Rows]:
    """Split the items into blocks of at most ``most`` distinct runs; return ``sums`` and ``leaves``.

    ``choices`` is (item, examinee). Row ``item * options + option`` is the table's, and the next is zero.
    """
    items, people = choices.shape
    zero = items * options
    sums = np.empty((items * most, 2), np.uint32)
    leaves = [np.empty(0, np.uint32) for _ in range(0)]
    run, longer = np.zeros(people, np.int32), np.zeros(people, np.int32)
    rows, next_rows = np.full(most, zero, np.uint32), np.empty(most, np.uint32)
    made, item = 0, 0
    while item < items:
        seen = np.full((most, options + 1), -1, np.int32)
        distinct, before = 0, made
        for person in range(people):
            choice = choices[item, person]
            if seen[run[person], choice + 1] < 0:
                if distinct == most:
                    distinct += 1
                    break
                seen[run[person], choice + 1] = distinct
                earlier, own = rows[run[person]], item * options + choice
                if choice < 0:
                    next_rows[distinct] = earlier
                elif earlier == zero:
                    next_rows[distinct] = own
                else:
                    sums[made, 0], sums[made, 1] = earlier, own
                    made += 1
                    next_rows[distinct] = zero + made
                distinct += 1
            longer[person] = seen[run[person], choice + 1]
        full = distinct > most
        if full:
            made = before
        else:
            run, longer, rows, next_rows = longer, run, next_rows, rows
            item += 1
        if full or item == items:
            leaf = np.empty(people, np.uint32)
            for person in range(people):
                leaf[person], run[person] = rows[run[person]], 0
            leaves.append(leaf)
            rows[0] = zero
    stacked = np.empty((people, len(leaves)), np.uint32)
    for block, leaf in enumerate(leaves):
        for person in range(people):
            stacked[person, block] = leaf[person]
    return sums[:made].copy(), stacked


@_inline
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, within 1e-5. The library's exp would stop the loop from being vectorised."""
    x = max(x, _NEGLIGIBLE) * np.float32(1 / 64)
    y = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
    y = np.float32(1) + x * (np.float32(1) + x * (np.float32(1 / 2) + x * y))
    for _ in range(6):
        y *= y
    return y


@_inline
def _add_runs(table: Floats, sums: Rows) -> Floats:
    known, nodes = table.shape
    rows = np.empty((known + 1 + len(sums), nodes), np.float32)
    for row in range(known):
        for node in range(nodes):
            rows[row, node] = table[row, node]
    rows[known] = 0
    for step in range(len(sums)):
        left, right, row = sums[step, 0], sums[step, 1], known + 1 + step
        for node in range(nodes):
            rows[row, node] = rows[left, node] + rows[right, node]
    return rows


@_inline
def _weigh_nodes(rows: Floats, leaves: Rows, log_weights: Floats, pattern: int, out: Floats) -> tuple:
    """Fill ``out`` with the pattern's joint density over its peak; return the log peak and the sum."""
    nodes, own = len(out), min(pattern, len(log_weights) - 1)
    for node in range(nodes):
        out[node] = log_weights[own, node]
    for block in range(leaves.shape[1]):
        row = leaves[pattern, block]
        for node in range(nodes):
            out[node] += rows[row, node]
    # Among negative floats the largest has the smallest bits, and an integer minimum is vectorised.
    bits = np.uint32(0xFFFFFFFF)
    for node in range(nodes):
        bits = min(bits, np.float32(out[node]).view(np.uint32))
    peak, total = np.uint32(bits).view(np.float32), np.float32(0)
    for node in range(nodes):
        out[node] = _exp(out[node] - peak)
        total += out[node]
    return peak, total


@_kernel
def log_likelihood(
    table: Floats, log_weights: Floats, sums: Rows, leaves: Rows, weights: Floats
) -> tuple[float, Floats]:
    """The weighted marginal log likelihood and its gradient in ``table``, which is the expected counts.

    ``table`` is (row, node). ``log_weights``, the log prior mass of each node, has one row or one for each
    pattern.
    """
    known, nodes = table.shape
    rows = _add_runs(table, sums)
    counts, joint, value = np.zeros((known, nodes)), np.empty(nodes, np.float32), 0.0
    for first in range(0, len(leaves), _FLUSH):
        mass = np.zeros_like(rows)
        for pattern in range(first, min(first + _FLUSH, len(leaves))):
            peak, total = _weigh_nodes(rows, leaves, log_weights, pattern, joint)
            value += weights[pattern] * (np.float64(peak) + np.log(total))
            share = np.float32(weights[pattern]) / total
            for block in range(leaves.shape[1]):
                row = leaves[pattern, block]
                for node in range(nodes):
                    mass[row, node] += share * joint[node]
        for step in range(len(sums) - 1, -1, -1):
            for side in range(2):
                row = sums[step, side]
                for node in range(nodes):
                    mass[row, node] += mass[known + 1 + step, node]
        for row in range(known):
            for node in range(nodes):
                counts[row, node] += mass[row, node]
                # Rounding the table shifts every examinee the same way, so put the shift back.
                value += mass[row, node] * (table[row, node] - rows[row, node])
    return value, counts


@_kernel
def ability_posteriors(table: Floats, log_weights: Floats, sums: Rows, leaves: Rows) -> tuple[Floats, Floats]:
    """Each pattern's marginal log likelihood, and its posterior over the nodes."""
    rows = _add_runs(table, sums)
    values, posterior = np.empty(len(leaves)), np.empty((len(leaves), table.shape[1]), np.float32)
    joint = np.empty(table.shape[1], np.float32)
    for pattern in range(len(leaves)):
        peak, total = _weigh_nodes(rows, leaves, log_weights, pattern, joint)
        values[pattern] = np.float64(peak) + np.log(total)
        for node in range(len(joint)):
            posterior[pattern, node] = joint[node] / total
    return values, posterior


@_kernel
def project(features: Floats, choices: NDArray[np.int8], weights: Floats) -> Floats:
    """Sum over nodes of ``weights[pattern, node] * features[item, chosen option, :, node]``; 0 if unanswered."""
    items, _, width, nodes = features.shape
    out = np.zeros((len(choices), items, width), np.float32)
    for first in range(0, items, 8):  # a few items at a time, so that their features stay in the cache
        for pattern in range(len(choices)):
            for item in range(first, min(first + 8, items)):
                if choices[pattern, item] >= 0:
                    option = np.uint8(choices[pattern, item])
                    for column in range(width):
                        total = np.float32(0)
                        for node in range(nodes):
                            total += weights[pattern, node] * features[item, option, column, node]
                        out[pattern, item, column] = total
    return out


@_kernel
def tally(
    others: Floats,
    choices: NDArray[np.int8],
    right: int,
    options: NDArray[np.int8],
    weights: Floats,
    edges: Floats,
    by_bin: Floats,
    by_option: Floats,
) -> None:
    """Add each answer's residual and variance to its ability bin, and 1, ability and its square to its option.

    ``others[pattern, item]`` is (1, P(right), ability) given the other answers, times any common factor.
    """
    for pattern in range(len(others)):
        weight = weights[pattern]
        for item in range(others.shape[1]):
            if choices[pattern, item] < 0:
                continue
            scale = 1 / others[pattern, item, 0]
            expected, ability = scale * others[pattern, item, 1], scale * others[pattern, item, 2]
            cell = 0
            for edge in edges:
                cell += ability > edge
            by_bin[item, cell, 0] += weight * ((choices[pattern, item] == right) - expected)
            by_bin[item, cell, 1] += weight * expected * (1 - expected)
            option = options[pattern, item]
            if option >= 0:
                by_option[item, option, 0] += weight
                by_option[item, option, 1] += weight * ability
                by_option[item, option, 2] += weight * ability**2

"""Whether a column of rates holds percents or proportions. What the data leave open is not guessed."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

_SAYS_PERCENT = re.compile(r"%|percent|pct", re.IGNORECASE)


class Doubt(NamedTuple):
    """The rows that leave the units open, and why; ``{}`` stands for the cell."""

    rows: pd.Series
    problem: str


def in_percent(header: str, bare: pd.Series, some_signed: bool, others: Mapping[str, pd.Series]) -> bool | Doubt:
    """Whether the numbers without a percent sign are percents. ``others`` has those of the table's other rates."""
    small, large = bare[(bare > 0) & (bare <= 1)], bare[bare > 1]
    said = bool(_SAYS_PERCENT.search(header))
    percents = [other for other, values in others.items() if (values >= 2).sum() * 2 > (values > 0).sum()]
    if large.empty:
        if small.empty or (said and percents):
            return not small.empty
        unmarked = any(not _SAYS_PERCENT.search(other) for other in percents)
        doubt = Doubt(bare == small.max(), "{} could be a proportion or a percent.")
        return doubt if said or some_signed or unmarked else False
    # 0.9 beside 3 and 12 is a small percent; beside 85 and 92 it is a proportion that slipped in.
    if (said or some_signed) and (small.empty or large.min() < 20):
        return True
    if large.max() >= 2 and (small.empty or (large.min() < 10 and (len(small) < len(large) or percents))):
        return True
    if 0 < len(small) < len(large):
        return Doubt(bare == small.max(), "{} looks like a proportion among percents.")
    return Doubt(bare > 1, "The rate {} is above 1, but the column does not look like percents.")

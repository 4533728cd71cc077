"""Flag rates by centre or group."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

# A group stands out at this false discovery rate, over the groups of one column.
STANDS_OUT = 0.05
NO_GROUP = "(blank)"


def group_rates(labels: pd.Series, counts: pd.DataFrame, ci_prob: float) -> pd.DataFrame:
    """Add up ``counts`` (``examinees``, ``listed`` and any others) by group, and test each against the rest.

    Among many small groups some will have high rates by chance, so ``q_value`` allows for their number.
    """
    from scipy.stats import false_discovery_control, hypergeom

    table = counts.groupby(labels.fillna("").replace("", NO_GROUP).to_numpy(), sort=False).sum()
    table = table[table["examinees"] > 0]
    n, listed = table["examinees"].to_numpy(), table["listed"].to_numpy()
    lower, upper = (betaincinv(listed + 0.5, n - listed + 0.5, (1 + side * ci_prob) / 2) for side in (-1, 1))
    q_value = false_discovery_control(hypergeom.sf(listed - 1, n.sum(), listed.sum(), n).clip(0, 1))
    table = table.assign(
        rate=listed / n,
        lower=np.where(listed > 0, lower, 0),
        upper=np.where(listed < n, upper, 1),
        q_value=q_value,
        stands_out=q_value <= STANDS_OUT,
    )
    table = table.sort_values(["q_value", "rate"], ascending=[True, False], kind="stable")
    return table.rename_axis("group").reset_index().assign(column=labels.name)[["column", "group", *table.columns]]

"""Flag rates by centre or group."""

import pandas as pd

from bayes_tvs.accuracy.one_sample import jeffreys_limits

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
    lower, upper = jeffreys_limits(listed, n, ci_prob)
    q_value = false_discovery_control(hypergeom.sf(listed - 1, n.sum(), listed.sum(), n).clip(0, 1))
    table = table.assign(
        rate=listed / n,
        lower=lower,
        upper=upper,
        q_value=q_value,
        stands_out=q_value <= STANDS_OUT,
    )
    table = table.sort_values(["q_value", "rate"], ascending=[True, False], kind="stable")
    return table.rename_axis("group").reset_index().assign(column=labels.name)[["column", "group", *table.columns]]

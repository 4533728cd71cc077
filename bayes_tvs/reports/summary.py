"""The report of `summary`."""

from bayes_tvs.accuracy.summary import Summary
from bayes_tvs.reports import accuracy
from bayes_tvs.reports.page import Section, Table

_CAPTIONS = {
    "rates": "The rates as given. The standard errors and Wald limits are for comparison with published ones; "
    "they are poor near 0 and 1, and nothing else here uses them.",
    "differences": "Each study's rate minus another's, and the probability that the first is the higher.",
}


def sections(result: Summary) -> list[Section]:
    """The TVS, then the figures it was made from."""
    tables = [
        Table(caption, result.tables[name].dropna(axis="columns", how="all"))
        for name, caption in _CAPTIONS.items()
        if name in result.tables
    ]
    return [*accuracy.sections(result), Section("The published figures", tables)]

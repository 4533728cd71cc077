"""`pool`, as Python, the command line and specs call it."""

from typing import Any

from bayes_tvs.pooling.each import EachTest
from bayes_tvs.pooling.model import PoolingModel
from bayes_tvs.pooling.options import PoolOptions
from bayes_tvs.pooling.result import PoolFit


def prepare(studies: Any, options: PoolOptions) -> PoolingModel | EachTest:
    """Read and check a table of studies."""
    return PoolingModel(studies, options) if options.each is None else EachTest(studies, options)


def pool(studies: Any, **options: Any) -> PoolFit:
    """Pool 2x2 tables, groups of known make-up and groups whose base rate is only assumed.

    The logits of each row's FPR and TPR are bivariate normal. The result gives the rates of a typical setting,
    their average over settings and those of a new one.

    Parameters
    ----------
    studies
        A path, a DataFrame or the result of `read_studies`.
    **options
        The fields of `PoolOptions`, such as ``by``, ``formula``, ``exclude``, ``common`` and ``each``.

    Examples
    --------
    >>> from bayes_tvs.datasets.tomm import tomm
    >>> fit = pool(tomm())
    >>> round(fit.accuracy("typical").tpr.median, 1)
    0.9
    """
    return prepare(studies, PoolOptions(**options)).fit()

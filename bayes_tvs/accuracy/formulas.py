"""The formulas of the Test Validation Summary. They broadcast over NumPy and xarray arrays."""

from typing import Any

import numpy as np


def ppl(fpr: Any, tpr: Any, base_rate: Any) -> Any:
    """The positive proportion line: the share of people who test positive."""
    return fpr + base_rate * (tpr - fpr)


def ppp(fpr: Any, tpr: Any, base_rate: Any) -> Any:
    """Positive predictive power (PPV): the share of positives who have the condition."""
    return _bayes(base_rate, tpr, fpr)


def npp(fpr: Any, tpr: Any, base_rate: Any) -> Any:
    """Negative predictive power (NPV): the share of negatives who do not have the condition."""
    return _bayes(1 - base_rate, 1 - fpr, 1 - tpr)


def break_even(fpr: Any, tpr: Any) -> Any:
    """The base rate at which PPP reaches one half."""
    return _bayes(0.5, fpr, tpr)


def lr_positive(fpr: Any, tpr: Any) -> Any:
    """The likelihood ratio of a positive result."""
    return _ratio(tpr, fpr)


def lr_negative(fpr: Any, tpr: Any) -> Any:
    """The likelihood ratio of a negative result."""
    return _ratio(1 - tpr, 1 - fpr)


def diagnostic_odds_ratio(fpr: Any, tpr: Any) -> Any:
    """The odds of a positive result with the condition over the odds without it."""
    return _ratio(tpr * (1 - fpr), fpr * (1 - tpr))


def base_rate_on_line(fpr: Any, tpr: Any, positive_rate: Any) -> Any:
    """The paper's plug-in base rate, read off the line. It may leave [0, 1], so it serves only to compare."""
    return _ratio(positive_rate - fpr, tpr - fpr)


def _ratio(top: Any, bottom: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(top, bottom)


def _bayes(prior: Any, if_true: Any, if_false: Any) -> Any:
    joint = prior * if_true
    total = joint + (1 - prior) * if_false
    # A result that cannot occur leaves the prior as it was; this is also the limit at base rates 0 and 1.
    impossible = total == 0
    return (joint + impossible * prior) / (total + impossible)

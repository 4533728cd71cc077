"""Simulated exams for the calibration benchmarks and tests. They use none of the package's own curves."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

ROOT = Path(__file__).resolve().parent.parent
BATTERY = pd.read_csv(ROOT / "models" / "data" / "battery.csv").assign(d=lambda items: -items.a * items.b)
VERBAL = BATTERY[BATTERY.test == "V"]


def random_items(rng, n, slopes=(0.7, 2.2), guessing=0.0):
    """Logistic items with uniform slopes and standard normal difficulties."""
    a, b = rng.uniform(*slopes, n), rng.standard_normal(n)
    return pd.DataFrame({"item": [f"q{k + 1}" for k in range(n)], "a": a, "b": b, "c": guessing, "d": -a * b})


def answer(rng, items, theta):
    """Right and wrong answers, for abilities of shape (examinee,) or (examinee, item)."""
    a, d, c = (items[name].to_numpy() for name in "adc")
    p = c + (1 - c) * expit(a * theta.reshape(len(theta), -1) + d)
    return pd.DataFrame((rng.random(p.shape) < p).astype(np.int8), columns=items["item"].tolist())


def battery_abilities(rng, items, n, correlations):
    """(examinee, item): each examinee's ability in each item's test."""
    codes, tests = pd.factorize(items["test"])
    matrix = np.where(np.eye(len(tests)), 1, correlations)
    return rng.multivariate_normal(np.zeros(len(tests)), matrix, n)[:, codes]


def odd_shapes(theta, n):
    """(ability, item, option) probabilities that no logistic or nominal model has; the key is option 0.

    The right answers have a plateau, or a ceiling below 1, and one wrong option peaks in the middle.
    """
    t = theta[:, None] - np.linspace(-0.6, 0.6, n)
    plateau = 0.1 + 0.45 * expit(3.5 * (t + 1.1)) + 0.43 * expit(3.5 * (t - 1.1))
    right = np.where(np.arange(n) % 2, plateau, 0.2 + 0.62 * expit(2.6 * t))
    wrong = softmax(np.stack([2 * np.exp(-(t**2) / 1.2) - 0.7, -0.6 * t, 0 * t], axis=-1), axis=-1)
    return np.concatenate([right[..., None], (1 - right[..., None]) * wrong], axis=-1)


def choose(rng, p, key):
    """Letters drawn from key-first probabilities ``p``, turned so that each item's key is at ``key``; and the key."""
    place = (rng.random((*p.shape[:2], 1)) > p.cumsum(axis=-1)[..., :-1]).sum(axis=-1)
    letters, names = np.array(list("ABCDEFGH")), [f"q{k + 1}" for k in range(p.shape[1])]
    sheets = pd.DataFrame(letters[(place + key) % p.shape[2]], columns=names)
    return sheets, pd.DataFrame({"item": names, "key": letters[key]})

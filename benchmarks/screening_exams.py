"""Simulated exams whose cheaters are known. They are written out here, and share no code with the model.

python -m benchmarks.screening_exams    # rewrites the files of models/testing_programme.toml
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

DATA = Path(__file__).parent.parent / "models" / "data"
BATTERY = pd.read_csv(DATA / "battery.csv")
VERBAL = BATTERY[BATTERY["test"] == "V"]
RHO = 0.7
WORLDS = ("3pl", "other curves", "noisy")


def chances(rng, theta, world, items):
    """(examinee, item) probabilities of an honest right answer, at abilities that broadcast to that shape."""
    a, b, c = (items[name].to_numpy() for name in "abc")
    gap = theta - b
    if world == "other curves":
        # Two steps with a plateau between them, a ceiling below 1, and a dip where a distractor attracts.
        apart, first, ceiling, dip = rng.uniform([0, 0.2, 0.88, 0], [1, 0.8, 1, 0.6], (len(a), 4)).T
        knows = first * expit(1.5 * a * (gap + apart)) + (1 - first) * expit(1.5 * a * (gap - apart))
        floor = c * (1 - dip * np.exp(-((gap + 1.5) ** 2)))
        return floor + (ceiling - floor) * knows
    if world == "noisy":
        # Everyone has a slope of their own, and a rate of random answers that averages 4%.
        slope, slips = rng.lognormal(0, 0.3, (len(theta), 1)), rng.beta(0.5, 12, (len(theta), 1))
        return (1 - slips) * (c + (1 - c) * expit(slope * a * gap)) + slips / items["options"].to_numpy()
    return c + (1 - c) * expit(a * gap)


def exam(rng, n, cheaters, k, world="3pl", items=BATTERY):
    """Right/wrong answers. In the first ``cheaters`` rows, k random items of each test are made right."""
    test, names = pd.factorize(items["test"])
    theta = np.sqrt(RHO) * rng.standard_normal((n, 1)) + np.sqrt(1 - RHO) * rng.standard_normal((n, len(names)))
    right = rng.random((n, len(items))) < chances(rng, theta[:, test], world, items)
    for own in test == np.arange(len(names))[:, None]:
        right[:cheaters, own] |= rng.random((cheaters, own.sum())).argsort(axis=1) < k
    return pd.DataFrame(right.astype(np.int8), columns=items["item"].to_numpy())


def leaked_exam(rng, n, cheaters, leaked=40, wrong=0.15, recall=0.8, schooled=0.0, items=VERBAL):
    """Chosen options (1 to 4), the key, and the leaked key (0 for an item that did not leak).

    The first ``cheaters`` follow the leaked key on a share ``recall`` of its items; a share ``wrong`` of it is wrong.
    The last share ``schooled`` are honest, but were taught otherwise: their items and distractors all differ.
    """
    m, theta, other = len(items), rng.standard_normal(n), np.arange(n) >= n * (1 - schooled)
    p = chances(rng, theta[:, None], "noisy", items)
    p[other] = expit(np.log(p[other] / (1 - p[other] + 1e-12)) + rng.normal(0, 0.8, m))
    pull = rng.normal(0, 0.8, (m, 3)) + theta[:, None, None] * rng.normal(0, 0.4, (m, 3))
    pull[other] += rng.normal(0, 0.5, (m, 3))
    key, distractor = rng.integers(4, size=m), (pull + rng.gumbel(size=pull.shape)).argmax(axis=2)
    chosen = (key + np.where(rng.random((n, m)) < p, 0, 1 + distractor)) % 4 + 1
    leak = (key + (rng.random(m) < wrong) * rng.integers(1, 4, m)) % 4 + 1
    leak[rng.permutation(m) >= leaked] = 0
    follows = (rng.random((cheaters, m)) < recall) & (leak > 0)
    chosen[:cheaters] = np.where(follows, leak, chosen[:cheaters])
    names = items["item"].to_numpy()
    return pd.DataFrame(chosen, columns=names), pd.DataFrame({"item": names, "key": key + 1}), leak


def write_programme(n=1000, cheaters=50):
    """One sitting of 80 items, 40 of which leaked. Of the cheaters, 30 sat at the centre East."""
    rng, items = np.random.default_rng(6), BATTERY.head(80).assign(item=[f"q{i + 1}" for i in range(80)])
    chosen, key, leak = leaked_exam(rng, n, cheaters, recall=0.85, items=items)
    centres = rng.choice(["North", "East", "South", "West", "Central", "Harbour"], n)
    centres[:30] = "East"
    letters = dict(enumerate("ABCD", 1))
    sheets = pd.concat([pd.Series(centres, name="centre"), chosen.map(letters.get)], axis=1).iloc[rng.permutation(n)]
    sheets.set_axis(np.arange(n) + 1001).to_csv(DATA / "simulated_choices.csv", index_label="id")
    key.assign(key=key["key"].map(letters)).to_csv(DATA / "simulated_key.csv", index=False)
    key.loc[leak > 0, ["item"]].to_csv(DATA / "simulated_compromised.csv", index=False)


if __name__ == "__main__":
    write_programme()

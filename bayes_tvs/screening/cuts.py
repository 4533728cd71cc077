"""The likelihood ratio's error rates at each cut, from sheets simulated like those that were screened."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bayes_tvs.irt.bank import ItemBank
from bayes_tvs.irt.curves import Floats
from bayes_tvs.scoring.roc import Roc
from bayes_tvs.scoring.sheets import make_aberrant
from bayes_tvs.screening.identification import Fit
from bayes_tvs.screening.joint import Point
from bayes_tvs.screening.mixture import Aberrant, Honest, Hypotheses, Mixture, Sample, manner_tables

ITEM_DRAWS = 8
HONEST_SHEETS = 48_000
# Honest sheets to expect beyond the list's cut, and honest sheets for each aberrant one.
_BEYOND, _HONEST_FOR_EACH = 100, 6
_DECIMALS = 1000


@dataclass(frozen=True, eq=False)
class Simulated:
    """Log likelihood ratios (draw, sheet) of honest and aberrant sheets, each row from one draw of the items."""

    honest: Floats
    aberrant: Floats

    @classmethod
    def of(cls, fit: Fit, point: Point, mixture: Mixture, n: int, rng: np.random.Generator) -> Self:
        """About ``n`` honest sheets. Draws of the items play the truth; the scoring is that of the real sheets."""
        truth = fit.items.draws(point.z, ITEM_DRAWS, rng)
        each, rows = n // ITEM_DRAWS, []
        for draw in range(ITEM_DRAWS):
            bank = truth.draw(draw % truth.n_draws)
            answers = honest_sheets(fit.items.sample, bank, point.mix, each + each // _HONEST_FOR_EACH, rng)
            for fold, hypothesis in enumerate(fit.hypotheses):
                own = each + np.flatnonzero(np.arange(each, len(answers)) % len(fit.hypotheses) == fold)
                answers[own] = make_aberrant(answers[own], bank, hypothesis, rng)[0]
            rows.append(_log_lr(answers, mixture, fit.hypotheses))
        return cls(*np.split(np.array(rows), [each], axis=1))

    def roc(self, cuts: Sequence[float], seed: int) -> Roc:
        """The curve, with draws that span those of the items."""
        honest, aberrant = (np.repeat(np.eye(len(x)), x.shape[1], axis=1) for x in (self.honest, self.aberrant))
        return Roc.of(self.honest.ravel(), self.aberrant.ravel(), cuts=cuts, weights=(honest, aberrant), seed=seed)


def sheets_needed(fpr: float) -> int:
    """How many honest sheets steady the cut at this false-positive rate."""
    return max(HONEST_SHEETS, int(_BEYOND / fpr))


def honest_sheets(sample: Sample, bank: ItemBank, mix: Floats, n: int, rng: np.random.Generator) -> NDArray[np.int8]:
    """Sheets in each manner by its share, with the same gaps as real sheets drawn at random."""
    z = rng.multivariate_normal(np.zeros(len(bank.tests)), sample.population.correlation(0), n, method="cholesky")
    nodes = np.searchsorted((sample.grid.z[1:] + sample.grid.z[:-1]) / 2, z)
    manners, answers = rng.choice(len(mix), n, p=mix), np.zeros((n, bank.n_items), np.int8)
    by_test = zip(*manner_tables(sample, bank)[1], strict=True)
    for test, (items, tables) in enumerate(zip(bank.test_items, by_test, strict=True)):
        below = np.cumsum(tables, axis=2, dtype=np.float32).transpose(2, 0, 3, 1)[: bank.curves.width - 1]
        uniform = rng.random((n, len(items)), np.float32)
        chosen = sum((uniform >= edge[manners, nodes[:, test]]).view(np.int8) for edge in below)
        answers[:, items] = np.minimum(chosen, bank.curves.counts[items] - 1)
    people = sample.people * (sample.answers >= 0).any(axis=1)
    answers[sample.answers[rng.choice(len(people), n, p=people / people.sum())] < 0] = -1
    return answers


def discovery_cut(log_lr: Floats, p_aberrant: Floats, people: Floats, fdr: float) -> float:
    """The most lenient cut beyond which at most a share ``fdr`` of the examinees are expected to be honest."""
    order = np.argsort(-log_lr)
    cuts = _rounded_up(log_lr[order])
    listed = np.searchsorted(-log_lr[order], -cuts)
    honest, total = (np.r_[0, np.cumsum(values[order])] for values in (people * (1 - p_aberrant), people))
    return float(cuts[honest[listed] <= fdr * total[listed]].min())


def share_cut(log_lr: Floats, people: Floats, share: float) -> float:
    """The most lenient cut beyond which lie at most this share of the examinees."""
    order = np.argsort(-log_lr)
    return float(_rounded_up(log_lr[order])[np.argmax(people[order].cumsum() > share * people.sum() + 1e-9)])


def _rounded_up(log_lr: Floats) -> Floats:
    """To the stricter side, so that a printed cut is the cut."""
    return np.ceil(np.maximum(log_lr, -1e6) * _DECIMALS) / _DECIMALS


def _log_lr(answers: NDArray[np.int8], mixture: Mixture, hypotheses: Hypotheses) -> Floats:
    real, bank = mixture.honest.sample, mixture.honest.bank
    assert mixture.aberrant is not None
    honest = Honest(Sample.of(answers, np.ones(len(answers)), bank, real.population, real.manners, real.grid), bank)
    return Aberrant(honest, hypotheses, mixture.aberrant.mix).log_likelihood - honest.pooled(mixture.mix)

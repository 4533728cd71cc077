"""The likelihood of answer sheets of which a share are aberrant, and its gradient in the items' curves."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayes_tvs.calibration.patterns import Patterns
from bayes_tvs.irt.bank import ItemBank
from bayes_tvs.irt.curves import Floats, Integers
from bayes_tvs.scoring.aberrance import Hypothesis, SpuriouslyLow
from bayes_tvs.scoring.grid import Grid
from bayes_tvs.scoring.integration import Integrator
from bayes_tvs.scoring.likelihood import Likelihoods
from bayes_tvs.scoring.population import Population
from bayes_tvs.screening.honest import Manner, best_mix

# Sheets less likely than this to be aberrant pull on the items as honest ones, which saves most of the work.
_NEGLIGIBLE = 1e-4
_TINY = np.float32(1e-30)

# Sheet j is tested against hypothesis j modulo their number. Only a learned leak has more than one.
type Hypotheses = Sequence[Hypothesis]


class Account(NamedTuple):
    """One way of answering: each sheet's log likelihood, and its abilities' posterior (test, sheet, node)."""

    log_likelihood: Floats
    ability: Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct answer sheets as places on a bank's option axis, and how many people gave each."""

    answers: NDArray[np.int8]
    people: Floats
    population: Population
    grid: Grid
    manners: tuple[Manner, ...]
    patterns: list[Patterns]
    random: Floats

    @classmethod
    def of(
        cls,
        answers: NDArray[np.int8],
        people: Floats,
        bank: ItemBank,
        population: Population,
        manners: tuple[Manner, ...],
        grid: Grid | None = None,
    ) -> Self:
        """Plan the sums once, for any curves like the bank's."""
        random = SpuriouslyLow(1).spurious(bank)
        if bank.by_option:
            random = np.column_stack([random, 1 - 1 / bank.option_counts])
        patterns = [Patterns.of(answers[:, items], random.shape[1]) for items in bank.test_items]
        return cls(answers, people, population, grid or Grid.of(bank, population), manners, patterns, random)

    @cached_property
    def integrator(self) -> Integrator:
        """The abilities' joint density on the grid."""
        return Integrator(self.grid.z, self.grid.log_step, self.population.correlation(0))

    @cached_property
    def blurs(self) -> list[Floats]:
        """Each manner's `Manner.blur`."""
        return [manner.blur(self.grid) for manner in self.manners]

    def account(self, tables: Sequence[Floats]) -> Account:
        """The sheets under one table of probabilities (item, option, node) for each test."""
        log_weights = self.integrator.log_weights
        alone = [own.posteriors(np.log(table), log_weights) for own, table in zip(self.patterns, tables, strict=True)]
        if len(alone) == 1:
            return Account(alone[0][0], alone[0][1][None])
        logs = np.array([np.log(posterior) + (value[:, None] - log_weights) for value, posterior in alone])
        return Account(self.integrator.log_marginal(logs), self.integrator.posterior(logs).astype(np.float32))

    def counts(self, ability: Floats, weights: Floats) -> list[Floats]:
        """For each test, the weighted number of sheets that gave each answer at each node."""
        counts = []
        for patterns, posterior in zip(self.patterns, ability, strict=True):
            flat = np.zeros((patterns.choices.shape[1], self.random.shape[1], len(self.grid.z)))
            counts.append(patterns.weighted(weights).log_likelihood(flat, np.log(posterior.clip(_TINY, 1)))[1])
        return counts


def manner_tables(sample: Sample, bank: ItemBank) -> tuple[list[Floats], list[list[Floats]]]:
    """Probabilities (item, option, node) for each test: by the bank's curves, and in each manner."""
    tests = zip(sample.grid.theta, bank.test_items, strict=True)
    curves = [np.exp(bank.answer_log_p(theta, 0, items)) for theta, items in tests]
    return curves, [
        [
            (1 - manner.slips) * own @ blur + manner.slips * sample.random[items, :, None]
            for own, items in zip(curves, bank.test_items, strict=True)
        ]
        for manner, blur in zip(sample.manners, sample.blurs, strict=True)
    ]


class Honest:
    """A sample under one set of curves, in each honest manner."""

    def __init__(self, sample: Sample, bank: ItemBank) -> None:
        self.sample, self.bank = sample, bank
        self.curves, self.tables = manner_tables(sample, bank)
        self.accounts = [sample.account(tables) for tables in self.tables]
        self.log_likelihoods = np.array([account.log_likelihood for account in self.accounts])

    def pooled(self, mix: Floats) -> Floats:
        """Each sheet's log likelihood, given the manners' shares."""
        peak = self.log_likelihoods.max(axis=0)
        return peak + np.log(mix @ np.exp(self.log_likelihoods - peak))

    def manner_chances(self, mix: Floats) -> Floats:
        """(manner, sheet): how an honest examinee with that sheet answered."""
        return mix[:, None] * np.exp(self.log_likelihoods - self.pooled(mix))

    def pullback(self, counts: Sequence[Floats], tables: Sequence[Floats], mix: Floats) -> list[Floats]:
        """From counts under ``tables``, the average of the manners' by ``mix``, to the gradient in the log curves."""
        manners = zip(mix, self.sample.manners, self.sample.blurs, strict=True)
        blur = np.sum([share * (1 - manner.slips) * blur for share, manner, blur in manners], axis=0)
        return [(own / table) @ blur.T * curves for own, table, curves in zip(counts, tables, self.curves, strict=True)]

    def gradients(self, weights: Floats) -> list[list[Floats]]:
        """For each manner and test, the gradient in the log curves, with ``weights`` (manner, sheet)."""
        manners = zip(self.accounts, weights, self.tables, np.eye(len(weights)), strict=True)
        return [self.pullback(self.sample.counts(a.ability, w), tables, only) for a, w, tables, only in manners]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class _Tabled(ItemBank):
    """Items whose probabilities on one grid are given, for each test."""

    tables: Sequence[Floats]

    def answer_log_p(self, theta: Floats, draw: int, items: Integers) -> Floats:
        return np.log(self.tables[self.test_index[items[0]]])


class Aberrant:
    """A sample as if every sheet were aberrant. Other answers follow the manners' curves, averaged by ``mix``."""

    def __init__(self, honest: Honest, hypotheses: Hypotheses, mix: Floats) -> None:
        self.honest, self.mix = honest, mix
        self.sample = sample = honest.sample
        self.tables = [np.tensordot(mix, tables, 1) for tables in zip(*honest.tables, strict=True)]
        bank = _Tabled(
            **{field.name: getattr(honest.bank, field.name) for field in fields(ItemBank)}, tables=self.tables
        )
        self._folds = [
            (slice(fold, None, len(hypotheses)), Likelihoods(bank, hypothesis, sample.population, sample.grid))
            for fold, hypothesis in enumerate(hypotheses)
        ]
        self._by_node = np.empty((len(bank.tests), len(sample.answers), len(sample.grid.z)))
        for rows, likelihoods in self._folds:
            self._by_node[:, rows] = likelihoods.by_node(sample.answers[rows])[1]
        self.log_likelihood = sample.integrator.log_marginal(self._by_node)

    @cached_property
    def ability(self) -> Floats:
        """The abilities' posterior (test, sheet, node)."""
        return self.sample.integrator.posterior(self._by_node)

    def spurious(self, weights: Floats) -> tuple[NDArray[np.float32], Floats]:
        """Weighted chances that answers are spurious: (sheet, item), and summed as (item, option, node)."""
        by_sheet = np.zeros(self.sample.answers.shape, np.float32)
        by_option = np.zeros((*self.sample.random.shape, len(self.sample.grid.z)))
        for fold, likelihoods in self._folds:
            rows = np.arange(len(weights))[fold][weights[fold] > 0]
            by_sheet[rows], own = likelihoods.spurious(
                self.sample.answers[rows], self.ability[:, rows] * weights[rows, None]
            )
            by_option += own
        return by_sheet, by_option

    def gradient(self, weights: Floats) -> list[Floats]:
        """For each test, the gradient in its log curves: the weighted answers that are not spurious."""
        spurious, given = self.spurious(weights)[1], self.sample.counts(self.ability.astype(np.float32), weights)
        counts = [own - spurious[items] for own, items in zip(given, self.honest.bank.test_items, strict=True)]
        return self.honest.pullback(counts, self.tables, self.mix)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Honest and aberrant sheets together. ``mix`` holds the manners' shares among the honest."""

    honest: Honest
    aberrant: Aberrant | None
    share: float
    mix: Floats
    log_prior: float = 0.0

    @classmethod
    def of(cls, honest: Honest, hypotheses: Hypotheses, share: float, mix: Floats) -> Self:
        """With the most probable mix among the honest. The aberrant keep the given ``mix``."""
        start = cls(honest, Aberrant(honest, hypotheses, mix) if hypotheses else None, share, mix)
        best, log_prior = best_mix(*start._scaled[1:], honest.sample.people, mix)
        return replace(start, mix=best, log_prior=log_prior)

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats, Floats]:
        """Each sheet's largest log term, and the honest and aberrant terms as shares of it."""
        honest = self.honest.log_likelihoods + np.log1p(-self.share)
        aberrant = np.full(honest.shape[1], -np.inf)
        if self.aberrant is not None and self.share > 0:
            aberrant = self.aberrant.log_likelihood + np.log(self.share)
        peak = np.maximum(honest.max(axis=0), aberrant)
        return peak, np.exp(honest - peak), np.exp(aberrant - peak)

    @property
    def log_density(self) -> float:
        """The log likelihood, plus the log prior of ``mix``."""
        peak, honest, aberrant = self._scaled
        return float(self.honest.sample.people @ (peak + np.log(self.mix @ honest + aberrant))) + self.log_prior

    @property
    def log_lr(self) -> Floats:
        """Each sheet's log likelihood ratio: aberrant against honest in any manner."""
        assert self.aberrant is not None
        return self.aberrant.log_likelihood - self.honest.pooled(self.mix)

    def gain_from(self, others: Hypotheses) -> float:
        """The rise in log likelihood if some examinees may be aberrant in another way, with the items as they are."""
        assert self.aberrant is not None
        second = Aberrant(self.honest, others, self.aberrant.mix).log_likelihood
        logs = np.vstack([self.honest.log_likelihoods, self.aberrant.log_likelihood, second])
        people, kinds, heights = self.honest.sample.people, np.exp(np.maximum(logs - logs.max(axis=0), -200)), []
        for own in (kinds[:-1], kinds):
            mix = best_mix(own, np.zeros(len(people)), people, np.full(len(own), 1 / len(own)))[0]
            heights.append(float(people @ np.log(mix @ own)))
        return heights[1] - heights[0]

    def gradient(self) -> list[Floats]:
        """For each test, the gradient of `log_density` in its log curves (item, option, node)."""
        _, honest, aberrant = self._scaled
        people, honest = self.honest.sample.people, honest * self.mix[:, None]
        aberrant = np.where(aberrant > _NEGLIGIBLE * honest.sum(axis=0), aberrant, 0)
        weight = people / (honest.sum(axis=0) + aberrant)
        terms = self.honest.gradients(honest * weight)
        if self.aberrant is not None and aberrant.any():
            terms.append(self.aberrant.gradient(aberrant * weight))
        return [np.sum(own, axis=0) for own in zip(*terms, strict=True)]

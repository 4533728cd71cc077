"""An aberrance whose item weights and key are learned from the options that were chosen.

A group of examinees follows a leaked key. Each item has leaked or not; if it has, the group gives its leaked
answer, right or wrong, at one of a few rates. Variational Bayes alternates between who is in the group and what
leaked. No sheet is ever tested against a key that it helped to find.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, rel_entr, softmax

from bayes_tvs.irt.curves import Floats, Integers
from bayes_tvs.scoring.aberrance import Hypothesis
from bayes_tvs.screening.mixture import Account, Honest
from bayes_tvs.screening.seeds import Seeds

FOLDS = 10
FEWEST_WRONG = 3
# How often the group gives a leaked answer. Lower rates would describe a difference in schooling as well.
RECALL = np.array([0.5, 0.7, 0.9])
# Priors, as items added to each count: not leaked and each rate; then a wrong and a right leaked answer.
_STATE_PRIOR, _KEY_PRIOR = np.array([3.0, 1, 1, 1]), np.array([1.0, 4])

_MOSTLY, _SELDOM = 0.62, 0.2
_SUPPORTED = 5.0
_MOST_STEPS, _SETTLED = 15, 0.2
# Small weights and chances add nothing, and would force the scorer onto its slow recursion.
_LEAST_WEIGHT, _LEAST_WRONG = 0.01, 0.03


class Leak(NamedTuple):
    """``states`` (item, option, rate) is the probability that this option leaked and is followed at this rate."""

    states: Floats
    members: Floats
    ability: Floats
    bound: float = -np.inf

    @property
    def followed(self) -> Floats:
        """(item, option): how often the group gives this answer because it leaked."""
        return self.states @ RECALL


@dataclass(frozen=True, eq=False)
class LeakSearch:
    """Sheets under honest option curves. ``plain`` sets k and the items that can have leaked."""

    honest: Honest
    mix: Floats
    plain: Hypothesis
    plain_log_lr: Floats

    def hypotheses(self) -> list[Hypothesis]:
        """One aberrance for each fold of the sheets, learned from the other folds."""
        people = self.honest.sample.people
        folds = np.arange(len(people)) % FOLDS
        return [self.hypothesis(self.find(people * (folds != fold))) for fold in range(FOLDS)]

    def find(self, people: Floats) -> Leak:
        """The leak among the sheets, each counting as ``people``.

        Shared wrong answers decide before the size of the evidence does, because a large group with a different
        schooling would outweigh a small one with a leaked key.
        """
        tried = [self._climb(self._start(group), people) for group in self._seeds.groups(people > 0)]
        return max(tried, key=lambda leak: (self._wrong_answers(leak) * self.shows_copying(leak), leak.bound))

    def hypothesis(self, leak: Leak) -> Hypothesis:
        """Independent answers, given their number, choose items by the product of their odds."""
        bank, followed = self.honest.bank, leak.followed[:, :-1] + 1e-12 * self.plain.spurious
        rate = followed.sum(axis=1)
        weights = rate / (1 - rate)
        weights = np.maximum(weights / weights.max(), _LEAST_WEIGHT) * (self.plain.weights > 0)
        spurious = followed / rate[:, None]
        spurious[spurious * weights[:, None] < np.where(self.plain.spurious, _LEAST_WEIGHT, _LEAST_WRONG)] = 0
        spurious[np.arange(bank.n_items), bank.key] += ~spurious.any(axis=1)
        return replace(self.plain, spurious=spurious / spurious.sum(axis=1, keepdims=True), weights=weights)

    def table(self, leak: Leak) -> pd.DataFrame:
        """For each item, the likeliest leaked answer, its weight, and the probability that the item leaked."""
        bank, chances = self.honest.bank, leak.states.sum(axis=2)
        assert bank.labels is not None
        likeliest = np.where(chances.max(axis=1) > 0.5, chances.argmax(axis=1), bank.key)
        return pd.DataFrame(
            {
                "item": bank.items,
                "key": [labels[place] for labels, place in zip(bank.labels, likeliest, strict=True)],
                "weight": self.hypothesis(leak).weights,
                "p_leaked": chances.sum(axis=1).clip(max=1),
                "followed": leak.followed.sum(axis=1),
                "is_wrong": likeliest != bank.key,
            }
        )

    def shows_copying(self, leak: Leak) -> bool:
        """Whether the group shares enough wrong answers that being well taught cannot explain it."""
        return self._wrong_answers(leak) >= FEWEST_WRONG

    @cached_property
    def _curves(self) -> Floats:
        return self._joined(self.honest.curves)

    @cached_property
    def _log_honest(self) -> Floats:
        return self.honest.pooled(self.mix)

    @cached_property
    def _log_gain(self) -> Floats:
        """(item, option, rate, node): the log ratio of giving the leaked answer, over that of giving another."""
        return np.log1p((RECALL / (1 - RECALL))[:, None] / self._curves[:, :, None])

    @cached_property
    def _seeds(self) -> Seeds:
        return Seeds(self.honest, self.plain_log_lr)

    def _start(self, sheets: Integers) -> Leak:
        members = np.zeros(len(self.plain_log_lr))
        members[sheets] = 1
        return Leak(np.zeros((*self._curves.shape[:2], len(RECALL))), members, self.honest.accounts[0].ability)

    def _wrong_answers(self, leak: Leak) -> int:
        """How many wrong answers most of the group gives, and that others of its ability seldom give."""
        if leak.bound < _SUPPORTED:
            return 0
        abilities = leak.members @ leak.ability / leak.members.sum()
        # The curves were fitted with the group among the honest.
        own = leak.followed * leak.members.mean()
        usual = np.matvec(self._curves, abilities[self.honest.bank.test_index]) - own
        wrong = np.arange(leak.states.shape[1]) != self.honest.bank.key[:, None]
        return int((wrong & (usual < _SELDOM) & (leak.followed > _MOSTLY)).sum())

    def _climb(self, leak: Leak, people: Floats) -> Leak:
        for _ in range(_MOST_STEPS):
            leak, before = self._step(leak, people), leak.bound
            if abs(leak.bound - before) < _SETTLED:
                break
        return leak

    def _step(self, leak: Leak, people: Floats) -> Leak:
        """Update what leaked, then who follows it. ``bound`` is a lower bound on the log Bayes factor."""
        counts = self._joined(self.honest.sample.counts(leak.ability, people * leak.members))
        answered = counts.sum(axis=(1, 2))[:, None, None]
        fit = np.matvec(self._log_gain, counts) + answered * np.log1p(-RECALL)
        prior = self._prior(leak.states)
        with np.errstate(divide="ignore"):
            posterior = softmax(np.log(prior) + np.pad(fit.reshape(len(fit), -1), ((0, 0), (1, 0))), axis=1)
        states = posterior[:, 1:].reshape(fit.shape)
        log_likelihood, ability = self._account(states)
        share, log_lr = (people @ leak.members + 0.5) / (people.sum() + 5), log_likelihood - self._log_honest
        bound = people @ np.logaddexp(np.log1p(-share), np.log(share) + log_lr) - rel_entr(posterior, prior).sum()
        return Leak(states, expit(logit(share) + log_lr), ability, float(bound))

    def _prior(self, states: Floats) -> Floats:
        """(item, state), the first being no leak. How much leaked, and how much of it rightly, is learned too."""
        bank, eligible = self.honest.bank, self.plain.weights > 0
        right = np.arange(states.shape[1]) == bank.key[:, None]
        wrong = ~right & (np.arange(states.shape[1]) < bank.option_counts[:, None])
        by_rate = _STATE_PRIOR + np.r_[eligible.sum() - states.sum(), states.sum(axis=(0, 1))] * states.any()
        by_key = _KEY_PRIOR + np.array([states[wrong].sum(), states[right].sum()])
        options = (by_key[0] * wrong / wrong.sum(axis=1, keepdims=True) + by_key[1] * right) / by_key.sum()
        leaked = ((options * eligible[:, None])[..., None] * by_rate[1:] / by_rate.sum()).reshape(len(states), -1)
        return np.column_stack([1 - leaked.sum(axis=1), leaked])

    def _account(self, states: Floats) -> Account:
        others = (states.sum(axis=1) @ np.log1p(-RECALL))[:, None, None]
        table = self._curves * np.exp(np.vecmat(states, self._log_gain) + others)
        return self.honest.sample.account([table[items] for items in self.honest.bank.test_items])

    def _joined(self, by_test: list[Floats]) -> Floats:
        return np.concatenate(by_test)[np.argsort(np.concatenate(self.honest.bank.test_items))]

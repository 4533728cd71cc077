"""From the fits to each examinee's figures and the retest list."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_tvs.irt.curves import Floats
from bayes_tvs.scoring.roc import Roc
from bayes_tvs.screening.cuts import Simulated, discovery_cut, share_cut, sheets_needed
from bayes_tvs.screening.groups import group_rates
from bayes_tvs.screening.identification import Fit
from bayes_tvs.screening.inputs import Inputs
from bayes_tvs.screening.mixture import Mixture
from bayes_tvs.screening.passing import pass_chances
from bayes_tvs.tables.names import match_names

_OWN_COLUMNS = (
    *("id", "count", "score", "listed", "log_lr", "likeliest_items"),
    *("p_aberrant", "p_pass_unaided", "p_pass_if_honest", "p_pass_if_aberrant"),
)
_NAMED_ITEMS = 5
_BINS, _LOWEST_BIN = 40, -10.0


@dataclass(frozen=True, eq=False)
class Retest:
    """Arrays here are by distinct sheet. ``p_aberrant`` is None where the share is not identified."""

    inputs: Inputs
    mixture: Mixture
    p_aberrant: Floats | None
    simulated: Simulated

    @classmethod
    def of(cls, inputs: Inputs, fit: Fit, *, identified: bool, sheets: int | None = None) -> Self:
        """Without a share, every examinee is taken as honest: their noise then makes the cut stricter, not laxer."""
        point, mixture = fit.central if identified else fit.at(0.0)
        rng = np.random.default_rng(inputs.options.seed)
        simulated = Simulated.of(fit, point, mixture, sheets or sheets_needed(inputs.options.fpr), rng)
        return cls(inputs, mixture, fit.posterior.probabilities() if identified else None, simulated)

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        """Whether the sheet has any answers; one without is never listed or counted."""
        return (self.mixture.honest.sample.answers >= 0).any(axis=1)

    @cached_property
    def people(self) -> Floats:
        """How many examinees gave each sheet."""
        return self.mixture.honest.sample.people * self.answered

    @cached_property
    def log_lr(self) -> Floats:
        """Minus infinity for a sheet without answers."""
        return np.where(self.answered, self.mixture.log_lr, -np.inf)

    @cached_property
    def fdr_cut(self) -> float | None:
        """The cut at the false discovery rate, if one was asked for and can be had."""
        fdr = self.inputs.options.fdr
        if fdr is None or self.p_aberrant is None:
            return None
        return discovery_cut(self.log_lr, self.p_aberrant, self.people, fdr)

    @cached_property
    def own_cut(self) -> float | None:
        """Without a share the model is in doubt, so no more than the false-positive rate of everyone is listed."""
        if self.p_aberrant is not None:
            return None
        return share_cut(self.log_lr, self.people, self.inputs.options.fpr)

    @cached_property
    def roc(self) -> Roc:
        """The error rates along the cuts."""
        cuts = [cut for cut in (self.fdr_cut, self.own_cut) if cut is not None]
        return self.simulated.roc(cuts, self.inputs.options.seed)

    @cached_property
    def cut(self) -> float:
        """Sheets whose log likelihood ratio is above this are listed."""
        if self.fdr_cut is not None:
            return self.fdr_cut
        simulated = float(self.roc.cuts[self.roc.places([self.inputs.options.fpr])[0]])
        return simulated if self.own_cut is None else max(simulated, self.own_cut)

    @cached_property
    def listed(self) -> NDArray[np.bool_]:
        """Whether each sheet is on the list."""
        return self.log_lr > self.cut

    @property
    def expected_honest(self) -> float:
        """Honest examinees to expect on the list; without a share, as many as if all were honest."""
        if self.p_aberrant is not None:
            return float(self.people @ (self.listed * (1 - self.p_aberrant)))
        fpr = float((self.simulated.honest > self.cut).mean())
        return min(fpr * float(self.people.sum()), float(self.people @ self.listed))

    @cached_property
    def examinees(self) -> pd.DataFrame:
        """One row for each row of the input."""
        answers, position = self.inputs.exam.answers, self.inputs.exam.position
        figures = {"log_lr": self.log_lr, **self._probabilities()}
        columns = {name: np.where(self.answered, values, np.nan)[position] for name, values in figures.items()}
        counts = {} if answers.counts is None else {"count": answers.counts}
        front = {"id": answers.ids.reset_index(drop=True), **counts, "score": (answers.scored == 1).sum(axis=1)}
        table = pd.DataFrame({**front, "listed": self.listed[position], **columns})
        kept = answers.kept.reset_index(drop=True).rename(columns={name: f"{name}_kept" for name in _OWN_COLUMNS})
        return table.join(kept)

    def retest_list(self) -> pd.DataFrame:
        """The listed rows, strongest evidence first, with the answers likeliest to be spurious if any were."""
        assert self.mixture.aberrant is not None
        rows = self.examinees[self.examinees["listed"]].sort_values("log_lr", ascending=False, kind="stable")
        chances = self.mixture.aberrant.spurious(self.listed.astype(float))[0][self.inputs.exam.position[rows.index]]
        items, likeliest = self.inputs.exam.items, np.argsort(-chances, axis=1, kind="stable")[:, :_NAMED_ITEMS]
        names = [", ".join(items[places[own[places] > 0]]) for places, own in zip(likeliest, chances, strict=True)]
        return rows.drop(columns="listed").assign(likeliest_items=names).reset_index(drop=True)

    def groups(self) -> pd.DataFrame:
        """The flag rates for each column of ``by``."""
        answers, position, options = self.inputs.exam.answers, self.inputs.exam.position, self.inputs.options
        people = self.answered[position] * (1 if answers.counts is None else answers.counts)
        counts = pd.DataFrame({"examinees": people, "listed": people * self.listed[position]})
        if self.p_aberrant is not None:
            counts["expected_aberrant"] = people * self.p_aberrant[position]
        places = dict.fromkeys(match_names(options.by, list(answers.kept.columns)))
        tables = [group_rates(answers.kept.iloc[:, place], counts, options.ci_prob) for place in places]
        return pd.concat(tables, ignore_index=True)

    def histogram(self) -> pd.DataFrame:
        """Examinees by log likelihood ratio, and as many simulated honest ones. The end bins hold the tails."""
        high = np.clip(self.log_lr.max(), self.cut + 1, max(self.cut, 0) + 20)
        edges = np.linspace(min(_LOWEST_BIN, self.cut - 2), high, _BINS + 1)
        observed = np.histogram(self.log_lr.clip(edges[0], high), edges, weights=self.people)[0]
        honest = np.histogram(self.simulated.honest.clip(edges[0], high), edges)[0]
        expected = honest / honest.sum() * self.people.sum() * (1 - self.mixture.share)
        return pd.DataFrame({"from": edges[:-1], "to": edges[1:], "examinees": observed, "expected_honest": expected})

    def _probabilities(self) -> dict[str, Floats]:
        p, mark = self.p_aberrant, self.inputs.options.pass_mark
        columns = {} if p is None else {"p_aberrant": p}
        if mark is not None:
            if_honest, if_aberrant = pass_chances(self.mixture, mark)
            if p is not None:
                columns["p_pass_unaided"] = (1 - p) * if_honest + p * np.nan_to_num(if_aberrant)
            columns |= {"p_pass_if_honest": if_honest, "p_pass_if_aberrant": if_aberrant}
        return columns

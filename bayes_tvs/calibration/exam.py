"""Answer sheets, tests, groups and anchors, read and checked, as one design for each test."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_tvs.calibration.fitting import MOST_PARAMETERS, OMITTED, Design
from bayes_tvs.calibration.forms import MOST_GROUPS, find_forms
from bayes_tvs.calibration.kernel import Floats
from bayes_tvs.calibration.options import CalibrateOptions
from bayes_tvs.calibration.patterns import distinct
from bayes_tvs.irt.bank import ONE_TEST, USUAL_OPTIONS
from bayes_tvs.irt.curves import LogisticCurves
from bayes_tvs.irt.sources import read_bank
from bayes_tvs.results.errors import InputError
from bayes_tvs.results.records import Check
from bayes_tvs.results.text import count, listing
from bayes_tvs.tables.answers import Answers, read_answers
from bayes_tvs.tables.item_lists import read_tests
from bayes_tvs.tables.names import match_names

FEWEST_ITEMS = 3
# With this many wrong answers, a last option that nobody chose was not on offer.
_ENOUGH_WRONG = 100


@dataclass(frozen=True, eq=False)
class Exam:
    """What `read_exam` found. Designs hold each distinct answer sheet once.

    Attributes
    ----------
    first, position
        The first row with each distinct sheet, and each row's place among those.
    tests
        The places of each test's items, by name.
    options
        How many options each item offers; 0 where that is unknown.
    groups
        The groups' names, largest first; empty for one population.
    """

    answers: Answers
    first: NDArray[np.intp]
    position: NDArray[np.intp]
    tests: dict[str, NDArray[np.intp]]
    designs: list[Design]
    options: NDArray[np.intp]
    groups: list[str]
    notes: tuple[str, ...]
    checks: tuple[Check, ...]

    @property
    def items(self) -> NDArray[Any]:
        """The items' names."""
        return np.array(self.answers.items, dtype=object)

    @property
    def n_examinees(self) -> int:
        """How many examinees there are, counting each pattern as often as it occurred."""
        return int(np.sum(np.asarray(self.designs[0].weights)))

    def join(self, by_test: list[NDArray[Any]], axis: int = 0) -> NDArray[Any]:
        """Arrays over each test's items as one, in the file's order."""
        return np.concatenate(by_test, axis).take(np.argsort(np.concatenate(list(self.tests.values()))), axis)


def read_exam(source: Any, options: CalibrateOptions) -> Exam:
    """Read the answers and the files that go with them."""
    grouped = options.group is not None and options.group.lower() != "none"
    keep = tuple(dict.fromkeys([*options.keep, options.group])) if grouped else options.keep
    answers = source if isinstance(source, Answers) else read_answers(source, options.model_copy(update={"keep": keep}))
    notes, checks = list(answers.notes), []
    weights = np.ones(len(answers)) if answers.counts is None else answers.counts.astype(float)
    tests = _tests(answers, options, weights)
    offered = _option_counts(answers, options, weights, notes)

    names: list[str] = []
    group = None
    if grouped:
        names, group = _ranked(_group_column(answers, str(options.group)), weights)
    elif options.group is None:
        form, check = find_forms(answers.scored, weights)
        checks += [check] if check else []
        if form is not None:
            names, group = _ranked(form, weights)
            names = [f"form {place + 1}" for place in range(len(names))]

    choices = answers.scored
    if answers.chosen is not None:
        choices = np.where((answers.chosen < 0) & (answers.scored == 0), np.int8(OMITTED), answers.chosen)
    first, position = distinct(choices if group is None else np.column_stack([choices, group.astype(np.int8)]))
    by_option = options.model == "curves" and answers.chosen is not None
    sheets = (choices if by_option else answers.scored)[first]
    designs = [
        Design(
            choices=sheets.take(places, axis=1),
            model=options.model,
            key=answers.key[places].astype(np.intp) if by_option and answers.key is not None else None,
            options=np.where(offered > 0, offered, USUAL_OPTIONS)[places],
            weights=np.bincount(position, weights),
            priors=options,
            groups=None if group is None else group[first],
        )
        for places in tests.values()
    ]
    if options.anchors is not None:
        designs = _anchored(designs, tests, answers, options, notes)
    for design in designs:
        if design.n_parameters > MOST_PARAMETERS:
            raise InputError(
                f"A test of {design.n_items:,} items has {design.n_parameters:,} parameters under this model; "
                f"the limit is {MOST_PARAMETERS:,}.",
                "Choose a simpler model, or split the items with --tests.",
                file=answers.file,
            )
    if empty := int(weights[(answers.scored < 0).all(axis=1)].sum()):
        notes.append(f"{count(empty, 'examinee')} gave no answers; they add nothing and get no ability.")
    return Exam(answers, first, position, tests, designs, offered, names, tuple(notes), tuple(checks))


def _tests(answers: Answers, options: CalibrateOptions, weights: Floats) -> dict[str, NDArray[np.intp]]:
    names = np.full(len(answers.items), ONE_TEST, dtype=object)
    if options.tests is not None:
        names = read_tests(options.tests, answers.items, options).to_numpy()
    tests = {str(name): np.flatnonzero(names == name) for name in dict.fromkeys(names)}
    took = {}
    for name, places in tests.items():
        called = f"Test '{name}'" if len(tests) > 1 else "The test"
        if len(places) < FEWEST_ITEMS:
            raise InputError(
                f"{called} has {count(len(places), 'item')}, too few to tell items from abilities.",
                f"Give at least {FEWEST_ITEMS} items.",
                file=answers.file,
            )
        scored = answers.scored.take(places, axis=1)[weights > 0]
        if not ((scored == 1).any(axis=0) & (scored == 0).any(axis=0)).any():
            raise InputError(
                f"{called} has no item that one examinee got right and another wrong.",
                "Check the key and the missing codes, and give more examinees.",
                file=answers.file,
            )
        took[name] = (scored >= 0).any(axis=1)
    for one, other in combinations(tests, 2):
        if not (took[one] & took[other]).any():
            raise InputError(
                f"Nobody took both test '{one}' and test '{other}', so their correlation is unknown.",
                "Calibrate them separately.",
                file=answers.file,
            )
    return tests


def _option_counts(answers: Answers, options: CalibrateOptions, weights: Floats, notes: list[str]) -> NDArray[np.intp]:
    offered = np.full(len(answers.items), options.n_options or 0)
    if answers.chosen is None or answers.key is None:
        if options.model == "3pl" and options.guessing is None and not offered.all():
            notes.append(f"The prior on guessing takes {USUAL_OPTIONS} options an item; --n-options changes that.")
        return offered
    used = np.maximum(np.maximum(answers.chosen.max(axis=0), answers.key) + 1, 2)
    if (over := np.flatnonzero((offered > 0) & (offered < used))).size:
        raise InputError(
            f"The item is said to have {offered[over[0]]} options, but its answers or key go up to "
            f"'{answers.labels[used[over[0]] - 1]}', the last of {listing(answers.labels[: used[over[0]]], 12)}.",
            "Correct the number of options, or declare that code as missing.",
            file=answers.file,
            column=answers.items[over[0]],
        )
    wrong = np.einsum("e,ei->i", weights, (answers.scored == 0) & (answers.chosen >= 0))
    short = (offered == 0) & (used < len(answers.labels)) & (wrong >= _ENOUGH_WRONG)
    if short.any():
        notes.append(
            f"Nobody chose the last option of {listing(np.array(answers.items)[short])}, so each is taken to end "
            "at the last option that was chosen."
        )
    offered = np.where(offered > 0, offered, np.where(short, used, max(len(answers.labels), 2)))
    if options.model == "curves" and offered.max() > len(answers.labels):
        notes.append(f"Only the options {listing(answers.labels, 12)} appear in the files, so only they have curves.")
        return np.minimum(offered, len(answers.labels))
    return offered


def _group_column(answers: Answers, name: str) -> NDArray[Any]:
    header = next((c for c in answers.kept if c.casefold() == name.casefold()), answers.kept.columns[-1])
    column = answers.kept[header].replace("", None)
    if column.isna().any():
        raise InputError(
            f"Examinee '{answers.ids.to_numpy()[column.isna().to_numpy()][0]}' has no group.",
            "Give every examinee one.",
            file=answers.file,
            column=header,
        )
    if column.nunique() > MOST_GROUPS:
        raise InputError(
            f"There are {column.nunique():,} groups; the limit is {MOST_GROUPS}.",
            "Merge some.",
            file=answers.file,
            column=header,
        )
    return column.to_numpy()


def _ranked(labels: NDArray[Any], weights: Floats) -> tuple[list[str], NDArray[np.intp] | None]:
    codes, names = pd.factorize(labels)
    order = np.argsort(-np.bincount(codes, weights), kind="stable")
    return ([str(name) for name in names[order]], np.argsort(order)[codes]) if len(names) > 1 else ([], None)


def _anchored(
    designs: list[Design],
    tests: dict[str, NDArray[np.intp]],
    answers: Answers,
    options: CalibrateOptions,
    notes: list[str],
) -> list[Design]:
    bank = read_bank(options.anchors, options).central()
    if not isinstance(bank.curves, LogisticCurves):
        raise InputError("The anchors are nonparametric curves.", "Give anchors from a logistic model.")
    found = np.array([-1 if place is None else place for place in match_names(answers.items, bank.items)])
    found[(answers.scored < 0).all(axis=0)] = -1
    if (found < 0).all():
        raise InputError(
            f"None of the anchors ({listing(bank.items)}) is among the answered items ({listing(answers.items)}).",
            "Items are matched by name.",
            file=answers.file,
        )
    if unused := [name for place, name in enumerate(bank.items) if place not in found]:
        notes.append(f"The anchors {listing(unused)} were not answered here and are left out.")
    anchored = []
    for design, (name, places) in zip(designs, tests.items(), strict=True):
        held = np.flatnonzero(found[places] >= 0)
        if not held.size:
            notes.append(f"Test '{name}' has no anchors, so its abilities are standard normal.")
            anchored.append(design)
            continue
        fixed = bank.curves.take(slice(None), found[places[held]])
        if options.model == "1pl" and not (fixed.a.min() > 0 and np.allclose(fixed.a, fixed.a.mean(), rtol=1e-3)):
            raise InputError("The 1PL needs anchors with one positive slope.", "Choose the 2PL or the 3PL.")
        anchored.append(replace(design, anchors=(held, fixed)))
    return anchored

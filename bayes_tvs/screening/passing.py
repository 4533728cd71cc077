"""The probability of reaching a pass mark unaided, at a fresh sitting of items like those that were answered."""

from collections.abc import Sequence

import numpy as np

from bayes_tvs.calibration.patterns import distinct
from bayes_tvs.irt.curves import Floats
from bayes_tvs.screening.mixture import Honest, Mixture

_CHUNK = 4096


def pass_chances(mixture: Mixture, mark: int) -> tuple[Floats, Floats]:
    """Each sheet's chance if it was honest, and if it was aberrant; the latter is NaN where it cannot have been."""
    honest, aberrant = mixture.honest, mixture.aberrant
    assert aberrant is not None
    accounts = zip(honest.tables, honest.accounts, strict=True)
    by_manner = np.array([_chances(honest, tables, account.ability, mark) for tables, account in accounts])
    if_aberrant = _chances(honest, aberrant.tables, aberrant.ability, mark)
    if_honest = (honest.manner_chances(mixture.mix) * by_manner).sum(axis=0).clip(0, 1)
    return if_honest, np.where(np.isfinite(aberrant.log_likelihood), if_aberrant, np.nan)


def _chances(honest: Honest, tables: Sequence[Floats], ability: Floats, mark: int) -> Floats:
    """A score is a sum over items and tests, so its Fourier transform is a product of theirs."""
    bank, answered = honest.bank, honest.sample.answers >= 0
    # An odd length avoids the frequency at which an even chance has no logarithm.
    length = (int(answered.sum(axis=1).max()) + 1) | 1
    roots = np.exp(-2j * np.pi * np.fft.rfftfreq(length))
    logs = [
        np.log1p(table[np.arange(len(items)), bank.key[items], :, None] * (roots - 1))
        for table, items in zip(tables, bank.test_items, strict=True)
    ]
    first, form = distinct(np.packbits(answered, axis=1).view(np.int8))
    chances = np.empty(len(answered))
    for sheet, rows in zip(first, np.split(np.argsort(form), np.bincount(form).cumsum()[:-1]), strict=True):
        tests = zip(logs, bank.test_items, strict=True)
        by_node = [np.exp(np.tensordot(answered[sheet, items], own, 1)) for own, items in tests]
        for chunk in np.array_split(rows, -(-len(rows) // _CHUNK)):
            transform = np.prod([ability[test, chunk] @ own for test, own in enumerate(by_node)], axis=0)
            chances[chunk] = np.fft.irfft(transform, length)[:, mark:].sum(axis=1)
    # The abilities' posterior is in single precision, so further digits would be noise.
    return chances.clip(0, 1).round(6)

"""Ways to split rows for cross-validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rodsense.learning.network import Indices

FOLDS = 5


class Fold(NamedTuple):
    train: Indices
    test: Indices


def _folds_of(labels: Indices) -> list[Fold]:
    return [
        Fold(np.flatnonzero(labels != label), np.flatnonzero(labels == label)) for label in np.unique(labels)
    ]


def _blocks(rows: int, count: int) -> Indices:
    return np.repeat(np.arange(count), rows // count + (np.arange(count) < rows % count))


def _members(rows: int, groups: Indices | None) -> Indices:
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def contiguous_folds(rows: int, count: int = FOLDS, groups: Indices | None = None) -> list[Fold]:
    """Each stretch is held out in turn. The rows, or the numbers of their groups, are in time order."""
    members = _members(rows, groups)
    return _folds_of(_blocks(int(members.max()) + 1, count)[members])


def end_folds(rows: int, groups: Indices | None = None) -> list[Fold]:
    """Each half of the record is held out, and each outer third.

    A short stretch between two training stretches rewards a model for recognising the period. These do not.
    """
    return contiguous_folds(rows, 2, groups) + contiguous_folds(rows, 3, groups)[::2]


def shuffled_folds(rows: int, count: int = FOLDS, groups: Indices | None = None) -> list[Fold]:
    """Random but repeatable. Rows of one group stay in one fold."""
    members = _members(rows, groups)
    return _folds_of(np.random.default_rng(0).permutation(_blocks(int(members.max()) + 1, count))[members])


def make_folds(rows: int, ordered: bool, count: int = FOLDS, groups: Indices | None = None) -> list[Fold]:
    return (contiguous_folds if ordered else shuffled_folds)(rows, count, groups)


def later_periods(rows: int, count: int, training_share: float = 0.5) -> list[Fold]:
    """Train on the early rows, and hold out each of `count` periods after them."""
    early = np.arange(round(rows * training_share))
    return [Fold(early, period) for period in np.array_split(np.arange(len(early), rows), count)]


def sample_rows(rows: int, count: int) -> Indices:
    """At most `count` of the rows, at random but repeatably. A smaller sample is part of a larger one."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def within(folds: Sequence[Fold], sample: Indices) -> list[Fold]:
    """The same folds for a sample of the rows, numbered as in the sample."""
    kept = (Fold(*(np.flatnonzero(np.isin(sample, part)) for part in fold)) for fold in folds)
    return [fold for fold in kept if len(fold.train) and len(fold.test)]

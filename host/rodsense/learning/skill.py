"""Whether a model beats the mean by more than chance."""

from dataclasses import replace

import numpy as np
from scipy import special

from rodsense.learning.network import Indices, as_columns
from rodsense.learning.tuning import HeldOut

FALSE_SKILL_RATE = 0.025
STRETCHES = 15
CLEARLY_BETTER = 0.95


def beats_mean(held_out: HeldOut, ordered: bool, groups: Indices | None = None) -> bool:
    """A one-sided paired t-test on the squared errors of the model and of the mean.

    Neighbours in time err together, so ordered rows are judged in stretches, each counting once.
    So does each of the `groups`.
    """
    rows = np.sort(held_out.rows)
    errors = (held_out.y - held_out.mean_predictions) ** 2 - (held_out.y - held_out.predictions) ** 2
    gains = as_columns(errors)[rows].sum(axis=1)
    if groups is not None:
        members = np.unique(groups[rows], return_inverse=True)[1]
        gains = np.bincount(members, gains) / np.bincount(members)
    if ordered and len(gains) > STRETCHES:
        gains = np.array([stretch.mean() for stretch in np.array_split(gains, STRETCHES)])
    if len(gains) < 2:
        return False
    critical = special.stdtrit(len(gains) - 1, 1 - FALSE_SKILL_RATE)
    return bool(gains.mean() > critical * gains.std(ddof=1) / np.sqrt(len(gains)))


def clearly_follows(held_out: HeldOut, ordered: bool, groups: Indices | None = None) -> bool:
    """It is clearly better than the mean, and its departures from the mean follow the target's.

    The second is Clark and West's test: the plain one, for a model a hair's breadth from the mean. It does
    not count a model's own scatter against it twice, and so needs far fewer samples.
    """
    mean = held_out.mean_predictions
    nudged = replace(held_out, predictions=mean + 0.01 * (held_out.predictions - mean))
    return held_out.rmse < CLEARLY_BETTER * held_out.mean_rmse and beats_mean(nudged, ordered, groups)

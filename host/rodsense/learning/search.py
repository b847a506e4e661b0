"""Held-out residuals of KELM over a whole grid of C and gamma, without refitting."""

from collections.abc import Iterator, Sequence

import numpy as np

from rodsense.learning.folds import Fold
from rodsense.learning.network import Floats, as_columns, rbf_kernel
from rodsense.learning.ridge import solve_shifts


def held_out_predictions(
    x: Floats, y: Floats, cs: Floats, gamma: float, folds: Sequence[Fold], free_intercept: bool = False
) -> Iterator[Floats]:
    """For each fold, [test row, C, output] as a KELM fitted to that fold's training rows would give it."""
    kernel, targets = rbf_kernel(x, x, gamma), as_columns(y)
    for train, test in folds:
        mean = targets[train].mean(axis=0)
        right = np.column_stack([targets[train] - mean, np.ones(len(train))])
        weights = solve_shifts(kernel[np.ix_(train, train)], right, 1 / cs)
        predictions = np.tensordot(kernel[np.ix_(test, train)], weights, 1)
        sums = weights.sum(axis=0)
        shift = sums[:, :-1] / sums[:, -1:] * free_intercept
        yield mean + predictions[..., :-1] + (1 - predictions[..., -1:]) * shift


def grid_rmse(
    x: Floats, y: Floats, cs: Floats, gammas: Floats, folds: Sequence[Fold], free_intercept: bool = False
) -> Floats:
    """Held-out RMSE as [gamma, C, fold]."""
    rmse = np.empty((len(gammas), len(cs), len(folds)))
    for row, gamma in enumerate(gammas):
        for column, predictions in enumerate(held_out_predictions(x, y, cs, gamma, folds, free_intercept)):
            errors = predictions - as_columns(y)[folds[column].test, None]
            rmse[row, :, column] = np.sqrt(np.mean(errors**2, axis=0)).mean(axis=1)
    return rmse

"""Cross-validation of KELM over a whole grid of C and gamma, with no refit for each C."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add

import numpy as np

from rodsense.learning.folds import Fold
from rodsense.learning.kelm import path_on_centres, solve_kelm
from rodsense.learning.network import Floats, Network, RbfLayer, as_columns
from rodsense.learning.readout import Moments


def step_rmse(predictions: Floats, y: Floats) -> Floats:
    """The RMSE of each step in predictions[row, step], averaged over the outputs."""
    errors = (predictions - y[:, None]).reshape(*predictions.shape[:2], -1)
    rmse = np.sqrt(np.einsum("rso,rso->so", errors, errors) / len(y))
    return np.asarray(rmse.sum(axis=1) / rmse.shape[1])


def _paths_on_centres(
    layer: RbfLayer, x: Floats, y: Floats, cs: Floats, folds: Sequence[Fold], free_intercept: bool
) -> Iterator[Network]:
    held_out = np.sort(np.concatenate([fold.test for fold in folds]))
    if np.array_equal(held_out, np.arange(len(x))) and all(len(a) + len(b) == len(x) for a, b in folds):
        # Each fold trains on all the others, so one pass over the rows serves them all.
        parts = [Moments.of((layer,), x[fold.test], y[fold.test]) for fold in folds]
        total = reduce(add, parts)
        training = (total - part for part in parts)
    else:
        training = (Moments.of((layer,), x[fold.train], y[fold.train]) for fold in folds)
    return (path_on_centres(layer, moments, cs, free_intercept) for moments in training)


def exact_rmse(layer: RbfLayer, y: Floats, cs: Floats, folds: Sequence[Fold], free_intercept: bool) -> Floats:
    """Held-out RMSE as [C, fold]. The layer's centres are all the rows, so one kernel serves every fold."""
    kernel, targets = layer(layer.centres), as_columns(y)
    rmse = np.empty((len(cs), len(folds)))
    for column, (train, test) in enumerate(folds):
        to_centres = kernel.take(train, axis=1)
        weights, intercepts = solve_kelm(to_centres[train], targets[train], cs, free_intercept)
        sums = to_centres[test] @ weights.reshape(len(train), -1)
        rmse[:, column] = step_rmse(sums.reshape(-1, *intercepts.shape) + intercepts, targets[test])
    return rmse


def grid_rmse(
    x: Floats,
    y: Floats,
    cs: Floats,
    gammas: Floats,
    folds: Sequence[Fold],
    free_intercept: bool = False,
    centres: Floats | None = None,
) -> Floats:
    """Held-out RMSE as [gamma, C, fold]. Without `centres`, every training row is one."""
    if centres is None:
        return np.array([exact_rmse(RbfLayer(x, gamma), y, cs, folds, free_intercept) for gamma in gammas])
    rmse = np.empty((len(gammas), len(cs), len(folds)))
    for row, gamma in enumerate(gammas):
        paths = _paths_on_centres(RbfLayer(centres, gamma), x, y, cs, folds, free_intercept)
        for column, (path, (_, test)) in enumerate(zip(paths, folds, strict=True)):
            rmse[row, :, column] = step_rmse(path.predict(x[test]), y[test])
    return rmse

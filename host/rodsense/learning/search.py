"""Cross-validation of KELM over a whole grid of C and gamma, with no refit for each C."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add

import numpy as np

from rodsense.learning.folds import Fold
from rodsense.learning.kelm import kelm_path, path_on_centres
from rodsense.learning.network import Floats, Network, RbfLayer
from rodsense.learning.readout import Moments


def step_rmse(predictions: Floats, y: Floats) -> Floats:
    """The RMSE of each step in predictions[row, step], averaged over the outputs."""
    squares = (predictions - y[:, None]) ** 2
    return np.asarray(np.sqrt(squares.mean(axis=0)).reshape(squares.shape[1], -1).mean(axis=1))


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
    rmse = np.empty((len(gammas), len(cs), len(folds)))
    for row, gamma in enumerate(gammas):
        if centres is None:
            paths: Iterator[Network] = (
                kelm_path(RbfLayer(x[train], gamma), y[train], cs, free_intercept) for train, _ in folds
            )
        else:
            paths = _paths_on_centres(RbfLayer(centres, gamma), x, y, cs, folds, free_intercept)
        for column, (path, (_, test)) in enumerate(zip(paths, folds, strict=True)):
            rmse[row, :, column] = step_rmse(path.predict(x[test]), y[test])
    return rmse

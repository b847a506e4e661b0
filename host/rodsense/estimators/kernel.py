"""KELM and LS-SVM."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from rodsense.estimators.base import (
    Classifier,
    Gamma,
    NetworkEstimator,
    Regressor,
    count,
    gamma_for,
    positive,
)
from rodsense.learning.centres import affordable_centres
from rodsense.learning.folds import Fold, sample_rows
from rodsense.learning.kelm import fit_kelm
from rodsense.learning.learners import Kelm
from rodsense.learning.network import Floats, Network
from rodsense.learning.search import grid_rmse

# The kernel matrix of this many rows takes 512 MB.
EXACT_ROWS = 8000


def _centres(x: Floats, max_centres: int | None) -> Floats | None:
    if max_centres is None:
        return affordable_centres(x, EXACT_ROWS)
    return x[sample_rows(len(x), max_centres)] if len(x) > count(max_centres, "max_centres") else None


class _KELM(NetworkEstimator):
    _can_run_wild = False
    _free_intercept: ClassVar[bool] = False

    def __init__(self, C: float = 10.0, gamma: Gamma = "scale", *, max_centres: int | None = None) -> None:
        self.C = C
        self.gamma = gamma
        self.max_centres = max_centres

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        c, gamma = positive(self.C, "C"), gamma_for(x, self.gamma)
        return fit_kelm(x, y, c, gamma, self._free_intercept, centres=_centres(x, self.max_centres))


class KELMRegressor(Regressor, _KELM):
    """Kernel extreme learning machine: ridge regression with penalty 1/C on exp(-gamma |x - z|²).

    The target is centred. Up to `max_centres` rows, by default 8,000, every row is a centre. Beyond that
    the centres are a sample, and every row still counts in the fit.
    """


class KELMClassifier(Classifier, _KELM):
    """`KELMRegressor` on one output for each class."""


class LSSVMRegressor(Regressor, _KELM):
    """Least-squares support vector machine: `KELMRegressor` with an intercept that is solved for."""

    _free_intercept = True


class LSSVMClassifier(Classifier, _KELM):
    """`LSSVMRegressor` on one output for each class."""

    _free_intercept = True


def _grid(values: ArrayLike, name: str) -> Floats:
    if not np.size(values):
        raise ValueError(f"{name} is empty.")
    return np.array([positive(value, name) for value in np.ravel(values)])


class _KELMCV(NetworkEstimator):
    _can_run_wild = False

    def __init__(
        self,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: Any = 5,
        *,
        max_centres: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.max_centres = max_centres

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        usual_gammas = gamma_for(x, "scale") * np.array(Kelm.relative_gammas)
        cs = _grid(Kelm.cs if self.Cs is None else self.Cs, "Cs")
        gammas = _grid(usual_gammas if self.gammas is None else self.gammas, "gammas")
        labels = y.argmax(axis=1) if is_classifier(self) else y
        splits = check_cv(self.cv, labels, classifier=is_classifier(self)).split(x, labels)
        rows = np.arange(len(x))
        folds = [Fold(rows[train], rows[test]) for train, test in splits]
        centres = _centres(x, self.max_centres)
        self.cv_rmse_ = grid_rmse(x, y, cs, gammas, folds, centres=centres).mean(axis=2).T
        best_c, best_gamma = np.unravel_index(np.nanargmin(self.cv_rmse_), self.cv_rmse_.shape)
        self.C_, self.gamma_ = float(cs[best_c]), float(gammas[best_gamma])
        return fit_kelm(x, y, self.C_, self.gamma_, centres=centres)


class KELMRegressorCV(Regressor, _KELMCV):
    """`KELMRegressor` with the `C_` and `gamma_` whose mean RMSE over the folds is least.

    `cv` is as in GridSearchCV: a number gives contiguous folds. `cv_rmse_[C, gamma]` holds every score.
    """


class KELMClassifierCV(Classifier, _KELMCV):
    """`KELMRegressorCV` on one output for each class, with stratified folds."""

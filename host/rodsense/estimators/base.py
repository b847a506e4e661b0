"""What makes a network a scikit-learn regressor or classifier, and the checks of parameters."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rodsense.learning.network import Floats, Network

Seed = int | np.random.RandomState | None
Gamma = float | Literal["scale"]


def positive(value: Any, name: str, or_zero: bool = False) -> float:
    if not isinstance(value, Real) or not (float(value) > 0 or (or_zero and value == 0)):
        raise ValueError(f"{name} must be a number above 0{', or 0' * or_zero}, not {value!r}.")
    return float(value)


def count(value: Any, name: str) -> int:
    return int(check_scalar(value, name, Integral, min_val=1))


def one_of(value: Any, name: str, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def gamma_for(x: Floats, gamma: Gamma) -> float:
    """ "scale" is one over the inputs' summed variance."""
    return 1 / (float(x.var(axis=0).sum()) or 1.0) if gamma == "scale" else positive(gamma, "gamma")


class NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    """`network_` holds the fitted layers and weights."""

    _can_run_wild: ClassVar[bool] = True

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        raise NotImplementedError

    def _inputs(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))


class Regressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):  # type: ignore[misc]
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, target = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        target = np.asarray(target, dtype=np.float64)
        network = self._fit_network(x, target)
        self.network_ = network.limited_to(target) if self._can_run_wild else network
        return self

    def predict(self, X: ArrayLike, clip: bool = True) -> Floats:
        """Random nodes can sum to absurd values, so their answers are clipped to the training targets' range.

        `clip=False` gives the raw sum. The kernel machines never clip.
        """
        x = self._inputs(X)
        return (self.network_ if clip else replace(self.network_, limits=None)).predict(x)


class Classifier(ClassifierMixin, NetworkEstimator):  # type: ignore[misc]
    """Fits an output of 0 or 1 for each class, and answers with the largest."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.network_ = self._fit_network(x, np.eye(len(self.classes_))[codes])
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        x = self._inputs(X)
        scores = self.network_.predict(x)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        x = self._inputs(X)
        return np.asarray(self.classes_[self.network_.predict(x).argmax(axis=1)])

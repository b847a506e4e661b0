"""Stacked autoencoders under a supervised readout."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import check_random_state

from rodsense.estimators.base import Classifier, NetworkEstimator, Regressor, Seed, count, positive
from rodsense.estimators.elm import least_squares_nodes
from rodsense.learning.deep import grow_deep, ml_elm_path, on_top_of
from rodsense.learning.network import Floats, Network


def _widths(layers: Sequence[int]) -> list[int]:
    return [count(width, "layers") for width in np.ravel(layers)]


class _MLELM(NetworkEstimator):
    def __init__(
        self,
        layers: Sequence[int] = (50, 200),
        C: float = 10.0,
        random_state: Seed = None,
        *,
        autoencoder_C: float = 100.0,
    ) -> None:
        self.layers = layers
        self.C = C
        self.random_state = random_state
        self.autoencoder_C = autoencoder_C

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        cs, autoencoder_c = np.array([positive(self.C, "C")]), positive(self.autoencoder_C, "autoencoder_C")
        return ml_elm_path(
            x, y, _widths(self.layers), cs, autoencoder_c, check_random_state(self.random_state)
        ).at(0)


class MLELMRegressor(Regressor, _MLELM):
    """Multilayer ELM: an ELM autoencoder for each width in `layers`, then least squares with penalty 1/C."""


class MLELMClassifier(Classifier, _MLELM):
    """`MLELMRegressor` on one output for each class."""


class _DeepOCIELM(NetworkEstimator):
    def __init__(
        self,
        layers: Sequence[int] = (50, 50),
        max_nodes: int | None = None,
        target_rmse: float | None = None,
        random_state: Seed = None,
        *,
        autoencoder_rmse: float = 0.0,
    ) -> None:
        self.layers = layers
        self.max_nodes = max_nodes
        self.target_rmse = target_rmse
        self.random_state = random_state
        self.autoencoder_rmse = autoencoder_rmse

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        layers, growth = grow_deep(
            x,
            y,
            _widths(self.layers),
            least_squares_nodes(self.max_nodes, len(x)),
            positive(self.target_rmse or 0, "target_rmse", or_zero=True),
            positive(self.autoencoder_rmse, "autoencoder_rmse", or_zero=True),
            check_random_state(self.random_state),
        )
        self.n_nodes_, self.rmse_path_ = growth.layer.width, growth.rmse_path
        return on_top_of(layers, growth.network)


class DeepOCIELMRegressor(Regressor, _DeepOCIELM):
    """DOC-IELM-AEs: an OCI-ELM autoencoder for each width in `layers`, then an `OCIELMRegressor`.

    A layer stops short of its width once it gives its rescaled inputs back within `autoencoder_rmse`.
    """


class DeepOCIELMClassifier(Classifier, _DeepOCIELM):
    """`DeepOCIELMRegressor` on one output for each class."""

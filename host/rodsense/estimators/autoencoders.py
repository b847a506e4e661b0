"""The ELM autoencoders as transformers."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from rodsense.estimators.base import NetworkEstimator, Seed, count, positive
from rodsense.learning.autoencoders import elm_autoencoder, encoder, oci_autoencoder, with_unit_sums
from rodsense.learning.network import DenseLayer, Floats, Network


class _Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NetworkEstimator):  # type: ignore[misc]
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        x = validate_data(self, X, dtype=np.float64)
        self.network_ = self._fit_network(x, x)
        self.encoder_ = self._encoder(x)
        self.components_ = self.network_.weights
        self.n_nodes_ = self._n_features_out = len(self.components_)
        return self

    def _encoder(self, x: Floats) -> DenseLayer:
        return encoder(self.network_)

    def transform(self, X: ArrayLike) -> Floats:
        """The code: sigmoid(X B'), with B in `components_`. A layer as wide as its inputs has no sigmoid."""
        x = self._inputs(X)
        return self.encoder_(x)

    def reconstruct(self, X: ArrayLike) -> Floats:
        """X as the autoencoder gives it back."""
        x = self._inputs(X)
        return self.network_.predict(x)


class ELMAutoencoder(_Autoencoder):
    """Sparse with more nodes than inputs, and compressed with fewer: least squares with penalty 1/C.

    With as many nodes as inputs, which is the default, the weights are a rotation.
    """

    def __init__(self, n_nodes: int | None = None, C: float = 100.0, random_state: Seed = None) -> None:
        self.n_nodes = n_nodes
        self.C = C
        self.random_state = random_state

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        nodes = x.shape[1] if self.n_nodes is None else count(self.n_nodes, "n_nodes")
        return elm_autoencoder(x, nodes, positive(self.C, "C"), check_random_state(self.random_state))


class OCIELMAutoencoder(_Autoencoder):
    """Adds nodes until the inputs come back within `target_rmse`, or there are `max_nodes`.

    With no penalty B can be huge, so the code is made from B scaled to give sums of unit RMS.
    """

    def __init__(
        self, max_nodes: int = 50, target_rmse: float | None = None, random_state: Seed = None
    ) -> None:
        self.max_nodes = max_nodes
        self.target_rmse = target_rmse
        self.random_state = random_state

    def _fit_network(self, x: Floats, y: Floats) -> Network:
        target_rmse = positive(self.target_rmse or 0, "target_rmse", or_zero=True)
        return oci_autoencoder(
            x, count(self.max_nodes, "max_nodes"), target_rmse, check_random_state(self.random_state)
        )

    def _encoder(self, x: Floats) -> DenseLayer:
        return with_unit_sums(encoder(self.network_), x)

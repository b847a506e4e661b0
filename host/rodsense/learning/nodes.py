"""Random hidden nodes."""

import numpy as np

from rodsense.learning.network import Activation, DenseLayer, Floats, RbfLayer

Random = np.random.RandomState


def random_nodes(inputs: int, count: int, random: Random, activation: Activation, scale: float) -> DenseLayer:
    """Weights uniform within ±scale, biases within ±1. With one seed, a small layer starts a larger one."""
    draws = random.uniform(-1, 1, (count, inputs + 1))
    return DenseLayer(scale * draws[:, 1:].T, draws[:, 0].copy(), activation)


def random_rbf_nodes(x: Floats, count: int, random: Random, gamma: float) -> RbfLayer:
    """Centred on training rows, each at most once."""
    return RbfLayer(x[random.permutation(len(x))[:count]], gamma)


def orthogonal_nodes(inputs: int, count: int, random: Random) -> DenseLayer:
    """An autoencoder's nodes: orthonormal columns or, in a wider layer, rows; and biases of unit length."""
    weights = np.linalg.qr(random.normal(size=(max(inputs, count), min(inputs, count))))[0]
    biases = random.normal(size=count)
    return DenseLayer(weights if count <= inputs else weights.T, biases / np.linalg.norm(biases), "sigmoid")

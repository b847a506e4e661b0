"""ELM autoencoders, and the stacks of them under ML-ELM and DOC-IELM-AEs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rodsense.learning.incremental import grow_orthogonal
from rodsense.learning.network import DenseLayer, Floats, Network
from rodsense.learning.nodes import Random, orthogonal_nodes
from rodsense.learning.readout import Moments, ridge_path

# The RMS length of a centred row as each layer of a stack sees it. Sigmoids then bend, and do not saturate.
ROW_LENGTH = 4.0


def elm_autoencoder(x: Floats, nodes: int, c: float, random: Random) -> Network:
    """The network that gives `x` back. Its weights B[node, input] are the code: g(x B')."""
    layers = (orthogonal_nodes(x.shape[1], nodes, random),)
    if nodes != x.shape[1]:
        return ridge_path(layers, x, x, np.array([c])).at(0)
    # A layer of equal width is held to a rotation: the orthogonal Procrustes problem.
    moments = Moments.of(layers, x, x)
    left, _, right = np.linalg.svd(moments.equations(free_intercept=True)[1])
    return moments.path(layers, (left @ right)[:, None], free_intercept=True).at(0)


def oci_autoencoder(x: Floats, max_nodes: int, target_rmse: float, random: Random) -> Network:
    """As `elm_autoencoder`, but grown until `x` comes back within `target_rmse`."""
    candidates = orthogonal_nodes(x.shape[1], max_nodes, random)
    return grow_orthogonal(candidates, x, x, max_nodes, target_rmse).network


def encoder(autoencoder: Network) -> DenseLayer:
    """g(x B'), where g is the identity for a layer that keeps its width."""
    nodes, inputs = autoencoder.weights.shape
    return DenseLayer(autoencoder.weights.T, np.zeros(nodes), "identity" if nodes == inputs else "sigmoid")


def with_unit_sums(layer: DenseLayer, x: Floats) -> DenseLayer:
    """Scaled so that its sums on `x` have unit RMS. Else the size of B leaves it linear, or saturated."""
    return replace(layer, weights=layer.weights / (np.sqrt(np.mean((x @ layer.weights) ** 2)) or 1.0))


def _rescaling(x: Floats) -> tuple[Floats, float]:
    """The mean to take off, and the factor that then gives rows of ROW_LENGTH."""
    length = np.sqrt(x.var(axis=0).sum())
    return x.mean(axis=0), ROW_LENGTH / length if length > 1e-12 * np.abs(x).max() else 1.0


def rescaling_first(layer: DenseLayer, x: Floats) -> DenseLayer:
    """The layer with the rescaling of its inputs `x` folded into its weights."""
    mean, factor = _rescaling(x)
    weights = factor * layer.weights
    return DenseLayer(weights, layer.biases - mean @ weights, layer.activation)


def stack(
    x: Floats, widths: Sequence[int], autoencode: Callable[[Floats, int], Network]
) -> tuple[tuple[DenseLayer, ...], Floats]:
    """The encoders, each learnt from the rescaled code of the one before, and the last code."""
    layers = []
    for width in widths:
        mean, factor = _rescaling(x)
        rescaled = (x - mean) * factor
        layers.append(rescaling_first(with_unit_sums(encoder(autoencode(rescaled, width)), rescaled), x))
        x = layers[-1](x)
    return tuple(layers), x

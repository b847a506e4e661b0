"""The kernel extreme learning machine, and LS-SVM, which differs only in its intercept.

KELM is kernel ridge regression with penalty 1/C on a centred target. LS-SVM solves for the intercept instead.
"""

import numpy as np
from scipy import linalg

from rodsense.learning.network import Floats, Network, RbfLayer, as_columns, rbf_kernel, row_chunks
from rodsense.learning.ridge import solve_shifted


def fit_kelm(x: Floats, y: Floats, c: float, gamma: float, free_intercept: bool = False) -> Network:
    """Every row is a centre. `free_intercept` makes it LS-SVM."""
    mean = y.mean(axis=0)
    right = np.column_stack([y - mean, np.ones(len(y))])
    solution = solve_shifted(rbf_kernel(x, x, gamma), right, 1 / c)
    weights, unit_weights = solution[:, :-1], solution[:, -1:]
    shift = weights.sum(axis=0) / unit_weights.sum() * free_intercept
    weights = (weights - unit_weights * shift).reshape(y.shape)
    return Network((RbfLayer(x.copy(), gamma),), weights, np.asarray(mean + shift.reshape(y.shape[1:])))


def fit_on_centres(
    x: Floats,
    y: Floats,
    centres: Floats,
    c: float,
    gamma: float,
    free_intercept: bool = False,
    weight_penalty: float = 0.0,
) -> Network:
    """KELM held to the given centres: the least |y - f(x)|² + w'Kw / C + weight_penalty |w|².

    `weight_penalty` keeps large weights of opposite sign away, which fixed-point arithmetic would not cancel.
    """
    layer = RbfLayer(centres, gamma)
    mean = y.mean(axis=0)
    right = np.column_stack([y - mean, np.ones(len(y))])
    gram, moments = np.zeros((layer.width, layer.width)), np.zeros((layer.width, right.shape[1]))
    for rows in row_chunks(len(x), layer.width):
        outputs = layer(x[rows])
        gram += outputs.T @ outputs
        moments += outputs.T @ right[rows]
    rounding = np.finfo(float).eps * gram.trace()
    node_means = moments[:, -1] / len(x) * free_intercept
    gram += layer(centres) / c - len(x) * np.outer(node_means, node_means)
    weights = solve_shifted(gram, moments[:, :-1], weight_penalty + rounding).reshape(-1, *y.shape[1:])
    return Network((layer,), weights, np.asarray(mean - node_means @ weights))


def leave_one_out_residuals(x: Floats, y: Floats, c: float, gamma: float) -> Floats:
    """Each row's target less what a KELM fitted to the other rows predicts for it."""
    inverse = linalg.inv(rbf_kernel(x, x, gamma) + np.eye(len(x)) / c)
    targets = as_columns(y)
    others_mean = (targets.sum(axis=0) - targets) / (len(x) - 1)
    residuals = (inverse @ targets - inverse.sum(axis=1)[:, None] * others_mean) / inverse.diagonal()[:, None]
    return np.asarray(residuals.reshape(y.shape))

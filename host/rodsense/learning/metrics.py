"""The measures of error that the two papers use."""

import math

import numpy as np

from rodsense.learning.network import Floats


def accuracy(y: Floats, predictions: Floats) -> float:
    """The share of rows whose largest output is their class."""
    return float(np.mean(y.argmax(axis=1) == predictions.argmax(axis=1)))


def regression_metrics(y: Floats, predictions: Floats) -> dict[str, float]:
    """MAPE and relative RMSE are NaN where a measured value is zero."""
    errors = y - predictions
    mse = float(np.mean(errors**2))
    relative = errors / y if y.all() else np.array([math.nan])
    return {
        "mae": float(np.mean(np.abs(errors))),
        "mape_pct": 100 * float(np.mean(np.abs(relative))),
        "mse": mse,
        "relative_rmse": float(np.sqrt(np.mean(relative**2))),
        "r2": 1 - mse / (float(y.var()) or math.nan),
        "fraction_of_variance": 1 - mse / (float(np.mean(y**2)) or math.nan),
    }

"""Means and noise over a minute."""

import math

from rodsense_core.minute import NAN


class Average:
    """Sums differences from the first value, so that float32 keeps microvolts beside 4 V."""

    def __init__(self, full_count: int) -> None:
        self._full_count = full_count
        self._count = 0
        self._origin = self._sum = self._squares = 0.0

    def add(self, value: float) -> None:
        if value != value:
            return
        if not self._count:
            self._origin = value
        value -= self._origin
        self._count += 1
        self._sum += value
        self._squares += value * value

    def take(self) -> "tuple[float, float]":
        """The mean and standard deviation, or NaN where over half is missing. Starts anew."""
        count, total, squares = self._count, self._sum, self._squares
        self._count = 0
        self._sum = self._squares = 0.0
        if 2 * count < self._full_count:
            return NAN, NAN
        mean = total / count
        return self._origin + mean, math.sqrt(max(0.0, squares / count - mean * mean))

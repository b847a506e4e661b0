"""The regularised least-squares readout on fixed nodes, in memory that does not grow with the rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rodsense.learning.network import Floats, Layer, Network, row_chunks, through
from rodsense.learning.ridge import solve_shifted, solve_shifts


@dataclass(frozen=True)
class Moments:
    """All that least squares needs of some rows, whose node outputs are H. Other rows' moments add on."""

    gram: Floats
    """H'H"""
    cross: Floats
    """H'y"""
    node_sums: Floats
    target_sums: Floats
    rows: int

    @classmethod
    def of(cls, layers: tuple[Layer, ...], x: Floats, y: Floats) -> "Moments":
        width = layers[-1].width if layers else x.shape[1]
        right = np.column_stack([y, np.ones(len(y))])
        gram, cross = np.zeros((width, width)), np.zeros((width, right.shape[1]))
        for rows in row_chunks(len(x), min(width, 256)):
            outputs = through(layers, x[rows])
            gram += outputs.T @ outputs
            cross += (right[rows].T @ outputs).T
        return cls(gram, cross[:, :-1].reshape(width, *y.shape[1:]), cross[:, -1], y.sum(axis=0), len(y))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(**{name: value - vars(other)[name] for name, value in vars(self).items()})

    @property
    def rounding(self) -> float:
        """The least penalty that is not lost in H'H's rounding errors."""
        return float(np.finfo(float).eps * self.gram.trace())

    def equations(self, free_intercept: bool) -> tuple[Floats, Floats]:
        """The normal equations for a centred target. A free intercept centres the nodes too."""
        cross = self.cross.reshape(len(self.gram), -1) - np.outer(
            self.node_sums, self.target_sums / self.rows
        )
        if free_intercept:
            return self.gram - np.outer(self.node_sums, self.node_sums / self.rows), cross
        return self.gram.copy(), cross

    def path(self, layers: tuple[Layer, ...], weights: Floats, free_intercept: bool) -> Network:
        """From solutions of the equations, as [node, step, column]."""
        weights = weights.reshape(*weights.shape[:2], *self.cross.shape[1:])
        node_sums = self.node_sums * free_intercept
        return Network(layers, weights, (self.target_sums - np.tensordot(node_sums, weights, 1)) / self.rows)

    def solve(self, layers: tuple[Layer, ...], penalties: Iterable[Floats], free_intercept: bool) -> Network:
        """The path of the least |y - f(x)|² + w' penalty w, for each penalty."""
        gram, cross = self.equations(free_intercept)
        weights = [solve_shifted(gram + penalty, cross, self.rounding) for penalty in penalties]
        return self.path(layers, np.stack(weights, axis=1), free_intercept)


def ridge_path(layers: tuple[Layer, ...], x: Floats, y: Floats, cs: Floats) -> Network:
    """The least |y - f(x)|² + |w|² / C for each C, with a free intercept."""
    moments = Moments.of(layers, x, y)
    weights = solve_shifts(*moments.equations(free_intercept=True), 1 / cs + moments.rounding)
    return moments.path(layers, weights, free_intercept=True)

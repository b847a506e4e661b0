"""Least squares that grows a column at a time. OCI-ELM and the choice of kernel centres both rest on it."""

import numpy as np
from scipy import linalg

from rodsense.learning.network import Floats, Indices

# A column is discarded when less than this share of its length is new.
NEGLIGIBLE = 1e-8


class GrowingLeastSquares:
    """Keeps the columns so far as Q R, by Gram-Schmidt with a second pass for rounding."""

    def __init__(self, targets: Floats, capacity: int, negligible: float = NEGLIGIBLE) -> None:
        """`targets` is [row, output]."""
        self.size = 0
        self._negligible = negligible
        self.residuals = targets.copy()
        self._q = np.empty((capacity, len(targets)))
        self._r = np.zeros((capacity, capacity))
        self._projections = np.empty((capacity, targets.shape[1]))

    @property
    def directions(self) -> Floats:
        """Q', with one orthonormal row for each column kept."""
        return self._q[: self.size]

    @property
    def is_full(self) -> bool:
        return self.size == len(self._q)

    def extend(self, columns: Floats) -> Indices:
        """Add columns[row, column] in order while there is room, and say which were kept."""
        start, old = self.size, self.directions
        block = columns.T
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
        overlaps = block @ old.T
        kept = []
        for index, vector in enumerate(block - overlaps @ old):
            if self.is_full:
                break
            recent = self._q[start : self.size]
            first = recent @ vector
            vector -= first @ recent
            second = recent @ vector
            vector -= second @ recent
            length = np.sqrt(vector @ vector)
            if length > self._negligible * lengths[index]:
                self._q[self.size] = vector / length
                self._r[: self.size + 1, self.size] = np.r_[overlaps[index], first + second, length]
                self.size += 1
                kept.append(index)
        # The second pass against the earlier blocks, as one matrix product.
        added = slice(start, self.size)
        drift = self._q[added] @ old.T
        self._q[added] -= drift @ old
        self._r[:start, added] += drift.T @ self._r[added, added]
        self._projections[added] = self._q[added] @ self.residuals
        self.residuals -= self._q[added].T @ self._projections[added]
        return np.array(kept, dtype=np.intp)

    def rmse_path(self) -> Floats:
        """The RMSE of the fit with the first 1, 2, ... columns."""
        gains = np.sum(self._projections[: self.size] ** 2, axis=1)
        later_gains = np.append(np.cumsum(gains[::-1])[::-1], 0.0)[1:]
        return np.asarray(np.sqrt((np.sum(self.residuals**2) + later_gains) / self.residuals.size))

    def weights(self, size: int) -> Floats:
        """The least-squares weights [column, output] of the first `size` columns."""
        return np.asarray(
            linalg.solve_triangular(self._r[:size, :size], self._projections[:size]), dtype=float
        )

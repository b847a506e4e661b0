"""Regularised least squares, for one penalty or for many at the price of one."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from rodsense.learning.network import Floats


def solve_shifted(matrix: Floats, right: Floats, shift: float) -> Floats:
    """(matrix + shift I)⁻¹ right, for a positive semi-definite matrix, which is overwritten."""
    diagonal = matrix.diagonal() + shift
    np.fill_diagonal(matrix, diagonal)
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
    if not failed:
        return np.asarray(lapack.dpotrs(factor, right, lower=1)[0])
    # The shift is lost in rounding. The factorisation has left one triangle as it was.
    np.fill_diagonal(matrix, diagonal)
    return np.asarray(linalg.pinvh(matrix, lower=True) @ right)


def solve_shifts(matrix: Floats, right: Floats, shifts: Floats) -> Floats:
    """(matrix + shift I)⁻¹ right[row, column] for each shift, as [row, shift, column].

    With matrix = Q T Q' and T tridiagonal, a further shift costs only a tridiagonal solve. That is
    the first and smaller part of an eigendecomposition. The matrix is overwritten.
    """
    rows, columns = right.shape
    if rows < 2 or len(shifts) < 4:
        return np.stack([solve_shifted(matrix.copy(), right, shift) for shift in shifts], axis=1)
    packed, diagonal, beside, scales, _ = lapack.dsytrd(matrix.T, lower=1, lwork=32 * rows, overwrite_a=1)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(block: Floats, transpose: str) -> Floats:
        rotated = lapack.dormqr("L", transpose, reflectors, scales, block[1:], block.shape[1])[0]
        return np.vstack([block[:1], rotated])

    # All the shifted systems are solved as one, joined by zeros.
    joined = np.tile(np.append(beside, 0.0), len(shifts))[:-1]
    stacked = np.tile(rotate(right, "T"), (len(shifts), 1))
    solutions = lapack.dgtsv(joined, (diagonal + shifts[:, None]).ravel(), joined, stacked)[3]
    by_row = solutions.reshape(len(shifts), rows, columns).transpose(1, 0, 2).reshape(rows, -1)
    return rotate(by_row, "N").reshape(rows, len(shifts), columns)

"""Regularised least squares, for one penalty or for many at the price of one."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import blas, lapack

from rodsense.learning.network import Floats

# With fewer rows than this for each right-hand side, LAPACK's whole tridiagonalisation is quicker.
ROWS_FOR_LANCZOS = 250
# Lanczos stops when this share of the right-hand side is left unexplained.
RESIDUAL_SHARE = 1e-6
CHECK_EVERY = 8


def _factorise(matrix: Floats, shift: float) -> Floats | None:
    """The Cholesky factor of matrix + shift I, in place of its diagonal and upper triangle."""
    np.fill_diagonal(matrix, matrix.diagonal() + shift)
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1, clean=0)
    return None if failed else factor


def solve_shifted(matrix: Floats, right: Floats, shift: float) -> Floats:
    """(matrix + shift I)⁻¹ right, for a positive semi-definite matrix, which is overwritten."""
    diagonal = matrix.diagonal() + shift
    if (factor := _factorise(matrix, shift)) is not None:
        return np.asarray(lapack.dpotrs(factor, right, lower=1)[0])
    # The shift is lost in rounding.
    np.fill_diagonal(matrix, diagonal)
    return np.asarray(linalg.pinvh(matrix, lower=True) @ right)


def solve_shifts(matrix: Floats, right: Floats, shifts: Floats) -> Floats:
    """(matrix + shift I)⁻¹ right[row, column] for each shift, as [row, shift, column].

    A shift leaves the vectors that make a matrix tridiagonal as they are, so each further shift costs
    only a tridiagonal solve. The matrix is positive semi-definite, and is overwritten.
    """
    rows, columns = right.shape
    if rows < 2 or len(shifts) < 2:
        return np.stack([solve_shifted(matrix.copy(), right, shift) for shift in shifts], axis=1)
    if rows < ROWS_FOR_LANCZOS * columns:
        return _by_householder(matrix, right, shifts)

    # A kernel matrix has few eigenvalues above a large shift, so a few Lanczos steps settle those shifts.
    product = partial(blas.dsymv, 1.0, matrix.T)
    solutions, is_open = _by_lanczos(product, right, shifts, np.ones(len(shifts)), steps=70 + rows // 25)
    if not is_open.any():
        return solutions
    # For the small ones, with G = (matrix + pole I)⁻¹ and the pole amid them, solve (I + (shift - pole) G) z.
    small = np.flatnonzero(is_open)
    pole = np.sqrt(shifts[small].min() * shifts[small].max())
    diagonal = matrix.diagonal().copy()
    if (factor := _factorise(matrix, pole)) is not None:

        def inverse(vector: Floats) -> Floats:
            return np.asarray(blas.dtrsv(factor, blas.dtrsv(factor, vector, lower=1), lower=1, trans=1))

        found, is_open[small] = _by_lanczos(
            inverse, right, np.ones(len(small)), shifts[small] - pole, rows // 3
        )
        solutions[:, small] = lapack.dpotrs(factor, found.reshape(rows, -1), lower=1)[0].reshape(found.shape)
    if is_open.any():
        whole = np.tril(matrix, -1)
        solutions[:, is_open] = _by_householder(whole + whole.T + np.diag(diagonal), right, shifts[is_open])
    return solutions


def _solve_tridiagonals(diagonals: Floats, besides: Floats, right: Floats) -> Floats:
    """One system for each row of `diagonals`, as [row, system, column]. They are joined by zeros into one."""
    systems, rows = diagonals.shape
    joined = np.zeros((systems, rows))
    joined[:, :-1] = besides
    if diagonals.size == 1:
        return (right / diagonals)[:, None]
    beside = joined.ravel()[:-1]
    solutions = lapack.dgtsv(beside, diagonals.ravel(), beside, np.tile(right, (systems, 1)))[3]
    return np.asarray(solutions.reshape(systems, rows, -1).transpose(1, 0, 2))


def _by_householder(matrix: Floats, right: Floats, shifts: Floats) -> Floats:
    # LAPACK takes its block size from the workspace that it is given. Small problems want small blocks.
    rows = len(matrix)
    block = 8 if rows < 250 else 32
    packed, diagonal, beside, scales, _ = lapack.dsytrd(matrix.T, lower=1, lwork=block * rows, overwrite_a=1)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotated(vectors: Floats, transpose: str) -> Floats:
        count = vectors.shape[1]
        workspace = 32 * count + 65 * 64 if count > 32 else count
        vectors[1:] = lapack.dormqr("L", transpose, reflectors, scales, vectors[1:], workspace)[0]
        return vectors

    solutions = _solve_tridiagonals(diagonal + shifts[:, None], beside, rotated(right.copy(), "T"))
    return rotated(solutions.reshape(rows, -1), "N").reshape(solutions.shape)


def _by_lanczos(
    operator: Callable[[Floats], Floats], right: Floats, offsets: Floats, slopes: Floats, steps: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Solve (offset I + slope operator) z = right for each pair, and say which are still unsettled."""
    rows, columns = right.shape
    solutions, is_open = np.zeros((rows, len(offsets), columns)), np.zeros(len(offsets), dtype=bool)
    basis = np.empty((steps + 1, rows))
    for column in range(columns):
        length = np.linalg.norm(right[:, column])
        if length == 0:
            continue
        basis[0] = right[:, column] / length
        diagonal, beside = np.empty(steps), np.empty(steps)
        for size in range(1, steps + 1):
            known = basis[:size]
            vector = operator(known[-1])
            overlaps = known[-2:] @ vector
            vector -= overlaps @ known[-2:]
            vector -= (known @ vector) @ known  # Rounding would bring the old directions back.
            diagonal[size - 1], beside[size - 1] = overlaps[-1], math.sqrt(vector @ vector)
            exhausted = beside[size - 1] <= 1e-14 * diagonal[0]
            if exhausted or size % CHECK_EVERY == 0 or size == steps:
                found = _solve_tridiagonals(
                    offsets[:, None] + np.outer(slopes, diagonal[:size]),
                    np.outer(slopes, beside[: size - 1]),
                    np.eye(size, 1),
                )[..., 0]
                unsettled = ~(np.abs(found[-1] * slopes) * beside[size - 1] <= RESIDUAL_SHARE)
                if exhausted or not unsettled.any():
                    break
            np.divide(vector, beside[size - 1], out=basis[size])
        solutions[..., column] = known.T @ (length * found)
        is_open |= unsettled
    return solutions, is_open

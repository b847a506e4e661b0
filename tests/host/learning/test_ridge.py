import numpy as np
import pytest

from rodsense.learning.network import rbf_kernel
from rodsense.learning.ridge import solve_shifts
from tests.host.learning.problems import smooth_problem


@pytest.mark.parametrize("rows", [1, 2, 40, 520])
@pytest.mark.parametrize("gamma", [0.0, 0.002, 0.1, 1.0, 1e4])
@pytest.mark.parametrize(
    "shifts", [np.logspace(-6, 2, 9), np.array([1e-5, 100.0]), np.array([1e-9, 1e-4, 0.1])]
)
def test_every_route_leaves_a_negligible_residual(rows, gamma, shifts):
    x, y = smooth_problem(rows, inputs=6)
    kernel, right = rbf_kernel(x, x, gamma), np.column_stack([y, np.zeros(rows)])
    solutions = solve_shifts(kernel.copy(), right, shifts)
    for step, shift in enumerate(shifts):
        residual = (kernel + shift * np.eye(rows)) @ solutions[:, step] - right
        rounding = 1e-15 * rows * np.linalg.norm(solutions[:, step])
        assert np.linalg.norm(residual) < 2e-6 * np.linalg.norm(y) + rounding

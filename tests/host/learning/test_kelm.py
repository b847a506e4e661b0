import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from rodsense.learning.centres import greedy_centres
from rodsense.learning.kelm import fit_kelm, fit_on_centres
from rodsense.learning.scaling import Scaler
from rodsense.learning.tuning import rmse
from tests.host.learning.problems import smooth_problem


def kernel_ridge(x, y, c, gamma, new):
    mean = y.mean(axis=0)
    return KernelRidge(alpha=1 / c, kernel="rbf", gamma=gamma).fit(x, y - mean).predict(new) + mean


@pytest.mark.parametrize("outputs", [None, 1, 3])
def test_kelm_is_kernel_ridge_on_a_centred_target(outputs):
    x, y = smooth_problem(80, outputs=outputs)
    expected = kernel_ridge(x[:60], y[:60], 20, 0.3, x[60:])
    assert_allclose(fit_kelm(x[:60], y[:60], 20, 0.3).predict(x[60:]), expected, rtol=0, atol=1e-10)


def test_kelm_is_kernel_ridge_on_concrete(reference_data):
    table = np.loadtxt(reference_data / "public" / "concrete.csv", delimiter=",", skiprows=1)
    x, y = Scaler.fit(table[:, :-1])(table[:, :-1]), table[:, -1]
    expected = kernel_ridge(x[::2], y[::2], 100, 0.1, x[1::2])
    assert_allclose(fit_kelm(x[::2], y[::2], 100, 0.1).predict(x[1::2]), expected, rtol=0, atol=1e-8)


def test_ls_svm_solves_the_bordered_system():
    x, y = smooth_problem(40)
    system = np.block([[0, np.ones(40)], [np.ones((40, 1)), rbf_kernel(x, gamma=0.3) + np.eye(40) / 20]])
    intercept, *weights = np.linalg.solve(system, np.r_[0, y])
    network = fit_kelm(x, y, 20, 0.3, free_intercept=True)
    assert_allclose(network.weights, weights, atol=1e-9)
    assert network.intercept == pytest.approx(intercept)


def test_inputs_far_from_the_origin_lose_no_accuracy():
    x, y = smooth_problem(50)
    assert_allclose(fit_kelm(x + 1e7, y, 20, 0.3).predict(x + 1e7), kernel_ridge(x, y, 20, 0.3, x), atol=1e-6)


def test_a_penalty_lost_in_rounding_still_gives_a_fit():
    x, y = smooth_problem(20)
    assert_allclose(fit_kelm(np.vstack([x, x]), np.r_[y, y], 1e30, 1.0).predict(x), y, atol=1e-6)


@pytest.mark.parametrize("free_intercept", [False, True])
def test_with_every_row_as_a_centre_the_reduced_fit_is_the_full_one(free_intercept):
    x, y = smooth_problem(60, outputs=2)
    reduced = fit_on_centres(x, y, x, 20, 0.5, free_intercept)
    assert_allclose(
        reduced.predict(x + 0.1), fit_kelm(x, y, 20, 0.5, free_intercept).predict(x + 0.1), atol=1e-6
    )


def test_each_greedy_centre_is_the_best_that_exhaustive_search_finds():
    x, y = smooth_problem(40)

    def objective(rows):
        network = fit_on_centres(x, y, x[rows], 20, 0.3)
        penalty = network.weights @ rbf_kernel(x[rows], gamma=0.3) @ network.weights / 20
        return np.sum((y - network.predict(x)) ** 2) + penalty

    expected = []
    for _ in range(6):
        expected.append(min(set(range(40)) - set(expected), key=lambda row: objective([*expected, row])))
    assert greedy_centres(x, y, 20, 0.3, 6).tolist() == expected


def test_greedy_centres_come_close_to_the_full_model_and_never_repeat_a_point():
    x, y = smooth_problem(300)
    x, y = np.vstack([x, x]), np.r_[y, y]
    centres = x[greedy_centres(x, y, 20, 0.3, 100)]
    assert len(np.unique(centres, axis=0)) == 100
    assert rmse(fit_on_centres(x, y, centres, 20, 0.3).predict(x), fit_kelm(x, y, 20, 0.3).predict(x)) < 0.01

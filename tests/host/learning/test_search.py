import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold

from rodsense.learning.folds import contiguous_folds, end_folds, later_periods, shuffled_folds
from rodsense.learning.kelm import fit_kelm
from rodsense.learning.search import grid_rmse
from tests.host.learning.problems import smooth_problem

CS = np.logspace(-1, 4, 6)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("folds", [shuffled_folds(63), later_periods(63, 2)])
@pytest.mark.parametrize("centre_count", [None, 12])
def test_the_grids_errors_equal_refitting(centre_count, folds, free_intercept):
    x, y = smooth_problem(63, outputs=2)
    gammas, centres = np.array([0.03, 0.3, 100.0]), centre_count and x[:centre_count]

    def refitted(c, gamma, fold):
        network = fit_kelm(x[fold.train], y[fold.train], c, gamma, free_intercept, centres=centres)
        return root_mean_squared_error(y[fold.test], network.predict(x[fold.test]))

    expected = [[[refitted(c, gamma, fold) for fold in folds] for c in CS] for gamma in gammas]
    assert_allclose(grid_rmse(x, y, CS, gammas, folds, free_intercept, centres), expected, rtol=1e-5)


@given(st.integers(5, 200))
def test_contiguous_folds_are_scikit_learns(rows):
    expected = [test.tolist() for _, test in KFold(5).split(range(rows))]
    assert [fold.test.tolist() for fold in contiguous_folds(rows)] == expected


@given(st.lists(st.integers(-9, 30), min_size=2))
def test_shuffled_folds_hold_each_row_out_once_and_keep_groups_whole(labels):
    groups = np.array(labels)
    folds = shuffled_folds(len(groups), groups=groups)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(groups)))
    assert all(set(groups[fold.train]).isdisjoint(groups[fold.test]) for fold in folds)


def test_end_folds_hold_out_each_half_and_each_outer_third():
    tests = [fold.test.tolist() for fold in end_folds(6)]
    assert tests == [[0, 1, 2], [3, 4, 5], [0, 1], [4, 5]]

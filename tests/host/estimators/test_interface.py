import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from rodsense import estimators
from tests.host.learning.problems import smooth_problem

SMALL_AND_LARGE = {"C": [1e-4, 100], "Cs": [[1e-4], [100]], "max_nodes": [1, 60]}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", estimators.__all__)
def test_scikit_learns_own_checks(name):
    check_estimator(getattr(estimators, name)())


@pytest.mark.parametrize("name", estimators.__all__)
def test_a_grid_search_over_a_pipeline_finds_the_setting_that_fits(name):
    x, y = smooth_problem(400)
    model = getattr(estimators, name)()
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    steps = [("scale", StandardScaler()), ("model", model)]
    if is_classifier(model):
        y = np.where(y > np.quantile(y, 0.35), "rich", "lean")
    elif not is_regressor(model):
        steps.append(("readout", Ridge(1e-3)))
    grid = {"n_nodes": [1, 60]} if name == "ELMAutoencoder" else SMALL_AND_LARGE
    key = next(key for key in grid if key in model.get_params())
    search = GridSearchCV(Pipeline(steps), {f"model__{key}": grid[key]}, cv=3).fit(1000 + 50 * x, y)
    assert search.best_index_ == 1
    assert search.best_score_ > (0.75 if is_classifier(model) else 0.5)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (estimators.KELMRegressor(C=0), "C"),
        (estimators.KELMRegressor(gamma=float("nan")), "gamma"),
        (estimators.KELMRegressorCV(Cs=[]), "Cs"),
        (estimators.KELMRegressorCV(gammas=[1, -1]), "gammas"),
        (estimators.ELMRegressor(activation="step"), "activation"),
        (estimators.OCIELMRegressor(max_nodes=0), "max_nodes"),
        (estimators.OCIELMRegressor(target_rmse=-1), "target_rmse"),
        (estimators.MLELMRegressor(layers=(5, 0)), "layers"),
    ],
)
def test_a_bad_parameter_is_named(model, name):
    with pytest.raises(ValueError, match=name):
        model.fit(*smooth_problem(20))

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rodsense.learning.folds import shuffled_folds
from rodsense.learning.learners import LEARNERS
from rodsense.learning.metrics import regression_metrics
from tests.host.learning.problems import smooth_problem
from tests.host.tabular.made_tables import kiln, pipe, saved
from tests.host.training.cells import Run, trained


@pytest.fixture
def compare(host, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda frame, target, *options: host(
        "compare", "--table", saved(frame, tmp_path / "table.csv"), "--target", target, *options
    )


def by_learner(result):
    return {entry["learner"]: entry for entry in result.json["comparisons"][0]["learners"]}


def surface(rows):
    x, y = smooth_problem(rows, inputs=2)
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})


def test_the_metrics_are_the_usual_ones():
    y, predictions = np.array([2.0, 4.0, 5.0]), np.array([3.0, 4.0, 3.0])
    assert regression_metrics(y, predictions) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(y, predictions),
            "mape_pct": 100 * metrics.mean_absolute_percentage_error(y, predictions),
            "mse": metrics.mean_squared_error(y, predictions),
            "r2": metrics.r2_score(y, predictions),
            "relative_rmse": ((0.25 + 0.16) / 3) ** 0.5,
            "fraction_of_variance": 1 - 5 / 45,
        }
    )
    assert np.isnan(regression_metrics(y - 2, predictions)["mape_pct"])


def test_the_papers_protocol_is_kernel_ridge_at_its_settings_for_every_learner(compare, tmp_path):
    frame = surface(150)
    entries = by_learner(compare(frame, "y", "--protocol", "paper", "--json"))
    assert set(entries) == {*LEARNERS, "mean"}
    assert (entries["elm"]["nodes"], entries["bp"]["nodes"], entries["kelm"]["nodes"]) == (100, 100, 120)
    x, y, expected = frame[["a", "b"]].to_numpy(), frame.y.to_numpy(), []
    for train, test in shuffled_folds(150):
        ridge = make_pipeline(StandardScaler(), KernelRidge(1 / 20, kernel="rbf", gamma=1))
        peer = TransformedTargetRegressor(ridge, transformer=StandardScaler(with_std=False)).fit(
            x[train], y[train]
        )
        answers = peer.predict(np.clip(x[test], x[train].min(axis=0), x[train].max(axis=0)))
        expected.append(metrics.root_mean_squared_error(y[test], answers))
    assert entries["kelm"]["fold_rmse"] == pytest.approx(expected)
    assert (tmp_path / "table-compare.png").read_bytes().startswith(b"\x89PNG")


def test_a_learner_scores_as_in_training_and_the_verdict_names_a_real_lead(host, compare, tmp_path):
    result = compare(surface(80), "y", "--learner", "kelm,ridge", "--json")
    training = host("train", "--table", "table.csv", "--target", "y", "--out", "model.json", "--json")
    entries, (model,) = by_learner(result), training.json["models"]
    assert list(entries) == ["kelm", "ridge", "mean"]
    assert (entries["kelm"]["rmse"], entries["mean"]["rmse"]) == pytest.approx(
        (model["rmse"], model["mean_rmse"])
    )
    assert (
        "bp beats kelm" in compare(kiln(150), "strength", "--learner", "kelm,bp", "--protocol", "paper").out
    )


def test_later_periods_are_scored_by_one_model_of_the_early_rows(compare):
    frame = pipe(200, delay=2)
    frame.loc[175:, "outlet"] += 3
    entries = by_learner(
        compare(frame, "outlet", "--ordered", "--periods", 4, "--learner", "ridge", "--json")
    )
    assert entries["ridge"]["fold_rmse"] == pytest.approx([0, 0, 0, 3], abs=0.05)
    expected = np.sqrt(np.mean((frame.outlet[100:125] - frame.outlet[:100].mean()) ** 2))
    assert entries["mean"]["fold_rmse"][0] == pytest.approx(expected)


def test_classes_get_an_accuracy_and_odd_headers_stay_text(compare):
    name = r"[bold]等级 $\frac$"
    result = compare(
        kiln(60).rename(columns={"grade": name}), name, "--learner", "ridge", "--plot", "plot.svg"
    )
    assert result.out.startswith(name)
    assert "Accuracy" in result.out
    assert result.out.splitlines()[2].split()[::2] == ["ridge", "1.0000"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--periods", 3), "Add --ordered"),
        (("--ordered", "--periods", 0), "cannot be split"),
        (("--ordered", "--periods", 2, "--train-share", 60), "between 0 and 1"),
        (("--plot", "table.csv"), "End it in .png"),
        (("--inputs", "paper"), "for a site"),
    ],
)
def test_options_that_do_not_fit_are_named(compare, options, words):
    result = compare(kiln(), "strength", *options)
    assert result.code == 1
    assert words in result.err


def test_on_a_site_kelm_scores_as_in_training(host, tmp_path):
    run = Run.simulate(seed=1, days=3)
    site = run.site(tmp_path / "site")
    training, _ = trained(site, run.samples(60), inputs="cell")
    entries = by_learner(host("compare", "--site", site.folder, "--learner", "kelm,oci-elm", "--json"))
    assert entries["kelm"]["fold_rmse"] == pytest.approx(training.held_out.fold_rmse)
    assert entries["kelm"]["has_skill"] == training.has_skill
    later = by_learner(host("compare", "--site", site.folder, "--learner", "kelm", "--periods", 2, "--json"))
    assert len(later["kelm"]["fold_rmse"]) == 2

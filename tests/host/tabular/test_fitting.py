"""What is learnt from a table's training rows, and from nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from rodsense.comparison.problems import table_problems
from rodsense.learning.learners import LEARNERS
from rodsense.learning.tuning import HeldOut
from rodsense.tabular.examples import read_examples
from rodsense.tabular.fitting import fit_target
from tests.host.learning.problems import smooth_problem
from tests.host.tabular.made_tables import saved


def examples_of(x, y, folder, ordered):
    table = saved(pd.DataFrame(x).add_prefix("x").assign(y=y), folder / "table.csv")
    return read_examples(table, ["y"], ordered=ordered)


def test_a_folds_own_targets_play_no_part_in_its_predictions(tmp_path):
    x, y = smooth_problem(60)

    def held_out(y):
        (problem,) = table_problems(examples_of(x, y, tmp_path, ordered=True))
        answers = [problem.fit("kelm", False, at).predict(fold.test) for at, fold in enumerate(problem.folds)]
        return HeldOut.of(problem.y, problem.folds, answers)

    honest, spoilt = held_out(y), held_out(y + 100 * (np.arange(60) < 12))
    assert_allclose(spoilt.predictions[:12], honest.predictions[:12])
    assert honest.rmse < 0.6 * honest.mean_rmse


def test_inputs_beyond_the_training_range_count_as_its_edge(tmp_path):
    examples = examples_of(*smooth_problem(60), tmp_path, ordered=False)
    fitted = fit_target(LEARNERS["ridge"], examples.inputs, examples.targets[0])
    beyond, edge = (
        fitted.predict(replace(examples.inputs, values=row[None]), np.arange(1))
        for row in (np.full(3, 1e9), examples.inputs.values.max(axis=0))
    )
    assert_array_equal(beyond, edge)
    assert fitted.limits[0] < edge[0] < fitted.limits[1]

"""Everything that is learnt for one target, from some training rows alone."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rodsense.learning.folds import end_folds, sample_rows, within
from rodsense.learning.grid import GridLearner
from rodsense.learning.network import Floats, Indices, Network
from rodsense.learning.paper import Untuned
from rodsense.learning.scaling import Scaler
from rodsense.learning.tuning import Setting, Tuning
from rodsense.tabular.examples import Target
from rodsense.tabular.inputs import Inputs
from rodsense.tabular.views import View, candidate_views, weighted

# Where tuning costs most, with many views or many classes, it is done on this many rows.
FEW_TUNING_ROWS = 1000
WEIGHING_ROWS = 2000
# Two classes then lie about as far apart as two rows do in a pair of standardised numbers.
CLASS_SCALE = 0.7
# An answer may lie beyond the training targets by this share of their range.
OVERSHOOT = 0.25


@dataclass(frozen=True)
class Fitted:
    fills: Floats
    """What a missing input is taken to be."""
    scaler: Scaler
    view: View
    networks: list[Network]
    """The answer is their sum."""
    limits: Floats
    settings: list[Setting]
    """The best setting, then any that are averaged with it."""

    def predict(self, inputs: Inputs, rows: Indices) -> Floats:
        seen = self.view(_scaled(inputs, self.fills, self.scaler), inputs.run_starts, rows)
        return np.asarray(np.clip(sum(network.predict(seen) for network in self.networks), *self.limits))

    def to_json(self) -> dict[str, Any]:
        return {
            "fills": self.fills.tolist(),
            "scaler": self.scaler.to_json(),
            "view": asdict(self.view),
            "networks": [network.to_json() for network in self.networks],
            "limits": self.limits.tolist(),
            "settings": self.settings,
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Fitted":
        return cls(
            np.array(document["fills"]),
            Scaler.from_json(document["scaler"]),
            View(**document["view"]),
            [Network.from_json(network) for network in document["networks"]],
            np.array(document["limits"]),
            document["settings"],
        )


def fit_target(learner: GridLearner, inputs: Inputs, target: Target) -> Fitted:
    ordered = inputs.run_starts is not None
    learner = learner.for_time_series() if ordered else learner
    fills, scaler = _learn_scaling(inputs, target.rows)
    x = _scaled(inputs, fills, scaler)

    view, tuning = _tune(learner, x, inputs, target)
    seen = view(x, inputs.run_starts, target.rows)
    if ordered and not isinstance(learner, Untuned):
        # A few stretches of a drifting process rank the settings poorly, so all the good ones are averaged.
        settings, networks = tuning.near_best, learner.fit_average(seen, target.y, tuning.near_best)
    else:
        settings, networks = [tuning.best], [learner.fit(seen, target.y, tuning.best)]
    return Fitted(fills, scaler, view, networks, _limits(target.y), settings)


def _tune(learner: GridLearner, x: Floats, inputs: Inputs, target: Target) -> tuple[View, Tuning]:
    """The view whose best setting has the least error, and how each setting did on it."""
    ordered = inputs.run_starts is not None
    costly = ordered or target.column.width > 2
    sample = sample_rows(len(target.rows), FEW_TUNING_ROWS if costly else learner.tuning_rows)
    folds = target.folds(ordered) + (end_folds(len(target.rows), target.groups) if ordered else [])
    rows, y, folds = target.rows[sample], target.y[sample], within(folds, sample)

    def tried(view: View) -> tuple[View, Tuning]:
        return view, learner.tune(view(x, inputs.run_starts, rows), y, folds)

    def best(*trials: tuple[View, Tuning]) -> tuple[View, Tuning]:
        return min(trials, key=lambda trial: float(np.nanmin(trial[1].rmse)))

    if isinstance(learner, Untuned):
        return tried(View())
    view, tuning = best(*map(tried, candidate_views(x, inputs, target.rows, target.y)))
    if ordered or x.shape[1] == 1:
        return view, tuning
    few = sample_rows(len(target.rows), WEIGHING_ROWS)
    return best((view, tuning), tried(weighted(view, view(x, None, target.rows[few]), target.y[few])))


def _learn_scaling(inputs: Inputs, rows: Indices) -> tuple[Floats, Scaler]:
    x = inputs.values[rows]
    with warnings.catch_warnings(
        action="ignore", category=RuntimeWarning
    ):  # A fold may lack a column wholly.
        fills = np.nan_to_num(np.where(inputs.is_class, np.nanmean(x, axis=0), np.nanmedian(x, axis=0)))
    np.copyto(x, fills, where=np.isnan(x))
    # One mistyped cell must not set its column's scale, so the range ends at fences far outside the bulk.
    low, high = np.quantile(x, 0.02, axis=0, method="higher"), np.quantile(x, 0.98, axis=0, method="lower")
    margin = np.where(high > low, 3 * (high - low), np.inf)
    scaler = Scaler.fit(np.clip(x, low - margin, high + margin, out=x))
    return fills, replace(scaler, scale=np.where(inputs.is_class, CLASS_SCALE, scaler.scale))


def _scaled(inputs: Inputs, fills: Floats, scaler: Scaler) -> Floats:
    return scaler(np.where(np.isnan(inputs.values), fills, inputs.values))


def _limits(y: Floats) -> Floats:
    low, high, margin = y.min(), y.max(), OVERSHOOT * np.ptp(y)
    # A quantity that was never negative, such as a concentration, cannot become so.
    return np.array([max(low - margin, 0.0) if low >= 0 and y.ndim == 1 else low - margin, high + margin])

"""Every learner by name, with the settings that are tried for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rodsense.errors import RodsenseError
from rodsense.learning.folds import Fold
from rodsense.learning.kelm import fit_kelm
from rodsense.learning.network import Floats, Network
from rodsense.learning.search import grid_rmse
from rodsense.learning.tuning import Learner, Setting, Tuning


@dataclass(frozen=True)
class Kelm:
    free_intercept: bool = False
    cs: tuple[float, ...] = tuple(np.logspace(-1, 4, 11).tolist())
    relative_gammas: tuple[float, ...] = tuple(np.logspace(-2, 1, 7).tolist())
    """Gamma times the number of inputs."""

    def tune(self, x: Floats, y: Floats, folds: Sequence[Fold]) -> Tuning:
        gammas = np.array(self.relative_gammas) / x.shape[1]
        errors = grid_rmse(x, y, np.array(self.cs), gammas, folds, self.free_intercept)
        settings = [{"gamma": gamma, "C": c} for gamma in gammas.tolist() for c in self.cs]
        return Tuning(settings, errors.reshape(len(settings), len(folds)))

    def fit(self, x: Floats, y: Floats, setting: Setting) -> Network:
        return fit_kelm(x, y, setting["C"], setting["gamma"], self.free_intercept)


LEARNERS: dict[str, Learner] = {"kelm": Kelm(), "ls-svm": Kelm(free_intercept=True)}


def get_learner(name: str) -> Learner:
    if name.lower() not in LEARNERS:
        raise RodsenseError(f"There is no learner '{name}'. Choose one of: {', '.join(LEARNERS)}.")
    return LEARNERS[name.lower()]

"""What a training run found: all that `host train` prints and its report draws."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rodsense.learning.tuning import HeldOut, Tuning
from rodsense.series import Floats
from rodsense.training.options import Inputs, TrainingOptions


@dataclass(frozen=True)
class SampleNote:
    """A lab sample that was left out, and why."""

    place: str  # the sheet and its row
    utc_s: float  # NaN, like the value, where the row could not be read
    alumina_wt_pct: float
    reason: str


@dataclass(frozen=True)
class Score:
    """RMSE in wt% on the model's own held-out samples."""

    name: str  # "mean", "paper", "board", "observer" (alone, with no learner) or "cell"
    rmse: float
    fold_rmse: list[float]


@dataclass(frozen=True)
class Replayed:
    """A rod's estimate for each minute. The numbers are NaN where `status` says why there is none."""

    utc_s: Floats
    alumina_wt_pct: Floats
    band_wt_pct: Floats  # half the width
    status: NDArray[np.int64]


@dataclass(frozen=True)
class ModelTraining:
    path: Path
    rod: str | None  # None for the cell's model
    rods: list[str]  # those whose current was read
    signals_sha256: str  # of the minutes that were trained on
    inputs: Inputs
    input_names: list[str]
    learner: str
    utc_s: Floats  # of the samples used, in order
    held_out: HeldOut  # their lab values, and estimates by models that never saw them
    scores: list[Score]
    tuning: Tuning
    centres: int
    band_wt_pct: float
    fallback_band_wt_pct: float | None
    has_skill: bool
    advice: str  # what data would help; empty for a model with skill
    outliers: list[SampleNote]  # far too high, and left out of the fit and the scores
    image_bytes: int | None  # None where no board can run the learner
    quantising_error_wt_pct: float | None
    replayed: Replayed  # the finished model, over the period that it was trained on

    @property
    def samples(self) -> int:
        return len(self.utc_s)

    @property
    def rmse(self) -> float:
        return self.held_out.rmse

    @property
    def mean_rmse(self) -> float:
        return self.held_out.mean_rmse


@dataclass(frozen=True)
class SiteTraining:
    models: list[ModelTraining]  # the cell's first
    sheets: list[Path]
    options: TrainingOptions
    unused: list[SampleNote]
    clock_offset_s: float | None  # how far the lab's clock seems to run ahead; never applied
    warnings: list[str]  # whole sentences, the clock offset's among them

    @property
    def report_path(self) -> Path:
        path = self.models[0].path
        return path.with_name(f"{path.stem}-report.html")

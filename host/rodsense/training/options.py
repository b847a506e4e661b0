"""What a user can choose about training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rodsense.site import FileSettings

Inputs = Literal["paper", "board", "cell"]


@dataclass(frozen=True)
class TrainingOptions:
    rod: str | None = None  # train this rod's own model, on its samples and those that name no rod
    inputs: Inputs | None = None  # by default the best that the data allows
    learner: str = "kelm"
    window_s: float = 300  # of the paper's two inputs
    out: Path | None = None
    reading: FileSettings | None = None  # by default the site's


DEFAULT_OPTIONS = TrainingOptions()

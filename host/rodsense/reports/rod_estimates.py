"""Each rod's estimates for a report: what its board said or, where none ran a model, a replay."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from rodsense.replay import replay
from rodsense.series import Minutes
from rodsense.site import Rod, Site
from rodsense.training.course import each_minute
from rodsense.training.models import newest_model
from rodsense.training.result import Replayed
from rodsense_core.alarms import AnodeAlarms
from rodsense_core.minute import MINUTE_S

FEWEST_NEW_MINUTES = 10


class RodEstimates:
    """Rods share the voltage and feed, so a model is replayed on a second rod only to fill gaps."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._replayed_minutes: dict[Path, set[float]] = defaultdict(set)

    def of(self, rod: Rod, minutes: Minutes) -> tuple[Replayed, bool]:
        """The estimates and alarms, and whether the estimates are a replay's."""
        said = Replayed(minutes.utc_s, minutes.alumina_wt_pct, minutes.band_wt_pct, minutes.status)
        model = newest_model(self._site, rod.name) if len(minutes) and not minutes.model_id.any() else None
        if model is None or not model.has_skill:
            return said, False
        done = self._replayed_minutes[model.path]
        new = set((minutes.utc_s[np.isfinite(minutes.cell_voltage_v)] // MINUTE_S).tolist()) - done
        if len(new) >= (FEWEST_NEW_MINUTES if done else 1):
            done |= new
            replayed = replay(model, self._site, rod.name, minutes.utc_s[0], minutes.utc_s[-1])
            return replace(replayed, status=replayed.status | minutes.status), True
        alarms = np.fromiter(map(AnodeAlarms(model.calibration).step, each_minute(minutes)), np.int64)
        return replace(said, status=said.status | alarms), False

"""The beam and the metal level: the controller's trims, and the daily tapping."""

import numpy as np

from rodsense_sim.cell.anodes import METAL_RISE_CM_DAY, REFERENCE_A_CM2
from rodsense_sim.cell.design import BLOCK_STEPS, DAY_S, HOUR_S, STEP_S, CellDesign, Floats, random_stream
from rodsense_sim.cell.events import Event, EventKind


class Beam:
    def __init__(self, design: CellDesign, seed: int, events: list[Event]) -> None:
        self._design = design
        self._events = events
        self._random = random_stream(seed, "beam")
        self._planned_mm: dict[
            int, tuple[float, float]
        ] = {}  # by time: change of the gap, and of the reading
        self._gap_mm = 0.0
        self._reading_mm = 0.0
        self._tapping_due_s = self._random.uniform(HOUR_S, DAY_S)
        self._next_tapping_s = self._tapping_due_s
        self.tapping_until_s = -DAY_S
        self.moved_s = -DAY_S

    def trim(self, start_s: int, move_mm: float) -> None:
        """Move at some step of the block from `start_s`. The jacks miss by about a tenth."""
        self.moved_s = start_s + STEP_S * int(self._random.integers(BLOCK_STEPS))
        self._planned_mm[self.moved_s] = move_mm * self._random.normal(1, 0.1), move_mm
        self._events.append(Event(EventKind.BEAM_MOVE, self.moved_s, self.moved_s + STEP_S))

    def advance(self, start_s: int) -> tuple[Floats, Floats]:
        """At each step: all that the beam and tapping have added to the gap, and the controller's reading."""
        if start_s >= self._next_tapping_s:
            self._plan_tapping(start_s + STEP_S * int(self._random.integers(BLOCK_STEPS, 2 * BLOCK_STEPS)))
        gap_mm, reading_mm = np.full(BLOCK_STEPS, self._gap_mm), np.full(BLOCK_STEPS, self._reading_mm)
        for step in range(BLOCK_STEPS if self._planned_mm else 0):
            gap_change_mm, reading_change_mm = self._planned_mm.pop(start_s + step * STEP_S, (0.0, 0.0))
            gap_mm[step:] += gap_change_mm
            reading_mm[step:] += reading_change_mm
        self._gap_mm, self._reading_mm = gap_mm[-1], reading_mm[-1]
        return gap_mm, reading_mm

    def _plan_tapping(self, start_s: int) -> None:
        """The metal falls steadily, and the beam follows in jerks that leave a small error."""
        design, random = self._design, self._random
        steps = int(random.integers(30, 61))
        day_mm = 10 * METAL_RISE_CM_DAY * design.current_density_a_cm2 / REFERENCE_A_CM2
        fall_mm = day_mm * random.normal(1, 0.05) / steps
        allowed_mm = random.uniform(1.6, 6)
        behind_mm = 0.0
        for step in range(steps):
            behind_mm += fall_mm
            lowered_mm = behind_mm if behind_mm >= allowed_mm else 0.0
            if step == steps - 1:
                lowered_mm = behind_mm + random.normal(0, 0.7)
            behind_mm -= lowered_mm
            reading_mm = -lowered_mm if design.beam_counts_tapping else 0.0
            self._planned_mm[start_s + step * STEP_S] = fall_mm - lowered_mm, reading_mm
        self.tapping_until_s = start_s + steps * STEP_S
        self._events.append(Event(EventKind.TAPPING, start_s, self.tapping_until_s))
        self._tapping_due_s += DAY_S
        self._next_tapping_s = self._tapping_due_s + random.uniform(-HOUR_S, HOUR_S)

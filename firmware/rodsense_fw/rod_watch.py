"""Notices an anode change, which takes the rod away and so changes the tap spacing."""

from rodsense_core import status
from rodsense_core.native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_core.minute import Minute

_AWAY_MINUTES = const(3)


class RodWatch:
    """`changed` holds until the board is next calibrated or refitted."""

    def __init__(self, changed: bool) -> None:
        self.changed = changed
        self._away = 0

    def step(self, minute: "Minute") -> int:
        """The minutes that the rod was away, once it is back; otherwise 0."""
        # With the line off the cell falls to its back EMF, and every rod is idle where it stands.
        idle = minute.rod_current_a < 400 and not minute.cell_voltage_v < 2.5
        if idle or minute.status & status.TAP_LIFTED:
            self._away += 1
            return 0
        away, self._away = self._away, 0
        if away < _AWAY_MINUTES:
            return 0
        self.changed = True
        return away

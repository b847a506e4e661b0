"""What a rod's own current says of its anode and its sensors."""

from rodsense_core import status
from rodsense_core.calibration import Calibration
from rodsense_core.features import LINE_OFF_V
from rodsense_core.minute import Minute
from rodsense_core.native import const

AWAY_A = const(400)
_ALARM_AFTER_MIN = const(5)
_FAULTS = status.TAP_LIFTED | status.LEADS_REVERSED | status.PROBE_OPEN | status.PROBE_SHORTED


class AnodeAlarms:
    """Each alarm comes after five minutes beyond its limit, and goes after five within it."""

    def __init__(self, calibration: Calibration) -> None:
        self._usual = calibration
        self._alarm = self._minutes = 0

    def step(self, minute: Minute) -> int:
        usual, current_a = self._usual, minute.rod_current_a
        if minute.status & _FAULTS or current_a != current_a:
            # A model trained on the cell's signals alone does not miss the rod's.
            return status.SENSOR_FAULT if usual.rod_current_a else 0
        if minute.cell_voltage_v < LINE_OFF_V:
            return 0
        share_a = usual.rod_current_a
        if usual.line_current_ka and minute.line_current_ka > 0:
            share_a *= minute.line_current_ka / usual.line_current_ka
        found = 0
        if current_a < AWAY_A or current_a < 0.4 * share_a:
            found = status.ANODE_IDLE
        elif share_a and current_a > 1.35 * share_a:
            found = status.ANODE_OVERLOADED
        self._minutes = 0 if found == self._alarm else self._minutes + 1
        if self._minutes == _ALARM_AFTER_MIN:
            self._alarm, self._minutes = found, 0
        return self._alarm | status.DISTURBED if current_a < AWAY_A else self._alarm

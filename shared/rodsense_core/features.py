"""A model's inputs, from the minutes so far. The board and the host both run this."""

from array import array

from rodsense_core import status
from rodsense_core.calibration import Calibration
from rodsense_core.minute import BEAM_WRAP_MM, NAN, Minute
from rodsense_core.native import const
from rodsense_core.trace import Trace

# Where each feature lies in `Features.values`
ROD_CURRENT = const(0)
VOLTAGE = const(1)
VOLTAGE_HISTORY = const(2)
FEED_HISTORY = const(7)
OBSERVER = const(10)
FEATURE_COUNT = const(11)
VOLTAGE_LAGS_MIN = (3, 8, 20, 50, 150)
FEED_LAGS_MIN = (10, 60, 240)
_KEPT_A_MINUTE = tuple(enumerate(1 - 1 / lag for lag in VOLTAGE_LAGS_MIN))
_FEED_LAGS = tuple(enumerate(FEED_LAGS_MIN))

MAX_WINDOW_MIN = const(60)
LONGEST_GAP_MIN = const(15)  # after a longer one, the filters start again
BOARD_WARM_UP_MIN = const(60)
CELL_WARM_UP_MIN = const(90)
HISTORY_MIN = const(1440)  # nothing older shows in an estimate
ANODE_EFFECT_V = 5.5
LINE_OFF_V = 2.5
_LEADS_OFF_V = 0.5  # even with no current, a cell keeps its back EMF
_FROZEN_MIN = const(45)  # a historian repeats the last value of a source that has died
_AFTER_EFFECT_MIN = const(15)
_UNKNOWN_V2 = 0.01  # the variance of a voltage about which nothing is known

BLANK = Minute()


class Window:
    """The mean over the last few minutes, of those that have a value."""

    def __init__(self, length: int) -> None:
        self._values = array("f", (NAN for _ in range(length)))
        self._at = 0

    def step(self, value: float) -> float:
        """NaN if this minute has no value."""
        values = self._values
        count = len(values)
        values[self._at] = value
        self._at = (self._at + 1) % count
        total = sum(values)
        if total != total and value == value:
            known = [each for each in values if each == each]
            total, count = sum(known), len(known)
        return total / count


class Features:
    """`values` are NaN where missing or still warming up. `drive` is this minute's input to the observers."""

    def __init__(self, calibration: Calibration) -> None:
        self._usual = calibration
        self._current = Window(calibration.window_min)
        self._voltage = Window(calibration.window_min)
        self.values = [NAN] * FEATURE_COUNT
        self.drive = (0.0, 0.0, 0.0, 0.0, 0.0)
        self.restarted = self.at_lean_limit = False
        self._effect = self._unchanged = 0
        self._last_v = NAN
        self._forget_voltage()
        self._forget_context()

    def _forget_voltage(self) -> None:
        self._board = Trace(self._usual.board_noise_v, self._usual.board_lean_v, False)
        self._above_v = [0.0] * len(VOLTAGE_LAGS_MIN)
        self._board_age = self._board_gap = 0

    def _forget_context(self) -> None:
        usual = self._usual
        self._cell = Trace(usual.cell_noise_v, usual.cell_lean_v, usual.beam_v_mm != 0)
        self._feeds = [0.0] * len(FEED_LAGS_MIN)
        self._beam_mm = NAN
        self._excess = self._crust = 0.0
        self._cell_age = self._cell_gap = 0

    def step(self, minute: Minute) -> int:
        """Take in a minute, which is BLANK if it was missed. Returns what it says of the cell's state."""
        volts, state = minute.cell_voltage_v, 0
        self._unchanged = min(self._unchanged + 1, _FROZEN_MIN) if volts == self._last_v else 0
        self._last_v = volts
        if volts < _LEADS_OFF_V or self._unchanged == _FROZEN_MIN:
            volts = NAN
        # A few seconds of anode effect show in the minute's scatter more than in its mean.
        self.at_lean_limit = volts > ANODE_EFFECT_V or (minute.voltage_noise_v > 1 and volts > 4)
        if self.at_lean_limit:
            self._effect, self._crust, volts = _AFTER_EFFECT_MIN, 1.5, NAN
        elif volts < LINE_OFF_V:
            state, volts = status.DISTURBED, NAN
        elif volts != volts:
            state = status.SENSOR_FAULT
        if self._effect:
            self._effect -= 1
            state |= status.ANODE_EFFECT

        self.values[ROD_CURRENT] = self._current.step(minute.rod_current_a)
        self.values[VOLTAGE] = self._voltage.step(volts)
        self._follow_voltage(volts)
        trace = self._cell if self._usual.feed_kg_h and self._follow_context(minute, volts) else self._board
        if trace.settling and not self._effect:
            state |= status.DISTURBED
        return state | status.LEAN_ALARM if trace.lean else state

    def _follow_voltage(self, volts: float) -> None:
        """How far the voltage, less its steps, stands above each of its running means."""
        self._board_gap = 0 if volts == volts else self._board_gap + 1
        if self._board_gap > LONGEST_GAP_MIN and self._board_age:
            self._forget_voltage()
        if self._board_age < BOARD_WARM_UP_MIN and (self._board_age or volts == volts):
            self._board_age += 1
        self._board.step(volts, 0.0)
        rise_v, above_v, warm = self._board.rise_v, self._above_v, self._board_age == BOARD_WARM_UP_MIN
        for at, kept in _KEPT_A_MINUTE:
            above_v[at] = (above_v[at] + rise_v) * kept
        self.values[VOLTAGE_HISTORY:FEED_HISTORY] = above_v if warm else [NAN] * len(above_v)

    def _follow_context(self, minute: Minute, volts: float) -> bool:
        """Whether this minute has its context."""
        usual = self._usual
        load = minute.line_current_ka / usual.line_current_ka if usual.line_current_ka else 1.0
        excess = minute.feed_kg_h / usual.feed_kg_h - load
        present = excess == excess and load > 0.5
        if present:
            self._excess = -1.5 if excess < -1.5 else 10.0 if excess > 10.0 else excess
        volts = (volts - usual.back_emf_v) / load + usual.back_emf_v if present else NAN
        self._cell_gap = 0 if volts == volts else self._cell_gap + 1
        if self._cell_gap > LONGEST_GAP_MIN and self._cell_age:
            self._forget_context()
        self.restarted = not self._cell_age
        if self._cell_age < CELL_WARM_UP_MIN and (self._cell_age or volts == volts):
            self._cell_age += 1

        moved_mm = minute.beam_mm - self._beam_mm
        if minute.beam_mm == minute.beam_mm:
            self._beam_mm = minute.beam_mm
        moved_v = 0.0
        if abs(moved_mm) > 0:
            moved_v = usual.beam_v_mm * (moved_mm - BEAM_WRAP_MM * round(moved_mm / BEAM_WRAP_MM))
        trace = self._cell
        trace.step(volts, moved_v)

        # Cover falls into the bath at an anode change, and dissolves within minutes.
        self._crust += trace.anode_set
        crust = self._crust / 8
        self._crust -= crust
        doubt_v2 = _UNKNOWN_V2 if trace.jumped else 0.0225 * moved_v * moved_v
        self.drive = (self._excess, crust, trace.rise_v, doubt_v2, 0.0 if volts == volts else 100.0)

        feeds, warm = self._feeds, present and self._cell_age == CELL_WARM_UP_MIN
        for at, lag in _FEED_LAGS:
            feeds[at] += (self._excess - feeds[at]) / lag
        self.values[FEED_HISTORY:OBSERVER] = feeds if warm else [NAN] * len(feeds)
        return present and self._cell_age > LONGEST_GAP_MIN

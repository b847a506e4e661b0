"""Splits the voltage's changes into slow ones, which alumina may have caused, and steps, which it has not."""

from rodsense_core.native import const

LEAN_RISES = const(4)
_SETTLING_MIN = const(10)
_DISSOLVING_MIN = const(25)
_ALARM_MIN = const(10)


class Trace:
    """After each `step`: `rise_v` is the slow change, `jumped` says that a step hid the true one, and
    `anode_set` that the steps just ended looked like an anode change. The rest count down minutes.
    """

    def __init__(self, noise_v: float, lean_v: float, knows_beam: bool) -> None:
        self._limit_v = max((4.5 if knows_beam else 3.8) * noise_v, 0.008)
        self._lean_v = lean_v
        # Lifting one anode of forty adds some 50 mV. A beam move that is not reported can add nearly as much.
        self._large_v = 0.025 if knows_beam else 0.06
        self._last_v: float | None = None
        self._moved_v = self._slope_v = self._net_v = self._onset_v = self.rise_v = 0.0
        self._waited = self._steps = self._ups = self._rising = self.settling = self.lean = 0
        self._quiet = 2
        self.jumped = self.anode_set = False

    def step(self, volts: float, moved_v: float) -> None:
        """`volts` may be NaN. `moved_v` is what the beam's move in this minute should have added."""
        self._moved_v += moved_v
        self._waited += 1
        self.rise_v = 0.0
        self.jumped = self.anode_set = False
        if self.settling:
            self.settling -= 1
        if self.lean:
            self.lean -= 1
        if volts != volts:
            return
        last_v, moved_v, waited = self._last_v, self._moved_v, self._waited
        self._last_v, self._moved_v, self._waited = volts, 0.0, 0
        if last_v is None:
            self.jumped = True
            return

        # A step spans two minutes' means at most, so only alumina makes four in a row rise.
        rise_v = volts - last_v - moved_v
        climbing = rise_v > self._lean_v * waited and rise_v + moved_v > self._lean_v * waited
        self._rising = self._rising + min(waited, 2) if climbing else 0
        if self._rising >= LEAN_RISES:
            self.lean = _ALARM_MIN

        limit_v = self._limit_v if waited == 1 else self._limit_v * waited**0.5
        surprise_v = rise_v - self._slope_v * waited
        # The rest of a step falls in the next minute, and may be small.
        size_v, half_v = abs(surprise_v), limit_v / 2
        self.jumped = size_v > (limit_v if self._quiet else half_v) + 0.3 * abs(moved_v)
        self.rise_v = rise_v
        if self.jumped:
            self.rise_v -= surprise_v
            self._quiet = 0
            self._steps += 1
            self._ups += surprise_v > 0
            self._net_v += surprise_v
            if self._steps <= 2:
                self._onset_v = self._net_v
        else:
            self._quiet += 1
        if size_v > half_v:
            surprise_v = half_v if surprise_v > 0 else -half_v
        self._slope_v += surprise_v / (waited + 3)
        if self._steps:
            self._judge_steps()

    def _judge_steps(self) -> None:
        """Tapping is a run of steps and an anode change one that stays. A dip in line current comes back."""
        if self._steps > 4 or abs(self._net_v) > self._large_v:
            self.settling = max(self.settling, _SETTLING_MIN if self._quiet > 1 else 1)
        if self._quiet > 1:
            # Cover that falls in may then pull the voltage down in steps, but only tapping keeps raising it.
            self.anode_set = self._ups <= 3 and self._large_v < self._onset_v < 0.2 and not self.lean
            if self.anode_set:
                self.settling = _DISSOLVING_MIN
            self._steps = self._ups = 0
            self._net_v = 0.0

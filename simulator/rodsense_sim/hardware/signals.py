"""What a board's three inputs see, and what can go wrong with them."""

from array import array

STEP_NS = 100_000_000
CHANNELS = 3  # drop in nV, cell voltage in µV, probe resistance in µΩ
STEPS = 600  # a whole number of the lots that the world sends
OPEN_INPUT_NV = 2_100_000_000  # the bias resistors pull lifted taps apart


class Signals:
    """A window of the world's signals that moves on with time.

    Integers, so that reading allocates nothing.
    """

    def __init__(self) -> None:
        self._raw = array("i", bytes(4 * CHANNELS * STEPS))
        self.faults: set[str] = set()

    def room_for(self, first_step: int, length: int) -> memoryview:
        at = first_step % STEPS * CHANNELS
        return memoryview(self._raw)[at : at + length // 4]

    def drop_nv(self, now_ns: int) -> int:
        value = self._raw[now_ns // STEP_NS % STEPS * CHANNELS]
        if self.faults:
            if "lifted tap" in self.faults:
                return OPEN_INPUT_NV
            if "reversed leads" in self.faults:
                return -value
            if "no current" in self.faults:
                return 12_000  # the taps' thermal voltage
            if "overload" in self.faults:
                return 40_000_000
        return value

    def divided_voltage_nv(self, now_ns: int) -> int:
        if "voltage lead off" in self.faults:
            return 0
        return self._raw[now_ns // STEP_NS % STEPS * CHANNELS + 1] * 10  # behind the 100:1 divider

    def probe_uohm(self, now_ns: int) -> int:
        if "open probe" in self.faults:
            return 10**12
        if "shorted probe" in self.faults:
            return 300_000
        return self._raw[now_ns // STEP_NS % STEPS * CHANNELS + 2]

"""The ADS1220 converter (TI data sheet SBAS501), in 50 ms single shots that reject 50 and 60 Hz."""

from rodsense_core import status
from rodsense_core.native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_fw.interfaces import Clock, Pin, Spi

# Register 0: inputs AIN0 and AIN1, at gain 128 (16 mV) or at gain 1 with the amplifier bypassed (2.048 V).
DROP = const(0x0E)
CELL_VOLTAGE = const(0x01)

_UNITY_GAIN = const(0x01)
_SHORTED_INPUTS = const(0xE0)
_MAINS_FILTER = const(0x10)
_FULL_SCALE = const(0x7FF000)
_ONE_VOLT = const(0x3E8000)
_OFFSET_SHOTS = const(4)
_SHOT_MS = const(53)


class Ads1220:
    """After `collect`, `code` is the reading, unless `fault` has a status bit that says why not."""

    def __init__(self, spi: "Spi", select: "Pin", ready: "Pin", mode: int, clock: "Clock") -> None:
        self._spi = spi
        self._select = select
        self._ready = ready
        self._mode = mode
        self._probing = False
        self._offset = 0
        # Read the result, then all four registers: a converter that was reset still answers, at gain 1.
        self._question = bytearray(b"\x10\0\0\0\x23\0\0\0\0")
        self._answer = bytearray(9)
        # Write all four registers, then start.
        self._order = bytearray((0x43, mode, 0, _MAINS_FILTER, 0, 0x08))
        self.code = 0
        self.fault = 0
        self._send(b"\x06")
        clock.sleep_ms(1)
        self._offset = self._measure_offset(clock)

    def _send(self, data: "bytes | bytearray") -> None:
        self._select(0)
        self._spi.write(data)
        self._select(1)

    def _measure_offset(self, clock: "Clock") -> int:
        total = 0
        self._order[1] = self._mode | _SHORTED_INPUTS
        for _ in range(_OFFSET_SHOTS):
            self._send(self._order)
            clock.sleep_ms(_SHOT_MS)
            if self._read():
                return 0
            total += self.code
        return total // _OFFSET_SHOTS

    def _read(self) -> int:
        if self._ready():  # low when a result waits; without one, the chip would repeat the last
            return status.CONVERTER_SILENT
        answer = self._answer
        self._select(0)
        self._spi.write_readinto(self._question, answer)
        self._select(1)
        if answer[5] != self._order[1] or answer[6] or answer[7] != _MAINS_FILTER or answer[8]:
            return status.CONVERTER_SILENT if answer[5] == 0xFF else status.CONVERTER_RESET
        self.code = ((answer[1] << 16 | answer[2] << 8 | answer[3]) ^ 0x800000) - 0x800000
        return 0

    def start(self) -> None:
        """Start a conversion. The registers go with every start, which also mends a reset."""
        self._order[1] = _UNITY_GAIN if self._probing else self._mode
        self._send(self._order)

    def collect(self) -> None:
        """Allocates nothing."""
        fault = self._read()
        size = abs(self.code)
        if fault:
            self._probing = False
        elif self._probing:
            # Bias resistors pull an open input volts apart; an overload is still millivolts at gain 1.
            fault = status.TAP_LIFTED if size > _ONE_VOLT else status.SATURATED
            self._probing = size > _FULL_SCALE >> 7
        elif size > _FULL_SCALE:
            fault = status.SATURATED
            self._probing = self._mode != _UNITY_GAIN
        self.code -= self._offset
        self.fault = fault

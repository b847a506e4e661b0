"""The MAX31865 with a PT100 and a 430 ohm reference, converting continuously."""

import math

from rodsense_core import status
from rodsense_core.native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_fw.interfaces import Clock, Pin, Spi

_BIAS = const(0x80)
_AUTOMATIC = const(0x40)
_THREE_WIRES = const(0x10)
_CLEAR_FAULTS = const(0x02)
_FILTER_50_HZ = const(0x01)
_COLDEST = const(5900)  # codes of -57 and 540 °C: no rod is outside them
_HOTTEST = const(22400)
_SETTLE_MS = const(80)


def temperature_c(code: int) -> float:
    """The Callendar-Van Dusen equation of IEC 60751, solved in the form that keeps its digits in float32."""
    rise = code * (4.3 / 32768) - 1
    return 2 * rise / (3.9083e-3 + math.sqrt(3.9083e-3**2 - 4 * 5.775e-7 * rise))


class Max31865:
    """After `collect`, `code` is the reading, unless `fault` has a status bit that says why not."""

    def __init__(self, spi: "Spi", select: "Pin", wires: int, clock: "Clock") -> None:
        self._spi = spi
        self._select = select
        self._mode = _BIAS | _AUTOMATIC | _FILTER_50_HZ | (_THREE_WIRES if wires == 3 else 0)
        self._order = bytearray(b"\x80\0")
        self._question = bytes(4)
        self._answer = bytearray(4)
        self.code = 0
        self.fault = 0
        self._configure()
        clock.sleep_ms(_SETTLE_MS)
        self.collect()

    def _write_mode(self, mode: int) -> None:
        self._order[1] = mode
        self._select(0)
        self._spi.write(self._order)
        self._select(1)

    def _configure(self) -> None:
        # The filter may not change while the chip converts by itself.
        self._write_mode(self._mode & ~_AUTOMATIC | _CLEAR_FAULTS)
        self._write_mode(self._mode)

    def collect(self) -> None:
        """Allocates nothing."""
        answer = self._answer
        self._select(0)
        self._spi.write_readinto(self._question, answer)
        self._select(1)
        self.code = answer[2] << 7 | answer[3] >> 1
        if answer[1] != self._mode:
            self.fault = status.CONVERTER_SILENT if answer[1] == 0xFF else status.CONVERTER_RESET
        elif self.code < _COLDEST:
            self.fault = status.PROBE_SHORTED
        elif self.code > _HOTTEST or answer[3] & 1:
            self.fault = status.PROBE_OPEN
        else:
            self.fault = 0
        if self.fault:
            self._configure()

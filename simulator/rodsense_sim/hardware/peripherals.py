"""The STM32 port's `machine`, `pyb` and `time`, as far as main.py uses them, on a simulated board."""

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from rodsense_sim.hardware.board import Board

TICKS_PERIOD = 1 << 30
_CALL_NS = 20_000  # what calling into a peripheral from Python costs
_REPLY_NS = 3_000_000  # assumed: parsing a request and building its reply


class Restart(BaseException):
    """The processor stops here. Its argument is the reset cause, or None for a power cut."""


class Pin:
    def __init__(self, on_change: "Callable[[int], None] | None", read: "Callable[[], int] | None") -> None:
        self._on_change = on_change
        self._read = read
        self.level = 1

    def __call__(self, level: "int | None" = None) -> "int | None":
        if level is None:
            return self.level if self._read is None else self._read()
        if level != self.level:
            self.level = level
            if self._on_change is not None:
                self._on_change(level)
        return None


class Spi:
    """Talks to the one chip that is selected. With none, or in a mode that it lacks, nothing answers."""

    def __init__(self, board: "Board") -> None:
        self._board = board
        self._ignored = bytearray(16)
        self.chip: Any = None
        self.mode = self.byte_ns = 0

    def select_pin(self, chip: "Any") -> Pin:
        def on_change(level: int) -> None:
            if not level and self.chip is not None:
                raise RuntimeError("two chips selected on one bus")
            if self.mode not in chip.modes:
                raise RuntimeError("wrong SPI mode")
            self.chip = None if level else chip
            chip.select(not level)

        return Pin(on_change, None)

    def write(self, data: "bytes | bytearray | memoryview") -> None:
        if self.chip is self._board.nor:
            self.chip.write(data)
        else:
            self.chip.transfer(data, self._ignored)
        self._board.spend(_CALL_NS + len(data) * self.byte_ns)

    def readinto(self, into: "bytearray | memoryview") -> None:
        self.chip.readinto(into)
        self._board.spend(_CALL_NS + len(into) * self.byte_ns)

    def write_readinto(self, data: "bytes | bytearray", into: bytearray) -> None:
        self.chip.transfer(data, into)
        self._board.spend(_CALL_NS + len(data) * self.byte_ns)


class Uart:
    """`write` blocks until the last bit has left, as on the STM32. Bytes past a full buffer are lost."""

    def __init__(self, board: "Board", baud: int, parity: "int | None", room: int) -> None:
        self._board = board
        self._room = room
        self.line = (baud, {0: "E", 1: "O", None: "N"}[parity])
        self.received = b""
        self.deaf_until_ns = 0

    def receive(self, data: bytes) -> None:
        self.received = (self.received + data)[: self._room]

    def any(self) -> int:
        return len(self.received)

    def readinto(self, into: memoryview) -> int:
        count = min(len(into), len(self.received))
        into[:count] = self.received[:count]
        self.received = self.received[count:]
        return count

    def write(self, data: "bytes | memoryview") -> int:
        board = self._board
        if board.bus.byte_ns:
            board.spend(_REPLY_NS)
        if board.drive.level:
            board.sent.append((board.now_ns, bytes(data)))
        board.spend(len(data) * board.bus.byte_ns)
        self.deaf_until_ns = board.now_ns
        return len(data)


def _days_since_2000(year: int, month: int, day: int) -> int:
    years, march_month = year - 2000 - (month < 3), (month + 9) % 12
    return years * 365 + years // 4 + (153 * march_month + 2) // 5 + day + 59


class Time:
    """Ticks wrap at 2**30 and the epoch is 2000, unlike on the unix port."""

    def __init__(self, board: "Board") -> None:
        self._board = board

    def ticks_ms(self) -> int:
        return self._board.crystal_ns() // 1_000_000 % TICKS_PERIOD

    def ticks_us(self) -> int:
        return (self._board.crystal_ns() + self._board.free_silence_ns) // 1000 % TICKS_PERIOD

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2

    def sleep_ms(self, duration_ms: int) -> None:
        self._board.spend(duration_ms * 1_000_000)

    def mktime(self, fields: "Sequence[int]") -> int:
        return (
            _days_since_2000(fields[0], fields[1], fields[2]) * 86400
            + fields[3] * 3600
            + fields[4] * 60
            + fields[5]
        )

    def gmtime(self, seconds: int) -> "tuple[int, ...]":
        days, second = divmod(seconds, 86400)
        year = 2000 + days // 366
        year += days >= _days_since_2000(year + 1, 1, 1)
        month = max(month for month in range(1, 13) if _days_since_2000(year, month, 1) <= days)
        day = days - _days_since_2000(year, month, 1) + 1
        day_of_year = days - _days_since_2000(year, 1, 1) + 1
        return year, month, day, second // 3600, second // 60 % 60, second % 60, (days + 5) % 7, day_of_year


class Rtc:
    """Counts in 1/256 s on a crystal of its own, from 2015 until it is set, and through resets."""

    def __init__(self, board: "Board", error_ppm: int) -> None:
        self._board = board
        self._time = Time(board)
        self.error_ppm = error_ppm
        self._set_at_ns = self._set_to_s = 0
        self.lose_battery()

    def lose_battery(self) -> None:
        self.datetime((2015, 1, 1, 4, 0, 0, 0, 0))

    def datetime(self, fields: "Sequence[int] | None" = None) -> "tuple[int, ...] | None":
        if fields is not None:
            self._set_at_ns = self._board.now_ns
            self._set_to_s = self._time.mktime(
                (fields[0], fields[1], fields[2], fields[4], fields[5], fields[6])
            )
            return None
        elapsed_ns = self._board.now_ns - self._set_at_ns
        seconds, rest_ns = divmod(elapsed_ns + elapsed_ns // 1_000_000 * self.error_ppm, 10**9)
        date = self._time.gmtime(self._set_to_s + seconds)
        return date[:3] + (date[6] + 1,) + date[3:6] + (255 - rest_ns * 256 // 10**9,)


class _PinClass:
    IN, OUT, PULL_UP, PULL_DOWN = 0, 1, 1, 2

    def __init__(self, board: "Board") -> None:
        self._board = board

    def __call__(self, name: str, mode: int, pull: "int | None" = None, value: "int | None" = None) -> Pin:
        pin = self._board.pins[name]
        if value is not None:
            pin(value)
        return pin


class Port:
    """Stands for `machine`, `pyb`, `micropython`, `gc` and `os` at once; their names do not clash."""

    SOFT_RESET, PWRON_RESET, HARD_RESET, WDT_RESET = 0, 1, 2, 3

    def __init__(self, board: "Board") -> None:
        self._board = board
        self.Pin = _PinClass(board)

    def SPI(self, number: int, baudrate: int, polarity: int, phase: int) -> Spi:
        spi = self._board.spis[number]
        spi.mode, spi.byte_ns = 2 * polarity + phase, 8 * 10**9 // baudrate
        return spi

    def UART(self, number: int, baud: int, parity: "int | None", rxbuf: int = 64, **_: int) -> Uart:
        uart = Uart(self._board, baud, parity, rxbuf)
        if number == 6:  # the one that is wired to the transceiver
            self._board.uart = uart
        return uart

    def Timer(self, number: int, freq: int, callback: "Callable[[object], None]") -> None:
        self._board.start_timer(freq, callback)

    def RTC(self) -> Rtc:
        return self._board.rtc

    def WDT(self, timeout: int) -> "Board":
        self._board.watchdog_ns = timeout * 1_000_000
        self._board.feed()
        return self._board

    def reset(self) -> None:
        raise Restart(self.HARD_RESET)

    def reset_cause(self) -> int:
        return self._board.reset_cause

    def unique_id(self) -> bytes:
        return self._board.serial

    def urandom(self, count: int) -> bytes:
        return bytes(self._board.random(256) for _ in range(count))

    def threshold(self, allocated_bytes: int) -> None:
        """Boards share the process's heap, so this counts only where one has it to itself."""
        if self._board.has_own_heap:
            gc.threshold(allocated_bytes)  # type: ignore[attr-defined]

    def usb_mode(self, mode: str) -> None:
        """The simulated board has no USB."""

    def alloc_emergency_exception_buf(self, size: int) -> None:
        """The unix port needs none."""

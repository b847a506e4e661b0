"""One reference board in virtual time, running the main.py that ships."""

import sys

from rodsense_sim.hardware.converters import Ads1220, Max31865
from rodsense_sim.hardware.nor import Nor
from rodsense_sim.hardware.peripherals import TICKS_PERIOD, Pin, Port, Restart, Rtc, Spi, Time, Uart
from rodsense_sim.hardware.signals import Signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NEVER = 1 << 61
LOOP_NS = 1_000_000  # the main loop wakes at each system tick
_IDLE_NS = 500_000_000  # with nothing to do it is woken less often, which only saves the simulator time
_POWER_UP_NS = 300_000_000

if sys.implementation.name == "micropython":
    from micropython import heap_lock, heap_unlock
else:
    heap_lock = heap_unlock = int


class Bus:
    """The line's settings. A `byte_ns` of 0 is a wire that takes no time."""

    def __init__(self, baud: int, parity: str, byte_ns: int) -> None:
        self.line = (baud, parity)
        self.byte_ns = byte_ns


class Board:
    """Time passes only in `spend`, which is where the timer's handler interrupts, with the heap locked."""

    def __init__(
        self, main: str, bus: Bus, flash_path: str, seed: int, error_ppm: int, rtc_error_ppm: int
    ) -> None:
        self._main_source = main
        self._main: Any = None
        self.bus = bus
        self._random = seed
        self._error_ppm = error_ppm
        self.now_ns = self.free_silence_ns = self.period_ns = 0
        self.serial = Port(self).urandom(12)
        self.signals = Signals()
        self.nor = Nor(self, flash_path)
        self.rtc = Rtc(self, rtc_error_ppm)
        self.chips: dict[str, Any] = {
            "drop": Ads1220(self, self.signals.drop_nv, self.random(8000) - 4000),
            "voltage": Ads1220(self, self.signals.divided_voltage_nv, self.random(8000) - 4000),
            "probe": Max31865(self),
            "flash": self.nor,
            "rtc": self.rtc,
        }
        self.usb_power = self.has_own_heap = False
        self.sent: list[tuple[int, bytes]] = []
        self.boots: list[tuple[int, int]] = []  # the latest ones: each one's number, and when sample 0 fell
        self.reset_cause = Port.PWRON_RESET
        self.hung = False
        self._cut_ns = NEVER
        self._halt()

    def random(self, below: int) -> int:
        self._random = (self._random * 48271 + 11) % 2147483647
        return (self._random >> 3) % below

    def _halt(self) -> None:
        self.node: Any = None
        self.uart: Uart | None = None
        self._handler: Callable[[object], None] | None = None
        self._tick_ns = self._bite_ns = self._next_event_ns = NEVER
        self.watchdog_ns = self.first_tick_ns = 0
        self._in_handler = self.hung = False
        self.halted_ns = self.now_ns
        sensors, storage = Spi(self), Spi(self)
        self.spis = {1: sensors, 2: storage}
        self.drive = Pin(None, None)
        self.pins = {
            "X5": sensors.select_pin(self.chips["drop"]),
            "X1": Pin(None, self.chips["drop"].ready_level),
            "X4": sensors.select_pin(self.chips["voltage"]),
            "X2": Pin(None, self.chips["voltage"].ready_level),
            "X3": sensors.select_pin(self.chips["probe"]),
            "Y5": storage.select_pin(self.nor),
            "Y3": self.drive,
            "A9": Pin(None, lambda: int(self.usb_power)),
            "B4": Pin(None, None),
        }

    def crystal_ns(self) -> int:
        """The board's own count. It starts 100 s short of the wrap, so that every run crosses one."""
        elapsed_ns = self.now_ns - self.halted_ns
        return (TICKS_PERIOD - 100_000) * 1_000_000 + elapsed_ns + elapsed_ns // 1_000_000 * self._error_ppm

    def _plan(self) -> None:
        self._next_event_ns = min(self._tick_ns, self._cut_ns, self._bite_ns)

    def start_timer(self, frequency_hz: int, handler: "Callable[[object], None]") -> None:
        self.period_ns = 10**15 // frequency_hz // (1_000_000 + self._error_ppm)
        self._handler = handler
        self.first_tick_ns = self._tick_ns = self.now_ns + self.period_ns
        self._plan()

    def feed(self) -> None:
        self._bite_ns = self.now_ns + self.watchdog_ns
        self._plan()

    def cut_power_at(self, when_ns: int) -> None:
        self._cut_ns = when_ns
        self._plan()

    def spend(self, duration_ns: int) -> None:
        end_ns = self.now_ns + duration_ns
        while self._next_event_ns <= end_ns and not self._in_handler:
            self.now_ns = max(self.now_ns, self._next_event_ns)
            if self.now_ns >= self._cut_ns:
                raise Restart(None)
            if self.now_ns >= self._bite_ns:
                raise Restart(Port.WDT_RESET)
            self._tick_ns += self.period_ns
            self._plan()
            assert self._handler is not None
            self._in_handler = True
            heap_lock()
            try:
                self._handler(None)
            finally:
                heap_unlock()
            self._in_handler = False
        if end_ns > self.now_ns:
            self.now_ns = end_ns

    def modules(self) -> "dict[str, Any]":
        port = Port(self)
        return {"machine": port, "pyb": port, "micropython": port, "gc": port, "os": port, "time": Time(self)}

    def load_main(self) -> "dict[str, Any]":
        """main.py's names, bound to this board's hardware."""
        # MicroPython ties compiled code to the globals that it last ran with, so each board needs its own.
        self._main = self._main or compile(self._main_source, "main.py", "exec")
        replaced = {name: sys.modules.get(name) for name in self.modules()}
        sys.modules.update(self.modules())
        names: dict[str, Any] = {"__name__": "main"}
        try:
            exec(self._main, names)
        finally:
            for name, module in replaced.items():
                if module is None:
                    del sys.modules[name]
                else:
                    sys.modules[name] = module
        return names

    def power_on(self) -> None:
        if self.node is None:
            self.restart(Port.PWRON_RESET)

    def restart(self, cause: "int | None") -> None:
        """Reset the processor, or with None cut the power."""
        while True:
            self._halt()
            if cause is None:
                self._cut_ns = NEVER
                self.nor.lose_power()
                for name in ("drop", "voltage", "probe"):
                    self.chips[name].reset()
                return
            self.reset_cause = cause
            self.now_ns += _POWER_UP_NS
            self._plan()
            try:
                self.node = self.load_main()["build"]()
                self.boots = self.boots[-15:] + [(self.node.boot, self.first_tick_ns)]
                return
            except Restart as restart:
                cause = restart.args[0]

    def run_until(self, end_ns: int) -> None:
        while self.node is not None:
            try:
                while self.now_ns < end_ns:
                    more = not self.hung and self.node.step()
                    self.spend(max(0, min(LOOP_NS if more else _IDLE_NS, end_ns - self.now_ns)))
                return
            except Restart as restart:
                self.restart(restart.args[0])
        self.now_ns = max(self.now_ns, end_ns)

    def hear(self, end_ns: int, data: bytes, silence_ns: int) -> None:
        """Take bytes that ended at `end_ns`, and run on through the silence that would end their frame."""
        self.run_until(end_ns)
        uart = self.uart
        if self.node is None or uart is None or uart.deaf_until_ns >= end_ns:
            return
        uart.receive(data if uart.line == self.bus.line else bytes(byte ^ 0xA5 for byte in data))
        if self.hung:
            return
        try:
            self.node.step()
            if self.bus.byte_ns:
                self.spend(silence_ns + LOOP_NS // 2)
            else:
                self.free_silence_ns += silence_ns + LOOP_NS
            self.node.step()
        except Restart as restart:
            self.restart(restart.args[0])

"""The reference board, a pyboard v1.1. Only this file knows pins and buses."""

import os
import time

import machine
import micropython
import pyb

from rodsense_fw.ads1220 import CELL_VOLTAGE, DROP, Ads1220
from rodsense_fw.max31865 import Max31865
from rodsense_fw.node import Node
from rodsense_fw.rs485 import Rs485
from rodsense_fw.sampler import Sampler
from rodsense_fw.state import State
from rodsense_fw.w25q import W25q

PINS = {
    "drop_select": "X5",
    "drop_ready": "X1",
    "voltage_select": "X4",
    "voltage_ready": "X2",
    "probe_select": "X3",
    "flash_select": "Y5",
    "bus_drive": "Y3",
    "usb_power": "A9",
    "blue_led": "B4",
}
SENSOR_SPI = 1  # X6 clock, X7 in, X8 out; the timer handler owns it
FLASH_SPI = 2  # Y6 clock, Y7 in, Y8 out
BUS_UART = 6  # Y1 out, Y2 in
SAMPLE_TIMER = 7
WATCHDOG_MS = 8000


def _output(name: str, level: int) -> "machine.Pin":
    return machine.Pin(PINS[name], machine.Pin.OUT, value=level)


def _input(name: str, pull: int) -> "machine.Pin":
    return machine.Pin(PINS[name], machine.Pin.IN, pull)


def open_state() -> State:
    """The settings alone, which `host flash` writes over USB."""
    spi = machine.SPI(FLASH_SPI, baudrate=10500000, polarity=0, phase=0)
    return State(W25q(spi, _output("flash_select", 1), time), os.urandom)


def build() -> Node:
    micropython.alloc_emergency_exception_buf(100)
    drive = _output("bus_drive", 0)
    state = open_state()
    settings = state.settings

    spi = machine.SPI(SENSOR_SPI, baudrate=1500000, polarity=0, phase=1)
    selects = [_output(name, 1) for name in ("drop_select", "voltage_select", "probe_select")]
    drop = Ads1220(spi, selects[0], _input("drop_ready", machine.Pin.PULL_UP), DROP, time)
    voltage = None
    if settings.has_voltage_channel:
        voltage = Ads1220(spi, selects[1], _input("voltage_ready", machine.Pin.PULL_UP), CELL_VOLTAGE, time)
    sampler = Sampler(drop, voltage, Max31865(spi, selects[2], settings.probe_wires, time), time)

    # With no parity Modbus keeps the character at 11 bits by a second stop bit; one is what masters send.
    parity = {ord("E"): 0, ord("O"): 1}.get(settings.parity)
    uart = machine.UART(BUS_UART, settings.baud, bits=8, parity=parity, stop=1, rxbuf=1024, timeout=0)
    causes = (machine.SOFT_RESET, machine.PWRON_RESET, machine.HARD_RESET, machine.WDT_RESET)
    cause = machine.reset_cause()
    usb_power = _input("usb_power", machine.Pin.PULL_DOWN)
    node = Node(
        state,
        sampler,
        Rs485(uart, drive, settings.baud, time),
        time,
        pyb.RTC(),
        _output("blue_led", 0),
        machine.unique_id(),
        causes.index(cause) if cause in causes else len(causes),
        machine.reset,
        # A watchdog cannot be stopped and would reset the board in the middle of a copy. USB means the bench.
        lambda: None if usb_power() else machine.WDT(timeout=WATCHDOG_MS),
    )
    pyb.Timer(SAMPLE_TIMER, freq=10, callback=sampler.tick)  # a pyb.Timer's callback is a hard interrupt
    node.start()
    return node


if __name__ == "__main__":
    board = build()
    while True:
        board.step()
        time.sleep_ms(1)  # until the next system tick; machine.idle() would wake for every byte on the bus

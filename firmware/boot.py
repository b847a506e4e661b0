"""Runs before main.py."""

import machine
import pyb

pyb.usb_mode("VCP")  # a disk that a laptop mounts can damage the file system

# Until main.py takes the watchdog over, so that even a failed import ends in a reset. A9 senses USB power.
if not machine.Pin("A9", machine.Pin.IN, machine.Pin.PULL_DOWN)():
    machine.WDT(timeout=30000)

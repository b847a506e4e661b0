"""Runs before main.py."""

import gc

import machine
import pyb

pyb.usb_mode("VCP")  # a disk that a laptop mounts can damage the file system

# Collecting early keeps what lives on in the heap's low holes, and so leaves room for a buffer after weeks.
gc.threshold(4096)

# Until main.py takes the watchdog over, so that even a failed import ends in a reset. A9 senses USB power.
if not machine.Pin("A9", machine.Pin.IN, machine.Pin.PULL_DOWN)():
    machine.WDT(timeout=30000)

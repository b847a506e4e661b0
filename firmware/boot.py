"""Runs before main.py. USB is a serial port only: a disk that a laptop mounts can damage the file system."""

import pyb

pyb.usb_mode("VCP")

"""What board and host must agree on. Runs unchanged on MicroPython and CPython."""

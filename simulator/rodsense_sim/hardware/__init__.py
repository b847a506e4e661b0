"""The board's chips at register level. This package runs on MicroPython too, beside the firmware."""

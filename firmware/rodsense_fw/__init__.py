"""The board: drivers, sampling, flash log, Modbus server and model slots."""

VERSION = "0.1.0"

"""The board: drivers, sampling, flash log, Modbus server and model slots."""

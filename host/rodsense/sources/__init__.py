"""Signals from beyond the bus: a VISA voltmeter, and the pot controller over Modbus TCP."""

from rodsense.sources.meter import read_meter
from rodsense.sources.polling import Context, ContextSources

__all__ = ["Context", "ContextSources", "read_meter"]

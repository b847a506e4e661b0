"""Historians' and DAQ cards' exports, from the file into the store."""

from rodsense.importing.report import ImportReport
from rodsense.importing.trend import import_trend

__all__ = ["ImportReport", "import_trend"]

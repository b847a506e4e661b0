"""The one reader of lab sheets, trend exports and tables, and the one CSV writer."""

from rodsense.tables.batch import LeftOut
from rodsense.tables.table import Table, read_table
from rodsense.tables.writing import iso_times, write_csv

__all__ = ["LeftOut", "Table", "iso_times", "read_table", "write_csv"]

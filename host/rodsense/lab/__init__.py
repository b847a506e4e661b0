"""The lab's sheets of bath samples."""

from rodsense.lab.merging import read_sheets
from rodsense.lab.samples import LabResults, LabSample, Rejected

__all__ = ["LabResults", "LabSample", "Rejected", "read_sheets"]

"""Self-contained HTML reports: of a training run, and of a shift or a week."""

from rodsense.reports.training_page import write_training_report

__all__ = ["write_training_report"]

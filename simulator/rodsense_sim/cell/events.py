"""What happened to the cell, and when: the truth that alarms and statuses are scored against."""

from dataclasses import dataclass
from enum import StrEnum


class EventKind(StrEnum):
    ANODE_EFFECT = "anode effect"
    ANODE_CHANGE = "anode change"
    TAPPING = "tapping"
    BEAM_MOVE = "beam move"
    BLOCKED_FEEDER = "blocked feeder"
    FEED_FAILURE = "feed failure"


@dataclass
class Event:
    """Times are seconds since the simulation began."""

    kind: EventKind
    start_s: int
    end_s: int
    index: int | None = None  # which anode or feeder

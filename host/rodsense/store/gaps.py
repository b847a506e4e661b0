"""Stretches that can no longer be fetched, or that no board measured."""

import math
import sqlite3
from dataclasses import dataclass

import numpy as np

from rodsense.site import Site
from rodsense.store.blocks import SHAPES, moments, signal_rows, unpack_blocks
from rodsense.store.database import reading
from rodsense.store.stints import Stint, rod_stints
from rodsense_core import records
from rodsense_core.minute import MINUTE_S
from rodsense_core.registers import FRAMES, JOURNAL

STREAM_NAMES = {FRAMES: "frames", JOURNAL: "summaries"}
SAMPLES = {FRAMES: records.BATCH_FRAMES, JOURNAL: records.MINUTE_FRAMES}


@dataclass(frozen=True)
class Gap:
    """`what` is "frames" or "summaries". A time is NaN where it cannot be known."""

    what: str
    start_utc_s: float
    end_utc_s: float
    reason: str


def _neighbour(
    connection: sqlite3.Connection, board: int, stream: int, number: int, later: bool
) -> int | None:
    """The moment of the nearest stored record before `number`, or from it on."""
    per_block = SHAPES[stream][0]
    side = ">= ? ORDER BY block" if later else "<= ? ORDER BY block DESC"
    query = f"SELECT block, data FROM blocks WHERE board = ? AND stream = ? AND block {side}"
    for block, data in connection.execute(query, (board, stream, number // per_block)):
        rows = unpack_blocks(stream, [data])
        on_side = (block * per_block + np.arange(per_block) >= number) == later
        if len(found := moments(stream, rows[signal_rows(stream, rows) & on_side])):
            return int(found[0] if later else found[-1] + SAMPLES[stream])
    return None


def _lost(connection: sqlite3.Connection, board: int, stints: dict[int, Stint]) -> list[Gap]:
    def utc_s(moment: int | None) -> float:
        stint = stints.get(moment >> 32) if moment else None
        return stint.utc_s(moment & 0xFFFFFFFF) if stint and moment else math.nan

    gaps = []
    query = "SELECT stream, start, stop, reason FROM lost WHERE board = ?"
    for stream, start, stop, reason in connection.execute(query, (board,)).fetchall():
        before = _neighbour(connection, board, stream, start, later=False)
        after = _neighbour(connection, board, stream, stop, later=True)
        # A slot that would not take a write costs no record. One torn by a power cut is part of its outage.
        if before != after and (stop - start > 1 or not (before and after) or before >> 32 == after >> 32):
            gaps.append(Gap(STREAM_NAMES[stream], utc_s(before), utc_s(after), reason))
    return gaps


def _last_sample(connection: sqlite3.Connection, stint: Stint, stream: int) -> int:
    """Where the last stored record of a boot ends."""
    found = connection.execute(
        "SELECT data FROM blocks WHERE board = ? AND stream = ? AND first_moment < ? "
        "ORDER BY last_moment DESC LIMIT 1",
        (stint.board, stream, stint.boot + 1 << 32),
    )
    rows = unpack_blocks(stream, [data for (data,) in found])
    samples = moments(stream, rows[signal_rows(stream, rows)]) - (stint.boot << 32)
    return int((samples[(samples >= 0) & (samples < 1 << 32)] + SAMPLES[stream]).max(initial=0))


def recorded_gaps(site: Site, rod_name: str) -> list[Gap]:
    """What the rod's boards had lost when they were asked, and the times between their boots."""
    with reading(site.folder) as connection:
        if connection is None:
            return []
        stints = rod_stints(connection, rod_name)
        gaps = []
        for board in {stint.board for stint in stints}:
            gaps += _lost(connection, board, {stint.boot: stint for stint in stints if stint.board == board})
        covered_s = math.inf
        for stint in (stint for stint in stints if stint.clock):
            start_s = stint.utc_s(0)
            explained = any(
                gap.start_utc_s < start_s < gap.end_utc_s for gap in gaps if gap.what == "summaries"
            )
            if start_s - covered_s > 1 and not explained:
                what = "summaries" if start_s - covered_s >= MINUTE_S else "frames"
                gaps.append(Gap(what, covered_s, start_s, "the board was off or restarting"))
            end_s = stint.utc_s(max(_last_sample(connection, stint, stream) for stream in SHAPES))
            covered_s = end_s if math.isinf(covered_s) else max(covered_s, end_s)
    return sorted(gaps, key=lambda gap: np.nan_to_num(gap.end_utc_s, nan=math.inf))

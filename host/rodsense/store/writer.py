"""Putting fetched records into the store. Records and the note that they were fetched commit together."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from rodsense.store.blocks import SHAPES, moments, pack_block, signal_rows, unpack_blocks
from rodsense_core import records
from rodsense_core.registers import JOURNAL


class Writer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._records: defaultdict[tuple[int, int, int], dict[int, bytes]] = defaultdict(dict)
        self._settled: defaultdict[tuple[int, int], list[range]] = defaultdict(list)

    def cell(self, seen: bytes) -> bytes:
        """The cell that this store is of: the first that a board named."""
        self._connection.execute("INSERT OR IGNORE INTO facts VALUES ('cell', ?)", (seen,))
        return bytes(self._connection.execute("SELECT value FROM facts WHERE name = 'cell'").fetchone()[0])

    def board(self, serial: str, log_id: int) -> int:
        key = (serial, log_id)
        self._connection.execute("INSERT OR IGNORE INTO boards (serial, log_id) VALUES (?, ?)", key)
        query = "SELECT id FROM boards WHERE serial = ? AND log_id = ?"
        return int(self._connection.execute(query, key).fetchone()[0])

    def place_boot(self, board: int, boot: int, rod: str | None) -> None:
        self._connection.execute("INSERT OR IGNORE INTO boots VALUES (?, ?, ?)", (board, boot, rod))

    def place_running_boot(self, board: int, boot: int, rod: str, site_rods: list[str]) -> None:
        """If the boot was stored under a name that the site no longer has, that rod was renamed."""
        execute = self._connection.execute
        before = execute("SELECT rod FROM boots WHERE board = ? AND boot = ?", (board, boot)).fetchone()
        if before and before[0] is not None and before[0] not in site_rods:
            execute("UPDATE boots SET rod = ? WHERE rod = ?", (rod, before[0]))
        execute("INSERT OR REPLACE INTO boots VALUES (?, ?, ?)", (board, boot, rod))

    def settled(self, board: int, stream: int) -> list[range]:
        self.commit()
        query = "SELECT start, stop FROM settled WHERE board = ? AND stream = ? ORDER BY start"
        return [range(*row) for row in self._connection.execute(query, (board, stream))]

    def _settle(self, board: int, stream: int, numbers: range) -> None:
        runs = self._settled[board, stream]
        if runs and runs[-1].stop == numbers.start:
            numbers = range(runs.pop().start, numbers.stop)
        runs.append(numbers)

    def add(self, board: int, stream: int, first: int, fetched: list[bytes]) -> None:
        for number, record in enumerate(fetched, first):
            block, row = divmod(number, SHAPES[stream][0])
            self._records[board, stream, block][row] = record
            if stream == JOURNAL and record[0] >> 4 != records.SUMMARY:
                self._connection.execute(
                    "INSERT OR IGNORE INTO events VALUES (?, ?, ?)", (board, number, record)
                )
        self._settle(board, stream, range(first, first + len(fetched)))

    def add_lost(self, board: int, stream: int, numbers: range, reason: str) -> None:
        key = (board, stream, numbers.start, reason)
        longer = "UPDATE lost SET stop = ? WHERE board = ? AND stream = ? AND stop = ? AND reason = ?"
        if not self._connection.execute(longer, (numbers.stop, *key)).rowcount:
            self._connection.execute(
                "INSERT INTO lost VALUES (?, ?, ?, ?, ?)", (*key[:3], numbers.stop, reason)
            )
        self._settle(board, stream, numbers)

    def add_context(self, utc_s: float, values: Mapping[str, float]) -> None:
        rows = [(name, utc_s, None if math.isnan(value) else value) for name, value in values.items()]
        self._connection.executemany("INSERT OR IGNORE INTO context VALUES (?, ?, ?)", rows)

    def _write_block(self, key: tuple[int, int, int], added: dict[int, bytes]) -> None:
        stream, execute = key[1], self._connection.execute
        stored = execute(
            "SELECT data FROM blocks WHERE board = ? AND stream = ? AND block = ?", key
        ).fetchone()
        block = unpack_blocks(stream, [stored[0]]) if stored else np.zeros(SHAPES[stream], np.uint8)
        block[list(added)] = np.frombuffer(b"".join(added.values()), np.uint8).reshape(len(added), -1)
        held = moments(stream, block[signal_rows(stream, block)]).tolist() or [None]
        # A replaced row moves to the table's end, so no growing block lies among the finished ones.
        execute(
            "INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?)",
            (*key, held[0], held[-1], pack_block(stream, block)),
        )

    def _write_settled(self, board: int, stream: int, numbers: range) -> None:
        touching = self._connection.execute(
            "SELECT start, stop FROM settled WHERE board = ? AND stream = ? AND start <= ? AND stop >= ?",
            (board, stream, numbers.stop, numbers.start),
        ).fetchall()
        start, stop = (
            min([numbers.start] + [run[0] for run in touching]),
            max([numbers.stop] + [run[1] for run in touching]),
        )
        self._connection.execute(
            "DELETE FROM settled WHERE board = ? AND stream = ? AND start BETWEEN ? AND ?",
            (board, stream, start, stop),
        )
        self._connection.execute("INSERT INTO settled VALUES (?, ?, ?, ?)", (board, stream, start, stop))

    def commit(self) -> None:
        """What is not committed when the process dies is still on the boards, and is fetched again."""
        try:
            with self._connection:
                for key, added in self._records.items():
                    self._write_block(key, added)
                for (board, stream), runs in self._settled.items():
                    for numbers in runs:
                        self._write_settled(board, stream, numbers)
        finally:  # a rollback also takes the boots and events that these need
            self._records.clear()
            self._settled.clear()

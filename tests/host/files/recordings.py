"""A recorder's store, made without a bus."""

import struct

import numpy as np

from rodsense.store.blocks import BATCH
from rodsense.store.database import writing
from rodsense.store.writer import Writer
from rodsense_core import records
from rodsense_core.minute import NAN, Estimate, Minute
from rodsense_core.registers import FRAMES, JOURNAL

RESISTANCE_UOHM = 0.1875


def store_recording(site, rod, start_utc_s, minutes, noise=0.0, boot=1):
    """About 8 kA and 4.2 V with no context. With no start, the board never learns the time."""
    random = np.random.default_rng(boot)
    batches = np.zeros(minutes * records.MINUTE_FRAMES // records.BATCH_FRAMES, BATCH)
    batches["tag"] = records.tag(records.BATCH, boot)
    batches["sample"] = np.arange(len(batches)) * records.BATCH_FRAMES
    batches["gain"] = 1
    batches["rod_temperature_c"] = 90 + noise * random.normal(0, 10, len(batches))
    batches["rod_resistance_uohm"] = RESISTANCE_UOHM * (1 + 0.003 * (batches["rod_temperature_c"] - 90))
    for name in ("line_current_ka", "feed_kg_h", "beam_mm"):
        batches[name] = records.MISSING
    wobble = 1 + noise * random.normal(size=(2, *batches["frames"].shape))
    drop = np.rint(records.DROP_ZERO + wobble[0] * 8000 * RESISTANCE_UOHM / records.DROP_STEP_UV).astype(int)
    voltage = np.rint(wobble[1] * 4.2 / records.VOLTAGE_STEP_V).astype(int)
    batches["frames"]["drop_low"], batches["frames"]["voltage_low"] = drop & 0xFFFF, voltage & 0xFFFF
    batches["frames"]["shared"] = drop >> 16 << 3 | voltage >> 16

    minute, estimate = Minute(8000, 4.2, 90, NAN), Estimate(2.5, 0.2)
    journal = [records.pack_summary(boot, index, 0, minute, estimate, 7) for index in range(minutes)]
    if start_utc_s is not None:
        tag = records.tag(records.ANCHOR, boot, records.FROM_MASTER | records.CONFIRMED)
        journal.insert(
            0, struct.pack(records.ANCHOR_FORMAT, tag, 0, 0, 0, 1, 0, int(start_utc_s), 0, 0, 0, 0)
        )
    with writing(site.folder) as connection:
        writer = Writer(connection)
        board = writer.board(f"{rod}-{boot}", 1)
        writer.place_boot(board, boot, rod)
        writer.add(board, JOURNAL, 0, journal)
        writer.add(board, FRAMES, 0, [batch.tobytes() for batch in batches])
        writer.commit()

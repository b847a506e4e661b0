"""What a board must remember: its settings and which models it holds. A change is all or nothing.

Two sectors take turns. The new state goes to the one not in use, and counts once its CRC is whole.
"""

import struct
from binascii import crc32

from rodsense_core.settings import SETTINGS_BYTES, Settings, unpack_settings
from rodsense_fw.layout import LAYOUT_VERSION, STATE_SECTORS
from rodsense_fw.w25q import SECTOR_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeAlias

    from rodsense_fw.w25q import W25q

    Slot: TypeAlias = tuple[int, int, int]  # first sector, length, CRC-32

EMPTY_SLOT = (0, 0, 0)

# layout version, generation, log id, configured, running slot, previous slot; then the settings and a CRC-32
_HEADER = ">BIIBHIIHII"
_HEADER_BYTES = 30


class State:
    def __init__(self, flash: "W25q", random_bytes: "Callable[[int], bytes]") -> None:
        self.flash = flash
        self._random_bytes = random_bytes
        self._generation = 0
        self.log_id = 0
        self.configured = False
        self.settings = Settings()
        self.model = self.previous_model = EMPTY_SLOT
        for sector in STATE_SECTORS:
            self._load(sector)
        if not self._generation:
            # A wiped or replaced chip numbers its boots and records anew, so it must look like a new log.
            self.log_id = self.random_word()
            self._save(self.settings, False, EMPTY_SLOT, EMPTY_SLOT)

    def random_word(self) -> int:
        return int.from_bytes(self._random_bytes(4), "big")

    def _load(self, sector: int) -> None:
        record = bytearray(_HEADER_BYTES + SETTINGS_BYTES + 4)
        self.flash.read(sector * SECTOR_BYTES, record)
        field = struct.unpack_from(_HEADER, record)
        whole = crc32(record[:-4]) == int.from_bytes(record[-4:], "big")
        if whole and field[0] == LAYOUT_VERSION and field[1] > self._generation:
            self._generation, self.log_id, self.configured = field[1], field[2], bool(field[3])
            self.model = (field[4], field[5], field[6])
            self.previous_model = (field[7], field[8], field[9])
            self.settings = unpack_settings(bytes(record[_HEADER_BYTES:-4]))

    def _save(self, settings: Settings, configured: bool, model: "Slot", previous: "Slot") -> bool:
        generation = self._generation + 1
        sector = STATE_SECTORS[generation % 2]
        header = (LAYOUT_VERSION, generation, self.log_id, int(configured)) + model + previous
        record = struct.pack(_HEADER, *header) + settings.pack()
        self.flash.start_erase(sector * SECTOR_BYTES)
        self.flash.program(sector * SECTOR_BYTES, record + struct.pack(">I", crc32(record)))
        self._load(sector)
        return self._generation == generation

    def save_settings(self, settings: Settings) -> bool:
        # One cell's or rod's model would be confidently wrong on another.
        if (settings.cell, settings.address) != (self.settings.cell, self.settings.address):
            return self._save(settings, True, EMPTY_SLOT, EMPTY_SLOT)
        return self._save(settings, True, self.model, self.previous_model)

    def save_models(self, model: "Slot", previous: "Slot") -> bool:
        return self._save(self.settings, self.configured, model, previous)

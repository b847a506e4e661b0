"""A ring of numbered records on NOR flash that survives a power cut at any moment.

Record n lies in slot n modulo the ring's size, behind its number and before a CRC-32 of both. A torn write
or a half-done erase therefore reads as no record, never as a wrong one.
"""

import struct
from binascii import crc32

from rodsense_core.native import const
from rodsense_fw.w25q import PAGE_BYTES, SECTOR_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_fw.w25q import W25q

_MOST_WAITING = const(4)
_SKIPPABLE_SECTORS = const(2)


class Ring:
    """`head` is the number that follows the newest record. No number below it is ever given out again."""

    def __init__(self, flash: "W25q", first_sector: int, sectors: int, record_bytes: int) -> None:
        self._flash = flash
        self._start = first_sector * SECTOR_BYTES
        self._sectors = sectors
        self.record_bytes = record_bytes
        self._slot = memoryview(bytearray(record_bytes + 8))
        self._per_page = PAGE_BYTES // len(self._slot)
        self._per_sector = self._per_page * (SECTOR_BYTES // PAGE_BYTES)
        self._capacity = self._per_sector * sectors
        self._erased_for = -1
        self.waiting: list[bytes] = []
        self.head = self._next = self._find_head()

    def _address(self, number: int) -> int:
        slot = number % self._capacity
        return self._start + slot // self._per_page * PAGE_BYTES + slot % self._per_page * len(self._slot)

    def _newest_sector_start(self) -> int:
        """The highest number that heads a sector, or 0."""
        label = bytearray(4)
        ceiling = 0xFFFFFFFF
        while True:
            newest = 0
            for sector in range(self._sectors):
                self._flash.read(self._start + sector * SECTOR_BYTES, label)
                if label[0] != 0xFF:
                    number = int.from_bytes(label, "big")
                    if newest < number < ceiling and number % self._capacity == sector * self._per_sector:
                        newest = number
            if newest == 0 or self.read(newest) is not None:
                return newest
            ceiling = newest

    def _find_head(self) -> int:
        number = head = self._newest_sector_start()
        # Go on past slots that would not take a write, as far as `flush` would have gone.
        while number < self._skip_limit(head):
            number += 1
            if self.read(number - 1) is not None:
                head = number
        # A torn slot cannot be written again. At a sector's start that is no matter: it is erased first.
        blank = b"\xff" * len(self._slot)
        if head % self._per_sector:
            for number in range(head, head - head % self._per_sector + self._per_sector):
                self._flash.read(self._address(number), self._slot)
                if self._slot != blank:
                    head = number + 1
        return head

    def _skip_limit(self, head: int) -> int:
        return (head // self._per_sector + 1 + _SKIPPABLE_SECTORS) * self._per_sector

    def oldest(self) -> int:
        return max(0, (self._next // self._per_sector + 1) * self._per_sector - self._capacity)

    def read(self, number: int) -> "memoryview | None":
        """The record, valid until the next call, or None if the ring does not hold it whole."""
        slot = self._slot
        self._flash.read(self._address(number), slot)
        if struct.unpack_from(">I", slot)[0] != number or struct.unpack(">I", slot[-4:])[0] != crc32(
            slot[:-4]
        ):
            return None
        return slot[4:-4]

    def append(self, record: "bytes | bytearray") -> None:
        if len(self.waiting) == _MOST_WAITING:  # only with a failed chip, which the status shows
            self.waiting.pop(0)
        self.waiting.append(bytes(record))

    def flush(self) -> None:
        """Start one erase or write one record, if the chip is free."""
        if not self.waiting or self._flash.busy():
            return
        if self._next == self._skip_limit(self.head):
            # A chip that takes nothing must not have its history erased sector by sector.
            self._next -= _SKIPPABLE_SECTORS * self._per_sector
            self._erased_for = -1
        number = self._next
        if number % self._per_sector == 0 and self._erased_for != number:
            self._erased_for = number
            self._flash.start_erase(self._address(number))
            return
        slot = self._slot
        struct.pack_into(">I", slot, 0, number)
        slot[4:-4] = self.waiting[0]
        struct.pack_into(">I", slot, len(slot) - 4, crc32(slot[:-4]))
        was_faulty = self._flash.faulty
        self._next += 1
        if self._flash.program(self._address(number), slot):
            self.head = self._next
        elif not was_faulty:
            return  # one bad slot costs no record: the next gets a try
        self.waiting.pop(0)

    def drain(self) -> None:
        while self.waiting:
            self._flash.wait()
            self.flush()

"""The Modbus CRC (MODBUS over Serial Line V1.02, section 6.2.2)."""

from array import array

from rodsense_core.native import micropython, ptr8, ptr16


def _remainder(crc: int) -> int:
    for _ in range(8):
        crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return crc


_TABLE = array("H", (_remainder(byte) for byte in range(256)))


@micropython.viper
def _crc16(data: ptr8, start: int, stop: int, table: ptr16) -> int:
    crc = 0xFFFF
    while start < stop:
        crc = (crc >> 8) ^ table[(crc ^ data[start]) & 0xFF]
        start += 1
    return crc


def crc16(data: "bytes | bytearray | memoryview", start: int, stop: int) -> int:
    """The CRC of data[start:stop]. It is 0 over a whole frame, its own CRC included."""
    return _crc16(data, start, stop, _TABLE)

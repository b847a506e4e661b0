"""The ADS1220 (TI SBAS501) and the MAX31865, as an SPI master sees them. Nothing here allocates."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from rodsense_sim.hardware.board import Board

_RATES = (20, 45, 90, 175, 330, 600, 1000, 1000)


class Ads1220:
    modes = (1,)

    def __init__(self, board: "Board", input_nv: "Callable[[int], int]", offset_nv: int) -> None:
        self._board = board
        self._input_nv = input_nv
        self._offset_nv = offset_nv
        self._registers = bytearray(4)
        self._result = self._converting = 0
        self._done_ns = -1
        self._fresh = False
        self.silent = False
        self.reset()

    def reset(self) -> None:
        """As at power-up: registers cleared, and one conversion made."""
        for index in range(4):
            self._registers[index] = 0
        self._fresh = False
        self._start()

    def _start(self) -> None:
        self._settle()
        now_ns, first = self._board.now_ns, self._registers[0]
        inputs = first >> 4
        nv = self._input_nv(now_ns) if inputs in (0, 6) else 0
        gain = 1 << (first >> 1 & 7)
        code = (((-nv if inputs == 6 else nv) + self._offset_nv) * gain * 4096 + 500_000) // 1_000_000
        self._converting = max(-0x800000, min(0x7FFFFF, code)) & 0xFFFFFF
        # The slowest that the chip's own oscillator may be, plus its start-up.
        self._done_ns = now_ns + 1_020_200_000 // _RATES[self._registers[1] >> 5] + 50_000

    def _settle(self) -> None:
        if 0 <= self._done_ns <= self._board.now_ns:
            self._result, self._fresh, self._done_ns = self._converting, True, -1

    def ready_level(self) -> int:
        self._settle()
        return 0 if self._fresh and not self.silent else 1

    def select(self, selected: bool) -> None:
        """Each transfer holds whole commands, so a select has nothing to end."""

    def transfer(self, data: "bytes | bytearray | memoryview", into: "bytearray | memoryview") -> None:
        at, end, registers = 0, len(data), self._registers
        if self.silent:
            for index in range(end):
                into[index] = 0xFF
            return
        while at < end:
            command = data[at]
            at += 1
            if command & 0xF0 == 0x10:  # the old result again, if no new one exists
                self._settle()
                into[at] = self._result >> 16
                into[at + 1] = self._result >> 8 & 0xFF
                into[at + 2] = self._result & 0xFF
                self._fresh = False
                at += 3
            elif command & 0xF0 in (0x20, 0x40):
                register = command >> 2 & 3
                last = register + (command & 3)
                while register <= last:
                    if command & 0x20:
                        into[at] = registers[register]
                    else:
                        registers[register] = data[at]
                    register += 1
                    at += 1
            elif command & 0xFE == 0x08:
                self._start()
                self._fresh = False
            elif command & 0xFE == 0x06:
                self.reset()


class Max31865:
    modes = (1, 3)

    def __init__(self, board: "Board") -> None:
        self._board = board
        self._registers = bytearray(8)
        self._first_result_ns = 0
        self.silent = False
        self.reset()

    def reset(self) -> None:
        self._registers[:] = b"\0\0\0\xff\xff\0\0\0"

    def select(self, selected: bool) -> None:
        """Each transfer holds one whole command."""

    def _convert(self) -> None:
        registers, now_ns = self._registers, self._board.now_ns
        if registers[0] & 0xC0 == 0xC0 and now_ns >= self._first_result_ns:
            code = min(0x7FFF, (self._board.signals.probe_uohm(now_ns) * 32768 + 215_000_000) // 430_000_000)
            if code >= (registers[3] << 8 | registers[4]) >> 1:
                registers[7] |= 0x80
            registers[1] = code >> 7
            registers[2] = code << 1 & 0xFF | (registers[7] != 0)

    def transfer(self, data: "bytes | bytearray | memoryview", into: "bytearray | memoryview") -> None:
        registers = self._registers
        self._convert()
        for index in range(1, len(data)):
            address = (data[0] + index - 1) & 7
            if self.silent:
                into[index] = 0xFF
            elif not data[0] & 0x80:
                into[index] = registers[address]
            elif address == 0:
                if data[index] & 0x02:
                    registers[7] = 0
                    registers[2] &= 0xFE
                if data[index] & ~registers[0] & 0x40:
                    self._first_result_ns = self._board.now_ns + 73_000_000
                registers[0] = data[index] & 0xFD
            elif 3 <= address <= 6:
                registers[address] = data[index]

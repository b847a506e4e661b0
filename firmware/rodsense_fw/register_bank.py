"""What each register means to the board. rodsense_core.registers has the map."""

import struct
from array import array

from rodsense_core import records, registers
from rodsense_core.crc import crc16
from rodsense_core.registers import DEVICE_BUSY, DEVICE_FAILURE, ILLEGAL_ADDRESS, ILLEGAL_VALUE
from rodsense_core.settings import SETTINGS_BYTES, unpack_settings
from rodsense_fw import VERSION
from rodsense_fw.context import VALUES
from rodsense_fw.modbus import Refusal
from rodsense_fw.timekeeper import EARLIEST_UTC_S, LATEST_UTC_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_fw.node import Node

# The first register of each block that can be read, and its length.
_READABLE = (
    (registers.TIME, 4),
    (registers.CONTEXT, 2 * VALUES),
    (registers.BLINK, 1),
    (registers.SETTINGS, SETTINGS_BYTES // 2),
    (registers.WINDOW, 125),
    (registers.EVALUATE, 3),
    (registers.UPLOADED, 1),
)


class RegisterBank:
    def __init__(self, node: "Node", serial: bytes) -> None:
        self._node = node
        self._serial = serial
        self.identity = (b"rodsense", b"rod board", VERSION.encode())
        self._key = node.state.random_word()
        self._last_command = b""
        self._stream = self._cursor = 0
        self._result = bytes(6)

    def read_input(self, register: int, into: memoryview) -> None:
        if register + len(into) // 2 > registers.INPUT_REGISTERS:
            raise Refusal(ILLEGAL_ADDRESS)
        node = self._node
        meter, estimator, previous = node.meter, node.estimator, node.state.previous_model
        estimate = node.estimate()
        block = struct.pack(
            registers.INPUTS_FORMAT,
            estimate.alumina_wt_pct,
            meter.current_a,
            meter.temperature_c,
            meter.voltage_v,
            node.board_status() | meter.faults() | estimate.status,
            meter.resistance_uohm,
            estimate.band_wt_pct,
            meter.drop_uv,
            max(0, meter.taken - 1),
            registers.PROTOCOL_VERSION,
            estimator.model_id,
            node.state.log_id,
            node.boot,
            node.frames.oldest(),
            node.frames.head,
            node.journal.oldest(),
            node.journal.head,
            self._key,
            node.timekeeper.rtc_ms() // 1000,
            node.reset_cause,
            records.model_id(previous[2]) if previous[1] else 0,
            estimator.image_crc32,
            self._serial,
            node.minute_current_a,
            (registers.REPLAYING if estimator.replaying else 0)
            | (registers.ON_TRIAL if node.models.trial else 0),
        )
        into[:] = block[2 * register : 2 * register + len(into)]

    def check_readable(self, register: int, count: int) -> int:
        """The block that holds all these holding registers."""
        for start, length in _READABLE:
            if start <= register and register + count <= start + length:
                if start == registers.WINDOW and (
                    register != start or 2 * count < registers.WINDOW_HEADER_BYTES
                ):
                    break
                return start
        raise Refusal(ILLEGAL_ADDRESS)

    def read_holding(self, register: int, into: memoryview) -> None:
        node, start = self._node, self.check_readable(register, len(into) // 2)
        if start == registers.WINDOW:
            self._fill_window(into)
            return
        if start == registers.TIME:
            seconds, milliseconds = divmod(node.timekeeper.rtc_ms(), 1000)
            block = struct.pack(registers.TIME_FORMAT, seconds, milliseconds, 0)
        elif start == registers.CONTEXT:
            block = struct.pack(">ffff", *node.meter.context.values)
        elif start == registers.BLINK:
            block = struct.pack(">H", max(0, node.blink_until - node.meter.taken + 9) // 10)
        elif start == registers.SETTINGS:
            block = node.state.settings.pack()
        elif start == registers.UPLOADED:
            block = struct.pack(">H", node.models.uploaded)
        else:
            block = self._result
        at = 2 * (register - start)
        into[:] = block[at : at + len(into)]

    def _fill_window(self, into: memoryview) -> None:
        node = self._node
        if node.state.flash.busy():
            raise Refusal(DEVICE_BUSY)
        ring = node.journal if self._stream == registers.JOURNAL else node.frames
        at, count = registers.WINDOW_HEADER_BYTES, 0
        while at + ring.record_bytes <= len(into) and self._cursor + count < ring.head:
            record = ring.read(self._cursor + count)
            if record is None:
                # The master takes a missing record as lost for good, so a silent chip must not pass for that.
                if not node.state.flash.answers():
                    raise Refusal(DEVICE_FAILURE)
                break
            into[at : at + len(record)] = record
            at += len(record)
            count += 1
        into[at:] = bytes(len(into) - at)
        left = max(0, min(255, ring.head - self._cursor))
        struct.pack_into(registers.WINDOW_FORMAT, into, 0, self._cursor, count, left, 0)
        struct.pack_into(">I", into, 6, registers.window_check(node.state.log_id, self._stream, into))

    def write(self, register: int, data: memoryview, broadcast: bool) -> None:
        node, length = self._node, len(data)
        offset = register - registers.CONTEXT
        if register == registers.TIME and length in (4, 6, 8):
            seconds, milliseconds, confirmed = struct.unpack(
                registers.TIME_FORMAT, bytes(data) + bytes(8 - length)
            )
            if not EARLIEST_UTC_S <= seconds < LATEST_UTC_S or milliseconds > 999:
                raise Refusal(ILLEGAL_VALUE)
            node.timekeeper.hear_master(seconds * 1000 + milliseconds, confirmed == 1, node.position_ms())
        elif offset >= 0 and offset % 2 == 0 and length % 4 == 0 and offset * 2 + length <= 4 * VALUES:
            for index in range(length // 4):
                value = struct.unpack_from(">f", data, 4 * index)[0]
                node.meter.context.put(offset // 2 + index, value, node.meter.taken)
        elif register == registers.BLINK and length == 2:
            node.blink_until = node.meter.taken + 10 * (data[0] << 8 | data[1])
        elif register >= registers.UPLOAD:
            node.frames.drain()  # frames come before an erase of ours
            node.models.upload(2 * (register - registers.UPLOAD), data)
            node.models.note_activity(node.meter.taken)
        elif broadcast:
            raise Refusal(ILLEGAL_ADDRESS)
        elif register == registers.WINDOW and length == 10:
            log_id, stream, cursor = struct.unpack(registers.CURSOR_FORMAT, data)
            if log_id != node.state.log_id or stream > registers.JOURNAL:  # the master means another board
                raise Refusal(ILLEGAL_VALUE)
            self._stream, self._cursor = stream, cursor
        elif register == registers.EVALUATE and length >= 4:
            self._evaluate(data)
        elif register == registers.COMMAND and length >= 6:
            self._command(bytes(data))
        else:
            raise Refusal(ILLEGAL_ADDRESS)

    def _evaluate(self, question: memoryview) -> None:
        words = struct.unpack(">" + "H" * (len(question) // 2), question)
        try:
            total = self._node.estimator.predictor.evaluate(words[0], array("H", words[1:]))
        except ValueError:
            raise Refusal(ILLEGAL_VALUE)  # noqa: B904 (MicroPython warns of chained exceptions)
        self._result = struct.pack(registers.RESULT_FORMAT, crc16(question, 0, len(question)), total)

    def _command(self, command: bytes) -> None:
        """Only a master that has just read the key can change anything, and each key works once."""
        if command == self._last_command:
            return  # our reply was lost; it is done already
        node, models = self._node, self._node.models
        key, operation = struct.unpack_from(registers.COMMAND_FORMAT, command)
        argument = command[6:]
        if key != self._key:
            raise Refusal(ILLEGAL_VALUE)
        node.frames.drain()
        if operation == registers.SAVE_SETTINGS:
            try:
                settings = unpack_settings(argument)
            except ValueError:
                raise Refusal(ILLEGAL_VALUE)  # noqa: B904
            if not node.change_settings(settings):
                raise Refusal(DEVICE_FAILURE)
        elif operation == registers.TRY_MODEL and len(argument) == 8:
            models.try_upload(*struct.unpack(registers.IMAGE_FORMAT, argument))
        else:
            action = {
                registers.BEGIN_UPLOAD: models.begin_upload,
                registers.KEEP_MODEL: models.keep_trial,
                registers.DROP_TRIAL: models.drop_trial,
                registers.ROLL_BACK: models.roll_back,
            }.get(operation)
            if action is None or argument:
                raise Refusal(ILLEGAL_VALUE)
            action()
        models.note_activity(node.meter.taken)
        self._last_command, self._key = command, node.state.random_word()

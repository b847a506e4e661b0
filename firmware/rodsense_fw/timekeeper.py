"""Logs the anchors from which the host works out each sample's time, and keeps the battery-backed clock."""

import struct

from rodsense_core import records
from rodsense_core.native import const
from rodsense_core.records import SAMPLE_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_core.settings import Settings
    from rodsense_fw.interfaces import Clock, Rtc
    from rodsense_fw.ring import Ring

_BOARD_EPOCH_S = 946684800  # the STM32 port counts from 2000
EARLIEST_UTC_S = 1704067200  # 2024; a clock that was never set starts in 2015
LATEST_UTC_S = 4102444800  # 2100

# Anchors come often until two of them give the crystal's rate, then seldom to spare the log.
_EARLY_ANCHORS = const(3)
_EARLY_SPACING_MS = const(240000)
_SPACING_MS = const(900000)
_OWN_SPACING_MS = const(3600000)
_STEP_SPACING_MS = const(50000)
_STEP_MS = const(2000)


class Timekeeper:
    def __init__(
        self, rtc: "Rtc", clock: "Clock", journal: "Ring", boot: int, reset_cause: int, settings: "Settings"
    ) -> None:
        self._rtc = rtc
        self._clock = clock
        self._journal = journal
        self._boot = boot
        self._place = (reset_cause, settings.address, settings.cell_tag())
        self._logged_at_ms = self._master_at_ms = self._master_offset_ms = self._master_anchors = 0
        self._confirmed = False
        self.is_set = self.rtc_ms() >= EARLIEST_UTC_S * 1000

    def rtc_ms(self) -> int:
        year, month, day, _, hour, minute, second, countdown = self._rtc.datetime()
        seconds = self._clock.mktime((year, month, day, hour, minute, second, 0, 0)) + _BOARD_EPOCH_S
        return seconds * 1000 + int(255 - countdown) * 1000 // 256

    def _log(self, flags: int, position_ms: int, utc_ms: int = 0) -> None:
        rtc_ms, lag_ms = self.rtc_ms(), 0
        if self.is_set:
            flags |= records.RTC_VALID
        if utc_ms and abs(rtc_ms - utc_ms) > _STEP_MS:
            # The clock takes whole seconds only; the anchor keeps what is left over.
            seconds = (utc_ms + 500) // 1000
            date = self._clock.gmtime(seconds - _BOARD_EPOCH_S)
            self._rtc.datetime((date[0], date[1], date[2], date[6] + 1, date[3], date[4], date[5], 0))
            flags |= records.RTC_SET
            lag_ms = utc_ms - seconds * 1000
            self.is_set = True
        moment = (records.tag(records.ANCHOR, self._boot, flags),) + divmod(position_ms, SAMPLE_MS)
        times = divmod(utc_ms, 1000) + divmod(rtc_ms, 1000) + (lag_ms,)
        self._journal.append(struct.pack(records.ANCHOR_FORMAT, *(moment + self._place + times)))
        self._logged_at_ms = position_ms

    def log_boot(self, position_ms: int) -> None:
        self._log(records.AT_BOOT, position_ms)

    def log_if_due(self, position_ms: int) -> None:
        """With no master about, the clock's own anchors still time a boot that no laptop ever sees."""
        if position_ms - self._logged_at_ms >= _OWN_SPACING_MS:
            self._log(0, position_ms)

    def hear_master(self, utc_ms: int, confirmed: bool, position_ms: int) -> None:
        since_ms = position_ms - self._master_at_ms
        spacing_ms = _EARLY_SPACING_MS if self._master_anchors < _EARLY_ANCHORS else _SPACING_MS
        if abs(utc_ms - position_ms - self._master_offset_ms) > _STEP_MS:
            spacing_ms = _STEP_SPACING_MS
        if not self._master_anchors or since_ms >= spacing_ms or (confirmed and not self._confirmed):
            self._master_anchors += 1
            self._master_at_ms, self._master_offset_ms = position_ms, utc_ms - position_ms
            self._log(records.FROM_MASTER | (records.CONFIRMED if confirmed else 0), position_ms, utc_ms)
        self._confirmed = confirmed

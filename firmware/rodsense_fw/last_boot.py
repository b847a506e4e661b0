"""What the journal's tail says of the time before this boot."""

import struct

from rodsense_core import records
from rodsense_core.native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rodsense_fw.ring import Ring

_LOOK_BACK = const(400)  # an anchor is logged at least every hour


class LastBoot:
    """`summary_end_rtc_ms` is when the newest summary's minute ended, or 0 if the clock cannot tell."""

    def __init__(self, journal: "Ring") -> None:
        self.number = 0
        self.status = 0
        self.summary_end_rtc_ms = 0
        summary_boot = summary_end_ms = 0
        for number in range(journal.head - 1, max(journal.oldest(), journal.head - _LOOK_BACK) - 1, -1):
            record = journal.read(number)
            if record is None:
                continue
            tag, minute_and_band, status = struct.unpack_from(">III", record)
            kind, boot = records.kind_of(tag), records.boot_of(tag)
            self.number = self.number or boot
            if kind == records.SUMMARY and not summary_boot:
                summary_boot, self.status = boot, status
                summary_end_ms = ((minute_and_band >> 8) + 1) * 60000
            elif kind == records.ANCHOR and boot == summary_boot:
                anchor = records.Anchor(record)
                if anchor.flags & (records.RTC_VALID | records.RTC_SET):
                    self.summary_end_rtc_ms = anchor.rtc_after_ms + summary_end_ms - anchor.position_ms
                return

    def minutes_missed(self, rtc_ms: int) -> int:
        missed = (rtc_ms - self.summary_end_rtc_ms + 30000) // 60000
        return missed if self.summary_end_rtc_ms and 0 <= missed < records.LONG_GAP else records.LONG_GAP

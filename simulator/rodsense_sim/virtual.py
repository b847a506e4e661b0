"""A laptop's clock and serial port in virtual time, so that a week passes as fast as it can be computed."""

from rodsense_sim.wire import MILLISECOND_NS, Wire
from rodsense_sim.world import SECOND_NS

HOST_NS = 2 * MILLISECOND_NS  # assumed: from deciding on a request until its first bit is on the wire
WAIT_NS = 5 * MILLISECOND_NS


class VirtualLaptop:
    """Both the clock and the port that the host is handed. `clock_error_s` is added to its UTC."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.clock_error_s = 0.0
        self._now_ns = 0

    @property
    def now_ns(self) -> int:
        return max(self._now_ns, self.wire.world.now_ns)

    def monotonic_s(self) -> float:
        return self.now_ns / SECOND_NS

    def utc_s(self) -> float:
        return self.wire.world.start_utc_s + self.monotonic_s() + self.clock_error_s

    def sleep(self, duration_s: float) -> None:
        self._now_ns = self.now_ns + max(1, round(duration_s * SECOND_NS))
        if self._now_ns - self.wire.world.now_ns > SECOND_NS:
            self.wire.run_boards(self._now_ns)

    def _check_plugged(self) -> None:
        if self.wire.faults.unplugged:
            raise OSError("the adapter is unplugged")

    def open(self) -> None:
        self._check_plugged()
        self.wire.receive(self.now_ns)

    def close(self) -> None:
        """There is nothing to free."""

    def write(self, data: bytes) -> None:
        self._check_plugged()
        self._now_ns = self.now_ns + HOST_NS
        self.wire.send(self._now_ns, data)

    def read(self, wait: bool) -> bytes:
        self._check_plugged()
        data, until_ns = self.wire.receive(self.now_ns), self.now_ns + WAIT_NS
        while wait and not data and self.now_ns < until_ns:
            event_ns = self.wire.next_event_ns()
            self._now_ns = min(until_ns, event_ns or until_ns)
            if event_ns is None:
                self.wire.run_boards(self._now_ns)
            data = self.wire.receive(self.now_ns)
        return data

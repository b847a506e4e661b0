"""The RS-485 pair and the laptop's adapter, with what goes wrong on them."""

import heapq
import random
from dataclasses import dataclass, field

from rodsense_sim.plc import with_crc
from rodsense_sim.rack_link import Transmission
from rodsense_sim.world import SECOND_NS, World

MILLISECOND_NS = 10**6
LATE_NS = 300 * MILLISECOND_NS
GARBAGE_EVERY_NS = 2 * MILLISECOND_NS
OTHER_MASTER_EVERY_NS = SECOND_NS
OTHER_MASTER_REQUEST = with_crc(bytes([1, 4, 0, 0, 0, 8]))


@dataclass
class Faults:
    """Any may change at any time. Shares are of messages."""

    adapter_ms: float = 0.0  # bytes reach the laptop in batches this far apart, the last as late as it can be
    echo: bool = False
    damaged_share: float = 0.0
    late_share: float = 0.0
    stray_share: float = 0.0
    garbage: bool = False
    other_master: bool = False
    unplugged: bool = False


@dataclass(order=True)
class _Message:
    end_ns: int
    start_ns: int
    data: bytes
    from_laptop: bool = field(compare=False)


class Wire:
    """Times only move forwards. Messages that overlap spoil each other."""

    def __init__(self, world: World, faults: Faults | None = None, seed: int = 0) -> None:
        self.world = world
        self.faults = faults or Faults()
        self._random = random.Random(seed)
        self._on_wire: list[_Message] = []
        self._arrivals: list[tuple[int, bytes]] = []
        self._laptop_free_ns = self._garbage_ns = self._other_master_ns = world.now_ns

    def _chance(self, share: float) -> bool:
        return share > 0 and self._random.random() < share

    def _damaged(self, data: bytes) -> bytes:
        at = self._random.randrange(len(data))
        flipped = bytes([data[at] ^ self._random.randrange(1, 256)])
        return data[:at] + self._random.choice([flipped + data[at + 1 :], data[at + 1 :], b""])

    def _put(self, start_ns: int, data: bytes, from_laptop: bool = False) -> None:
        message = _Message(start_ns + len(data) * self.world.byte_ns, start_ns, data, from_laptop)
        for other in self._on_wire:
            # On a wire that takes no time, replies to one request still meet.
            both_replies = not (from_laptop or other.from_laptop or self.world.byte_ns)
            if both_replies or (other.start_ns < message.end_ns and start_ns < other.end_ns):
                other.data = self._random.randbytes(len(other.data))
                message.data = self._random.randbytes(len(data))
        if self.faults.garbage or self._chance(self.faults.damaged_share):
            message.data = self._damaged(message.data)
        if self._chance(self.faults.stray_share):
            message.data = self._random.choice([b"\0", b"\xff"]) + message.data + b"\0"
        heapq.heappush(self._on_wire, message)

    def _put_replies(self, replies: list[Transmission]) -> None:
        for start_ns, data in replies:
            self._put(start_ns, data)

    def _to_laptop(self, message: _Message) -> None:
        batch_ns, data = round(self.faults.adapter_ms * MILLISECOND_NS), message.data
        late_ns = LATE_NS if self._chance(self.faults.late_share) else 0
        size = batch_ns // self.world.byte_ns if batch_ns and self.world.byte_ns else len(data)
        for at in range(0, len(data), size or 1):
            delay_ns = batch_ns if at + size >= len(data) else 0
            # Nothing overtakes on its way through the adapter.
            when_ns = max([message.end_ns + delay_ns + late_ns, *(when for when, _ in self._arrivals[-1:])])
            self._arrivals.append((when_ns, data[at : at + size]))

    def send(self, now_ns: int, data: bytes) -> None:
        """The laptop writes."""
        self._deliver(now_ns)
        start_ns = max(now_ns, self._laptop_free_ns)
        self._laptop_free_ns = start_ns + len(data) * self.world.byte_ns
        self._put(start_ns, data, from_laptop=True)

    def _deliver(self, now_ns: int) -> None:
        if self.faults.other_master and now_ns >= self._other_master_ns:
            self._other_master_ns = now_ns + OTHER_MASTER_EVERY_NS
            self._put(now_ns, OTHER_MASTER_REQUEST)
        while self._on_wire and self._on_wire[0].end_ns <= now_ns:
            message = heapq.heappop(self._on_wire)
            if self.faults.echo or not message.from_laptop:
                self._to_laptop(message)
            self._put_replies(self.world.hear(message.end_ns, message.data))

    def receive(self, now_ns: int) -> bytes:
        """What has reached the laptop by now."""
        self._deliver(now_ns)
        data = b""
        while self._arrivals and self._arrivals[0][0] <= now_ns:
            data += self._arrivals.pop(0)[1]
        if self.faults.garbage and now_ns >= self._garbage_ns:
            self._garbage_ns = now_ns + GARBAGE_EVERY_NS
            data += self._random.randbytes(20)
        return data

    def run_boards(self, now_ns: int) -> None:
        self._deliver(now_ns)
        self._put_replies(self.world.run_until(now_ns))

    def next_event_ns(self) -> int | None:
        """When `receive` next has something to do, as far as is known."""
        times = [message.end_ns for message in self._on_wire[:1]] + [when for when, _ in self._arrivals[:1]]
        return min(times, default=None)

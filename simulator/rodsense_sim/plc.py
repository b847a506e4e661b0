"""A PLC as the bus master, written from docs/registers.md. It makes the history of a resident site."""

import struct

from rodsense_core import registers
from rodsense_core.crc import crc16
from rodsense_sim.world import SECOND_NS, World

CONTEXT_EVERY_S = 10
TIME_EVERY_S = 60


def with_crc(body: bytes) -> bytes:
    return body + crc16(body, 0, len(body)).to_bytes(2, "little")


def _broadcast(world: World, register: int, data: bytes) -> None:
    header = struct.pack(">BBHHB", registers.BROADCAST, 16, register, len(data) // 2, len(data))
    world.hear(world.now_ns, with_crc(header + data))


def broadcast_time(world: World) -> None:
    moment = divmod(round(world.utc_s() * 1000), 1000)
    _broadcast(world, registers.TIME, struct.pack(registers.TIME_FORMAT, *moment, 0))


def run_as_master(world: World, end_ns: int) -> None:
    """Broadcast time and cell context until `end_ns`."""
    next_s = (world.now_ns // SECOND_NS // CONTEXT_EVERY_S + 1) * CONTEXT_EVERY_S
    for moment_s in range(next_s, end_ns // SECOND_NS + 1, CONTEXT_EVERY_S):
        world.run_until(moment_s * SECOND_NS)
        if moment_s % TIME_EVERY_S == 0:
            broadcast_time(world)
        _broadcast(world, registers.CONTEXT, struct.pack(">4f", *world.context()))
    world.run_until(end_ns)

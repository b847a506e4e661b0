"""Where a real Modbus master meets the simulated wire: a pty, or a gateway on loopback."""

import os
import select
import socket
import sys
from contextlib import suppress
from typing import Protocol

from rodsense_core.crc import crc16
from rodsense_sim.instruments import LOOPBACK
from rodsense_sim.plc import with_crc

REST_OF_FRAME_S = 0.005


class Port(Protocol):
    name: str

    def read(self, wait_s: float) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


def read_frame(port: Port, wait_s: float) -> bytes:
    """Neither a pty nor TCP keeps silences, so a frame ends with its CRC or after a pause."""
    data = port.read(wait_s)
    while data and len(data) < 1024 and crc16(data, 0, len(data)) and (more := port.read(REST_OF_FRAME_S)):
        data += more
    return data


if sys.platform != "win32":
    import tty

    class Pty:
        def __init__(self) -> None:
            # Holding the far end open lets masters come and go.
            self._near, self._far = os.openpty()
            tty.setraw(self._far)
            os.set_blocking(self._near, False)
            self.name = os.ttyname(self._far)

        def read(self, wait_s: float) -> bytes:
            return os.read(self._near, 4096) if select.select([self._near], [], [], wait_s)[0] else b""

        def write(self, data: bytes) -> None:
            with suppress(BlockingIOError):  # nobody is listening
                os.write(self._near, data)

        def close(self) -> None:
            os.close(self._near)
            os.close(self._far)


class RtuGateway:
    """RTU over TCP. Every client hears the whole bus, as it would on the pair itself."""

    scheme = "socket"

    def __init__(self) -> None:
        self._listener = socket.create_server((LOOPBACK, 0))
        self._clients: list[socket.socket] = []
        self.name = f"{self.scheme}://{LOOPBACK}:{self._listener.getsockname()[1]}"

    def _receive(self, wait_s: float) -> tuple[socket.socket, bytes] | None:
        for ready in select.select([self._listener, *self._clients], [], [], wait_s)[0]:
            if ready is self._listener:
                self._clients.append(ready.accept()[0])
                self._clients[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._clients[-1].setblocking(False)
                continue
            with suppress(OSError):
                if data := ready.recv(4096):
                    return ready, data
            self._clients.remove(ready)
            ready.close()
        return None

    def _send(self, clients: list[socket.socket], data: bytes) -> None:
        for client in clients:
            with suppress(OSError):
                client.send(data)

    def read(self, wait_s: float) -> bytes:
        if not (received := self._receive(wait_s)):
            return b""
        self._send([client for client in self._clients if client is not received[0]], received[1])
        return received[1]

    def write(self, data: bytes) -> None:
        self._send(self._clients, data)

    def close(self) -> None:
        for each in (self._listener, *self._clients):
            each.close()


class ModbusTcpGateway(RtuGateway):
    """Modbus TCP to RTU. A whole reply goes to whoever asked last, under that request's header."""

    scheme = "modbus-tcp"
    _asker: socket.socket | None = None
    _header = _heard = b""

    def read(self, wait_s: float) -> bytes:
        if not (received := self._receive(wait_s)):
            return b""
        (self._asker, data), frames, self._heard = received, b"", b""
        while len(data) > 6:
            end = 6 + int.from_bytes(data[4:6])
            self._header, frames, data = data[:4], frames + with_crc(data[6:end]), data[end:]
        return frames

    def write(self, data: bytes) -> None:
        heard = self._heard = (self._heard + data)[-512:]
        if self._asker and len(heard) > 4 and crc16(heard, 0, len(heard)) == 0:
            self._send([self._asker], self._header + (len(heard) - 2).to_bytes(2) + heard[:-2])
            self._heard = b""

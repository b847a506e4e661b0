"""The unix MicroPython behind a pty pair, standing in for a pyboard on USB.

It exits where a board would reset, so a relay starts it again and says what the board would have said.
"""

import os
import select
import subprocess
import threading
from pathlib import Path

import pytest

tty = pytest.importorskip("tty", reason="Windows has no ptys")

STOCK_FILES = {
    "boot.py": b"# boot.py -- run on boot-up\r\n",
    "main.py": b"# main.py -- put your code here!\r\n",
}
HARD_RESET = 3

MACHINE = f"""
def unique_id(): return open("../serial", "rb").read()
def reset():
    import ffi
    ffi.open("libc.so.6").func("v", "_exit", "i")({HARD_RESET})

command = bytearray()
def nor(address, data=None, length=0):
    with open("../nor", "r+b") as chip:
        fitted = chip.read(1)
        chip.seek(address)
        return chip.write(data) if data and fitted else chip.read(length)

class Pin:
    IN = OUT = PULL_UP = PULL_DOWN = 0
    def __init__(self, *arguments, **keywords): pass
    def __call__(self, level):
        address = int.from_bytes(command[1:4], "big")
        if command[:1] == b"\\x20": nor(address, b"\\xff" * 4096)
        if command[:1] == b"\\x02": nor(address, command[4:])
        command[:] = b""

class SPI:
    def __init__(self, *arguments, **keywords): pass
    def write(self, data): command.extend(data)
    def readinto(self, into):
        address = int.from_bytes(command[1:4], "big")
        answer = {{5: b"\\0", 0x9F: b"\\xef\\x40\\x18"}}.get(command[0]) or nor(address, None, len(into))
        into[:] = answer if nor(0, None, 1) else bytes(len(into))  # an empty file is no chip
"""
PYB = """
def usb_mode(mode=None): return open("../usb_mode").read()
"""
OS = """
from uos import *
def chdir(path): assert path == "/flash"
def sync(): pass
"""


class BenchBoard:
    """`flash` is its file system. `cut_after` pulls the cable once that many more bytes have reached it."""

    def __init__(self, folder: Path, micropython: str):
        self.folder, self.flash = folder, folder / "flash"
        self._micropython = micropython
        self.hard_resets = 0
        self.cut_after = None
        self.written_as_a_disk = set()
        for place, files in (
            ("lib", {"machine.py": MACHINE, "pyb.py": PYB, "os.py": OS}),
            ("flash", STOCK_FILES),
        ):
            (folder / place).mkdir(parents=True)
            for name, content in files.items():
                (folder / place / name).write_bytes(content.encode() if place == "lib" else content)
        (folder / "serial").write_bytes(folder.name.encode().ljust(12))
        (folder / "nor").write_bytes(b"\xff" * 8192)
        (folder / "usb_mode").write_text("VCP+MSC")
        self._cable, self._laptop_end = os.openpty()
        self._prompt, self._board_end = os.openpty()
        tty.setraw(self._laptop_end)
        tty.setraw(self._board_end)
        self.port = os.ttyname(self._laptop_end)
        self._plugged_in = True
        self._start()
        self._relay = threading.Thread(target=self._run)
        self._relay.start()

    def _start(self):
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self._board_end)
        self._process = subprocess.Popen(
            [self._micropython], cwd=self.flash, env={"MICROPYPATH": "../lib"}, **ends
        )
        self._read_until(b">>> ")

    def _read_until(self, ending):
        heard = b""
        while not heard.endswith(ending):
            heard += os.read(self._prompt, 1)

    def _boot(self, hard):
        if hard:
            if "MSC" in (self.folder / "usb_mode").read_text():
                self.written_as_a_disk |= {path.name for path in self.flash.iterdir()}
            serial_only = b'usb_mode("VCP")' in (self.flash / "boot.py").read_bytes()
            (self.folder / "usb_mode").write_text("VCP" if serial_only else "VCP+MSC")
        self._start()
        if hard:
            self.hard_resets += 1
        else:
            os.write(self._cable, b"MPY: soft reboot\r\n")
            os.write(self._prompt, b"\x01")

    def _run(self):
        while self._plugged_in:
            ready = select.select([self._cable, self._prompt], [], [], 0.01)[0]
            if self._prompt in ready:
                os.write(self._cable, os.read(self._prompt, 4096))
            elif self._process.poll() is not None:
                self._boot(hard=self._process.returncode != 0)
            elif ready:
                data = os.read(self._cable, 4096)
                if self.cut_after is not None:
                    self.cut_after -= len(data)
                    if self.cut_after < 0:
                        continue
                os.write(self._prompt, data)

    def plug_in_again(self):
        self.cut_after = None
        self._process.kill()

    def close(self):
        self._plugged_in = False
        self._relay.join()
        self._process.kill()
        self._process.wait()
        for end in (self._cable, self._laptop_end, self._prompt, self._board_end):
            os.close(end)

"""The programs as users run them, in real time."""

import subprocess
import sys
import time
from contextlib import contextmanager

from rodsense.demo.simulator import running_simulator


@contextmanager
def simulator(folder, *options):
    with running_simulator(folder, *map(str, options)) as runtime:
        assert runtime.startswith("MicroPython")
        yield folder


@contextmanager
def in_background(*arguments):
    command = [sys.executable, "-m", "rodsense", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, patience_s=60):
    deadline_s = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)

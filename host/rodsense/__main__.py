"""The `host` program as a process."""

import gc
import sys


def program() -> int:
    # Searching the libraries' long-lived objects for cycles, while they load and again at exit, would take a
    # sixth of a short command's time.
    gc.set_threshold(100_000)
    from rodsense.cli import main

    exit_code = main()
    gc.freeze()
    return exit_code


if __name__ == "__main__":
    sys.exit(program())

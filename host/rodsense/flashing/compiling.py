"""The firmware as the files that go on a board. The host reads its source and never imports it."""

import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from rodsense.errors import RodsenseError

PACKAGES = ("rodsense_core", "rodsense_fw")
BOOT_FILES = ("boot.py", "main.py")
CORTEX_M4 = "armv7emsp"


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def board_modules() -> list[Path]:
    return [source for name in PACKAGES for source in sorted(package_folder(name).glob("*.py"))]


def compile_module(source: Path, architecture: str) -> bytes:
    import mpy_cross

    shown_name = f"{source.parent.name}/{source.name}"  # in tracebacks; a full path would differ by laptop
    with TemporaryDirectory() as folder:
        compiled = Path(folder, "module.mpy")
        arguments = (f"-march={architecture}", "-s", shown_name, "-o", compiled, source)
        compiler = mpy_cross.run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        complaint = compiler.communicate()[0]
        if compiler.returncode:
            raise RodsenseError(f"{source} does not compile for the board. Reinstall rodsense.\n{complaint}")
        return compiled.read_bytes()

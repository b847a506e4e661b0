"""The firmware as the files that go on a board. The host reads its source and never imports it."""

import functools
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from rodsense.errors import RodsenseError

PACKAGES = ("rodsense_core", "rodsense_fw")
CORTEX_M4 = "armv7emsp"
_TYPES_ONLY = "interfaces.py"


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def board_modules() -> list[Path]:
    sources = (source for name in PACKAGES for source in sorted(package_folder(name).glob("*.py")))
    return [source for source in sources if source.name != _TYPES_ONLY]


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


def boot_file(name: str) -> bytes:
    """A wheel carries boot.py and main.py inside the package; a checkout has them beside it."""
    package = package_folder("rodsense_fw")
    folder = package / "boot_files" if (package / "boot_files").is_dir() else package.parent
    return (folder / name).read_bytes()


@functools.cache
def firmware_files(architecture: str) -> dict[str, bytes]:
    """Each file by its path on the board, in the order to write them: main.py is last."""
    modules = {
        f"{source.parent.name}/{source.stem}.mpy": compile_module(source, architecture)
        for source in board_modules()
    }
    # Without SKIPSD, a card left in the slot would take the place of the internal flash at boot.
    return {"boot.py": boot_file("boot.py"), "SKIPSD": b"", **modules, "main.py": boot_file("main.py")}

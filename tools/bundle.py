"""Build a folder of wheels from which rodsense installs with no network. Needs only Python and pip."""

import argparse
import email
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STAMP = "bundle.json"
_WINDOWS = {
    "sys_platform": "win32",
    "os_name": "nt",
    "platform_system": "Windows",
    "platform_machine": "AMD64",
}


def pip(*arguments: object) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *map(str, arguments)]
    if subprocess.run(command).returncode:
        sys.exit(f"error: pip {arguments[0]} failed, as shown above. Building the bundle needs the network.")


def unmet(wheels: Path, environment: dict[str, str]) -> set[str]:
    """What the wheels lack on the target. pip judges "only on Windows" by the machine that it runs on."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name, parse_wheel_filename

    present = set()
    needed: list[Requirement] = []
    for wheel in wheels.glob("*.whl"):
        present.add(parse_wheel_filename(wheel.name)[0])
        with zipfile.ZipFile(wheel) as archive:
            (metadata,) = (
                name
                for name in archive.namelist()
                if name.partition(".dist-info/")[2] == "METADATA" and name.count("/") == 1
            )
            needed += map(
                Requirement, email.message_from_bytes(archive.read(metadata)).get_all("Requires-Dist", [])
            )
    return {
        f"{each.name}{each.specifier}"
        for each in needed
        if canonicalize_name(each.name) not in present
        and (not each.marker or each.marker.evaluate(environment))
    }


def build(folder: Path, windows: bool, python: str, scratch: Path) -> None:
    wheels = folder / "wheels"
    pip("install", "--target", scratch / "tools", "packaging")
    sys.path.insert(0, str(scratch / "tools"))
    pip("wheel", "--no-deps", "--wheel-dir", wheels, ROOT)
    target = ["--only-binary", ":all:", "--python-version", python, *(["--platform", "win_amd64"] * windows)]
    environment = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
    environment |= _WINDOWS if windows else {}
    wanted = set(map(str, wheels.glob("*.whl")))
    while wanted:
        pip("download", "--dest", wheels, *target, *wanted)
        wanted = unmet(wheels, environment)
    for installer in (ROOT / "tools" / "offline").glob("install.*"):
        shutil.copy(installer, folder)
    platform = "win32" if windows else sys.platform
    (folder / STAMP).write_text(json.dumps({"version": 1, "platform": platform, "python": python}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=ROOT / "bundle", help="the folder to make (default: bundle)"
    )
    parser.add_argument("--windows", action="store_true", help="for 64-bit Windows, not for this machine")
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    parser.add_argument("--python", default=own, metavar="3.N", help=f"the laptop's Python (default: {own})")
    options = parser.parse_args()
    out, python = options.out, ".".join(options.python.split(".")[:2])
    if out.is_file() or (out.exists() and any(out.iterdir()) and not (out / STAMP).exists()):
        sys.exit(f"error: {out} holds something other than a bundle. Name another folder with --out.")
    print("Building rodsense and fetching its wheels. This takes a minute or two.", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch, "bundle"), options.windows, python, Path(scratch))
        for old in out.glob("wheels/*.whl"):
            old.unlink()
        shutil.copytree(Path(scratch, "bundle"), out, dirs_exist_ok=True)
    sizes = [wheel.stat().st_size for wheel in out.glob("wheels/*.whl")]
    print(f"Wrote {out}: {len(sizes)} wheels, {sum(sizes) / 1e6:.0f} MB, for Python {python}.")
    print("Copy it to the laptop. There, double-click install.cmd, or run: python install.py")


if __name__ == "__main__":
    main()

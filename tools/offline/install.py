"""Install rodsense from the wheels beside this file, into a Python environment of its own."""

import argparse
import json
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
SYSTEMS = {"win32": "Windows", "darwin": "macOS", "linux": "Linux"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path.home() / "rodsense-env"
    parser.add_argument("folder", nargs="?", type=Path, default=default, help=f"default: {default}")
    folder = parser.parse_args().folder.resolve()
    built = json.loads((HERE / "bundle.json").read_text())
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    if (built["platform"], built["python"]) != (sys.platform, python):
        sys.exit(
            f"error: this bundle is for Python {built['python']} on {SYSTEMS.get(built['platform'])}, "
            f"and this is Python {python} on {SYSTEMS.get(sys.platform)}. Run it with that Python, "
            f"or build the bundle again with --python {python}{' --windows' * (sys.platform == 'win32')}."
        )
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"error: {folder} holds other files. Name an empty or new folder.")
    print(f"Installing into {folder}. This takes a minute or two.", flush=True)
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if sys.platform == "win32" else "bin")
    pip = [str(programs / "python"), "-m", "pip", "--isolated", "--quiet", "--disable-pip-version-check"]
    wheels = map(str, (HERE / "wheels").glob("rodsense-*.whl"))
    if subprocess.run(
        [*pip, "install", "--no-index", "--force-reinstall", "--find-links", str(HERE / "wheels"), *wheels]
    ).returncode:
        sys.exit(
            "error: pip failed, as shown above. Copy the whole bundle again, and close any running `host`."
        )
    if sys.platform == "win32":
        (folder / "rodsense.cmd").write_text('@cmd /k "%~dp0Scripts\\activate.bat"\n')
        print(f"Done. Double-click {folder / 'rodsense.cmd'} for a prompt, and try: host demo")
    else:
        print(f'Done. Try: . "{programs / "activate"}" && host demo')


if __name__ == "__main__":
    main()

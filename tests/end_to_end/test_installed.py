"""The demo, from an install outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(folder, *what):
    venv.create(folder)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": folder}))
    run(sys.executable, "-m", "pip", "--python", folder, "install", *what)
    return scripts


def check_demo(scripts, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    demo = json.loads(run(scripts / "host", "demo", "the site", "--json", cwd=tmp_path, env=environment))
    assert demo["runtime"].startswith("MicroPython") and demo["board_matches_host"]
    assert demo["frames"] >= 12 * 36000 and demo["samples"] >= 150
    assert demo["rmse"] < min(demo["paper_rmse"], demo["mean_rmse"])
    assert (tmp_path / demo["plot"]).read_bytes().startswith(b"\x89PNG")
    assert (
        "not empty"
        in subprocess.run([scripts / "host", "demo", tmp_path], capture_output=True, text=True).stderr
    )


def test_the_demo_runs_from_a_wheel(micropython, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    scripts = install(tmp_path / "env", "--no-deps", *tmp_path.glob("*.whl"))
    # The libraries are borrowed. A folder named in a .pth file has its own .pth files passed over.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "env"}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    check_demo(scripts, tmp_path)


@pytest.mark.soak
def test_the_demo_runs_from_a_git_url(micropython, tmp_path):
    check_demo(install(tmp_path / "env", f"git+{ROOT.as_uri()}"), tmp_path)

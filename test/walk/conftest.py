"""The three installations that the walk runs on. One that cannot be made fails its test."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.checkout import installer_settings
from support.sandbox import OUTER_ENVIRONMENT, PROJECT, TIPSTAFF, tool

METADATA = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
EXTRAS = {name: needs for name, needs in METADATA["optional-dependencies"].items() if name != "dev"}


def lowest_versions():
    requirements = [*METADATA["dependencies"], *(it for needs in EXTRAS.values() for it in needs)]
    bounds = [re.match(r"([^<>=]+)>=([\w.]+)", requirement) for requirement in requirements]
    assert all(bounds), "every dependency needs a lower bound"
    return [f"{bound[1]}=={bound[2]}" for bound in bounds]


def oldest_python():
    version = METADATA["requires-python"].removeprefix(">=")
    return sys.executable if sys.version.startswith(f"{version}.") else tool(f"python{version}")


def install(python, folder, *pins):
    """Builds the wheel, installs it with its extras into a new environment, and gives the program."""
    options = {"env": OUTER_ENVIRONMENT | installer_settings(), "check": True}
    subprocess.run([python, "-m", "venv", folder], **options)
    wanted = f"{PROJECT}[{','.join(EXTRAS)}]"
    subprocess.run([folder / "bin/pip", "install", "-qq", "--no-compile", wanted, *pins], **options)
    return folder / "bin/tipstaff"


@pytest.fixture(params=["lowest-versions", "newest-python", "development"])
def program(request, tmp_path):
    if request.param == "lowest-versions":
        return install(oldest_python(), tmp_path / "environment", *lowest_versions())
    if request.param == "newest-python":
        return install(tool("python"), tmp_path / "environment")
    return Path(TIPSTAFF)

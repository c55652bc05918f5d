"""The manual's plug-in, built and installed as its author and its user would."""

import os
import subprocess
import sys

from support.checkout import installer_settings
from support.plugin import CROWDED, write_plugin


def pip(*arguments):
    command = [sys.executable, "-m", "pip", "--quiet", *arguments]
    subprocess.run(command, env=os.environ | installer_settings(), check=True)


def test_an_installed_wheel_gives_its_finding(repo, tmp_path):
    repo.write("BOARD", CROWDED)
    (site := tmp_path / "site").mkdir()
    with_site = {"PYTHONPATH": str(site)}
    assert not repo.doctor(expect=0, env=with_site).of("crowded_board")

    pip("wheel", "--wheel-dir", tmp_path / "dist", write_plugin(tmp_path / "source"))
    pip("install", "--target", site, *tmp_path.glob("dist/*.whl"))
    (finding,) = repo.doctor(expect=0, env=with_site).of("crowded_board")
    assert (finding["level"], finding["message"]) == ("WARN", "a-1, a-2, a-3 are all in progress")

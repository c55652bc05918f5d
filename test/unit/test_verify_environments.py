"""The tests get the project's Python, and import the files under test, in whichever checkout they run."""

import os
import subprocess
import sys

import pytest

from support.branches import branch, commit
from support.verifying import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """It is installed in its own `.venv`, as editable. The branch `bad` breaks it."""
    for name in ("VIRTUAL_ENV", "CONDA_DEFAULT_ENV", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    project = Project(tmp_path / "repo", "python3 -B -c 'import needed, shop' 2>/dev/null")
    commit(project, {".gitignore": ".venv\n", "src/shop.py": ""})
    branch(project, "bad", {"src/shop.py": "assert False"})
    branch(project, "good", {"src/shop.py": "assert True"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    packages = next(project.root.glob(".venv/lib/*/site-packages"))
    (packages / "shop.pth").write_text(f"{project.root}/src\n")
    (packages / "needed.py").touch()
    return project


@pytest.mark.parametrize("is_active", [True, False])
@pytest.mark.parametrize("place", ["../beside", "inside"])
def test_a_linked_worktree_tests_its_own_files(project, monkeypatch, is_active, place):
    if is_active:
        monkeypatch.setenv("VIRTUAL_ENV", f"{project.root}/.venv")
        monkeypatch.setenv("PATH", f"{project.root}/.venv/bin:{os.environ['PATH']}")
    for name, code in (("good", 0), ("bad", 10)):
        folder = project.root / f"{place}-{name}"
        project.git("worktree", "add", "-q", folder, name)
        project.run("-C", str(folder), "verify", expect=code)


def test_the_projects_python_needs_no_activation(project):
    project.verify()
    project.verify("good")
    assert project.verify("bad", expect=10)["base_result"] == "passed"


def test_one_that_is_active_is_not_replaced(project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    project.verify(expect=10)


def test_one_that_is_committed_is_not_used(project):
    project.git("add", "--force", ".venv/pyvenv.cfg")
    project.verify(expect=10)

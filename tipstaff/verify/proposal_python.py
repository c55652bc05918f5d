"""Proposes a command for a Python project: its runner of tests, inside its manager of environments."""

import re
import shlex
from typing import Any

from tipstaff.formats.jsonl import mapping, value_at
from tipstaff.git.trees import Tree
from tipstaff.verify.project_files import ProjectFiles
from tipstaff.verify.proposal_parts import Proposal, is_fit_to_run, shell, whole_script
from tipstaff.verify.recipes import read_recipes

_MANAGERS = {
    "uv": ("uv.lock", ""),
    "poetry": ("poetry.lock", "poetry env info --path || POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
    "pdm": ("pdm.lock", "test -e .pdm-python || pdm install --frozen-lockfile"),
    "pipenv": ("Pipfile.lock", "pipenv --venv || PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
}
"""Each one's lock file and setup. `uv run` installs what it lacks by itself, and removes nothing."""
_MAY_NAME_PYTEST = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "setup.py",
    "Pipfile",
    "requirements-dev.txt",
    "requirements.txt",
)
_SAMPLED_FILES = 20


def propose_for_python(tree: Tree, files: ProjectFiles) -> Proposal | None:
    manager = _manager(files)
    for runner in ("hatch", "pixi", *(["pdm"] if manager == "pdm" else [])):
        recipes = read_recipes(files, runner)
        if is_fit_to_run(whole_script(recipes, "test")):
            return Proposal([runner, "run", "test"], python_setup(files, runner), recipes["test"].path)
    if not manager and (proposal := _in_its_own_environment(files)):
        return proposal
    if not (found := _runner(tree, files)):
        return None
    words, source = found
    if manager:
        options = _uv_options(files, words) if manager == "uv" else []
        command = words[2:] if words[-1] == "pytest" else ["python", *words[1:]]
        return Proposal([manager, "run", *options, *command], python_setup(files, manager), source)
    # An editable install would import the user's checkout, and not the worktree that is being tested.
    has_sources = any(it.endswith(".py") or tree.exists(f"src/{it}/__init__.py") for it in tree.names("src"))
    path = ["env", "PYTHONPATH=src"] if has_sources else []
    return Proposal([*path, *words], [], source)


def python_launcher(files: ProjectFiles, script: str) -> list[str]:
    """Gives the words that start a script in the project's environment, if it expects to be in it already."""
    manager = _manager(files)
    if not manager or manager in script or not re.search(r"(?m)^[^/\n]*\bpytest\b", script):
        return []
    return [manager, "run", *(_uv_options(files, ["pytest"]) if manager == "uv" else [])]


def python_setup(files: ProjectFiles, script: str) -> list[str]:
    """Gives the setup for a script, if it uses the project's manager of environments."""
    manager = _manager(files)
    if not manager or not re.search(rf"\b{manager}\b", script):
        return []
    setup, project = _MANAGERS[manager][1], files.data("pyproject.toml")
    if manager == "poetry":
        groups = mapping(value_at(project, "tool", "poetry", "group"))
        optional = {
            name: it.get("dependencies") for name, it in groups.items() if mapping(it).get("optional")
        }
        extras = value_at(project, "tool", "poetry", "extras") or value_at(
            project, "project", "optional-dependencies"
        )
        options = _option("--with", optional) or _option("--extras", extras)
        setup = f"{setup} {shlex.join(options)}".strip()
    return shell(setup)


def _manager(files: ProjectFiles) -> str:
    locked = (name for name, (lock, _) in _MANAGERS.items() if files.has(lock))
    tools = mapping(files.data("pyproject.toml").get("tool"))
    return next(locked, "") or next((it for it in ("uv", "poetry") if it in tools), "")


def _in_its_own_environment(files: ProjectFiles) -> Proposal | None:
    """Proposes a tool that builds the environment itself, for the current Python only."""
    if value_at(files.data("pyproject.toml"), "tool", "hatch", "envs", "hatch-test"):
        return Proposal(["hatch", "test"], [], "pyproject.toml")
    tox = read_recipes(files, "tox").get("testenv")
    if tox and "test" in tox.script:
        return Proposal(["tox", "-e", "py"], [], tox.path)
    session = re.search(r"(?m)^def (tests?)\(session", files.text("noxfile.py"))
    return Proposal(["nox", "-s", session[1]], [], "noxfile.py") if session else None


def _runner(tree: Tree, files: ProjectFiles) -> tuple[list[str], str] | None:
    """Gives the command that runs the tests, and the file that shows it."""
    pytest = ["python3", "-m", "pytest"]
    named = (it for it in _MAY_NAME_PYTEST if re.search(r"(?m)^[^#\n]*\bpytest\b", files.text(it)))
    if source := files.first("pytest.ini", "pytest.toml", "conftest.py") or next(named, ""):
        return pytest, source
    if "DJANGO_SETTINGS_MODULE" in files.text("manage.py"):
        return ["python3", "manage.py", "test"], "manage.py"
    unread: list[str] = []
    for folder in ("tests", "test", ""):
        paths = tree.files(folder) if folder else tree.names("")
        tests = [it for it in paths if re.search(r"(?:^|/)(?:test_\w+|\w+_test)\.py$", it)]
        texts = {it: files.text(it) for it in tests[:_SAMPLED_FILES]}
        # unittest passes in silence over plain functions, other names and folders that are no packages.
        if texts and all(_suits_unittest(tree, folder, *it) for it in texts.items()):
            return ["python3", "-m", "unittest", *(["discover", "-s", folder] if folder else [])], tests[0]
        if source := next((it for it in texts if re.search(r"(?m)^\s*(?:async )?def test", texts[it])), ""):
            return pytest, source
        unread += tests
    # Their tests may be inherited, generated or not written yet.
    if unread:
        return pytest, unread[0]
    project = files.first("pyproject.toml", "setup.py", "setup.cfg")
    has_folder = any(it.endswith(".py") for folder in ("tests", "test") for it in tree.files(folder))
    return (pytest, project) if project and has_folder else None


def _suits_unittest(tree: Tree, start: str, path: str, text: str) -> bool:
    folder, _, name = path.rpartition("/")
    is_found = name.startswith("test") and (folder == start or tree.exists(f"{folder}/__init__.py"))
    return is_found and "TestCase" in text and not re.search(r"(?m)^(?:async )?def test|\bpytest\b", text)


def _uv_options(files: ProjectFiles, words: list[str]) -> list[str]:
    # A lock file that was rewritten during the run would void the result.
    frozen = ["--frozen"] if files.has("uv.lock") else []
    project = files.data("pyproject.toml")
    groups, uv = mapping(project.get("dependency-groups")), mapping(value_at(project, "tool", "uv"))
    defaults = uv.get("default-groups", ["dev"])
    installed = [it for name, it in groups.items() if defaults == "all" or repr(name) in repr(defaults)]
    installed += [uv.get("dev-dependencies"), value_at(project, "project", "dependencies")]
    included = re.findall(r"'include-group': '([^']+)'", repr(installed))
    if "pytest" not in words or _has_pytest([*installed, *map(groups.get, included)]):
        return frozen
    extras = value_at(project, "project", "optional-dependencies")
    return [*frozen, *(_option("--group", groups) or _option("--extra", extras) or ["--with", "pytest"])]


def _option(option: str, groups: Any) -> list[str]:
    """Gives the option that installs the first group with pytest in it, or nothing."""
    return next(([option, name] for name, it in mapping(groups).items() if _has_pytest(it)), [])


def _has_pytest(requirements: Any) -> bool:
    return "'pytest" in repr(requirements)

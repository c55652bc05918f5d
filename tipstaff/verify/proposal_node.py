"""Proposes a script of package.json, with the project's own package manager."""

import re

from tipstaff.formats.jsonl import mapping
from tipstaff.verify.project_files import ProjectFiles
from tipstaff.verify.proposal_parts import Proposal, calls_in, is_fit_to_run, shell, whole_script
from tipstaff.verify.recipes import read_recipes

_MANAGERS = {
    "pnpm": (("pnpm-lock.yaml",), "install --frozen-lockfile", "install --no-lockfile"),
    "yarn": (("yarn.lock",), "install --frozen-lockfile", "install --no-lockfile"),
    "bun": (("bun.lock", "bun.lockb"), "install --frozen-lockfile", "install --no-save"),
    "npm": (("package-lock.json", "npm-shrinkwrap.json"), "ci", "install --no-package-lock"),
}
"""Each one's lock files, and how it installs with one and without. Neither way writes a lock file."""
_SCRIPTS = ("test", "test:run", "test:ci", "test:once", "test:unit", "tests")
_WATCH_UNLESS_TOLD = (
    (r"vitest(?! run\b)(?!.* --(?:run|no-watch|watch[= ]false)\b)", "--run"),
    (r"(?:react-scripts|craco|react-app-rewired) test\b(?!.* --watchAll[= ]false)", "--watchAll=false"),
    (r"ng test\b(?!.* --(?:no-watch|watch[= ]false))", "--watch=false"),
)
_HOOK_INSTALLERS = {
    "husky": "HUSKY=0",
    "lefthook": "CI=true",
    "simple-git-hooks": "SKIP_INSTALL_SIMPLE_GIT_HOOKS=1",
}
"""From a throwaway worktree, these would set the hooks of the whole repository."""
_USES_NODE = r"\b(?:npm|npx|pnpm|yarn|bunx?|node|node_modules)\b"


def propose_for_node(files: ProjectFiles) -> Proposal | None:
    recipes, manager = read_recipes(files, "npm"), _manager(files)
    for name in _SCRIPTS:
        script = whole_script(recipes, name)
        if not is_fit_to_run(script):
            continue
        command = script_call(files, name)
        watchers = [words for words in calls_in(script) if _flag_to_run_once(words)]
        if watchers and watchers == calls_in(recipes[name].script)[-1:]:
            command += [*(["--"] if manager == "npm" else []), _flag_to_run_once(watchers[0])]
        elif watchers:
            # A flag reaches only the last program of a script. All of these also heed this variable.
            command = ["env", "CI=true", *command]
        return Proposal(command, node_setup(files, manager), "package.json")
    return None


def script_call(files: ProjectFiles, name: str) -> list[str]:
    manager = _manager(files)
    # `bun test` is bun's own runner, and not the script.
    return [manager, name] if name == "test" and manager != "bun" else [manager, "run", name]


def node_setup(files: ProjectFiles, script: str) -> list[str]:
    """Gives the setup for a script, if it uses node and the project has dependencies."""
    package, manager = files.data("package.json"), _manager(files)
    needed = mapping(package.get("dependencies")) | mapping(package.get("devDependencies"))
    has_workspaces = package.get("workspaces") or files.has("pnpm-workspace.yaml")
    if not ((needed or has_workspaces) and re.search(_USES_NODE, script)):
        return []
    locks, locked, unlocked = _MANAGERS[manager]
    install = locked if files.first(*locks) else unlocked
    is_new_yarn = files.has(".yarnrc.yml") or re.match(r"yarn@(?!1\.)", str(package.get("packageManager")))
    if manager == "yarn" and is_new_yarn:
        install = "install --immutable"
    variables = [variable for name, variable in _HOOK_INSTALLERS.items() if name in needed]
    return shell(" ".join(["test -d node_modules ||", *variables, manager, install]))


def _manager(files: ProjectFiles) -> str:
    declared = str(files.data("package.json").get("packageManager")).partition("@")[0]
    if declared in _MANAGERS:
        return declared
    locked = [name for name, (locks, _, _) in _MANAGERS.items() if files.first(*locks)]
    if len(locked) > 1:
        # One lock file is left over from a trial, or from before a move. The scripts show which is in use.
        scripts = "\n".join(it.script for it in read_recipes(files, "npm").values())
        locked.sort(key=lambda name: -len(re.findall(rf"\b{name} ", scripts)))
    return locked[0] if locked else "pnpm" if files.has("pnpm-workspace.yaml") else "npm"


def _flag_to_run_once(words: list[str]) -> str:
    return next((flag for call, flag in _WATCH_UNLESS_TOLD if re.match(call, " ".join(words))), "")

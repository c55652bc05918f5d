"""Follows a command to the scripts, recipes and settings of the project that it runs."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from tipstaff.sessions.invocations import inline_script, invocations_in
from tipstaff.sessions.runners import FOLDER_OPTIONS
from tipstaff.sessions.shell import Command, Script, plain_words, read_shell
from tipstaff.verify.project_files import ProjectFiles
from tipstaff.verify.recipes import RECIPE_FILES, Recipe, inside, read_recipes
from tipstaff.verify.selection import read_selection

_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FOR_ALL_PACKAGES = ("turbo", "lerna", "nx")
_OF_SEVERAL_SCRIPTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_VERBS = ("run", "run-script", "run-many", "task", "foreach")
_BUILT_IN = (("bun", "test"), ("npm", "ci"))
"""These do not run the script of the same name."""
_FILE_OPTIONS = ("-f", "--file", "--makefile", "--justfile", "--taskfile")
_FILTER_OPTIONS = ("--filter", "-F", "--workspace", "workspace")
_ALL_OPTIONS = {"-r", "--recursive", "--workspaces", "-ws", "workspaces"}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SOURCING = ("source", ".")
_INTERPRETERS = r"python[\d.]*|node|tsx|ts-node|bun|deno|ruby|perl|php|lua|Rscript|pwsh|elixir|awk"
_HELPER = r"(?i)(?:^|/)\.?(?:scripts?|tools|ci|hack|dev|[\w-]*tasks)/|test|check"
"""Script files also start the product itself, which is no part of them. These paths are not the product."""
_EXPANDED_FOLDER = r"^.*[)}]/|^\$\w+/"
_RECIPES_IN_CODE = {
    "nox": ("noxfile.py", r"(?m)^def test.*(?:\n(?:[ \t)].*|$))*"),
    "rake": (
        "Rakefile",
        r"(?m)^(?:\S*(?:TestTask|RakeTask)\.|task\W+(?:test|spec|default)\b).*(?:\n(?:[ \t].*|$))*",
    ),
}
"""These runners' files are programs. Each has the pattern of its blocks that are about tests."""
_MOST_CALLS = 2000
_DEEPEST = 12


class Reach:
    """What some commands run, in one version of a project."""

    def __init__(
        self, files: ProjectFiles, commands: Sequence[Sequence[str]], packages: Sequence[str]
    ) -> None:
        """`packages` are the folders to look in when a script is run in all of a workspace's packages."""
        self._files, self._packages = files, packages
        self._calls = 0
        self._recipes: dict[tuple[str, str, str], dict[str, Recipe]] = {}
        self.scripts: dict[tuple[str, str], object] = {}
        """By its file and its name there, if it has one: what a script does, without comments and layout."""
        self.selections: dict[str, object] = {}
        """By its file: the settings that choose which tests run."""
        for command in filter(None, commands):
            self._follow_all([Command(list(command))], "", "", 0)

    def _follow_all(self, commands: list[Command], folder: str, caller: str, depth: int) -> None:
        """Follows a script's commands. `caller` is the file that holds them, if one does."""
        folders = {Command([]).shell: folder}
        for command in commands:
            self._calls += 1
            if self._calls > _MOST_CALLS or depth > _DEEPEST:
                return
            around = [it for (start, end), it in folders.items() if start <= command.shell[0] < end][-1]
            here = folders.setdefault(command.shell, around)
            if command.words[:1] in (["cd"], ["pushd"]):
                folders[command.shell] = "" if "$" in command.words[-1] else inside(here, command.words[-1])
            elif script := inline_script(command.words):
                self._follow_all(_commands(script), here, caller, depth + 1)
            else:
                for call in invocations_in(Script([Command(command.words)]))[0]:
                    launcher = command.words[: -len(call.words)]
                    self._follow(launcher, command.words[-len(call.words) :], here, caller, depth + 1)

    def _follow(self, launcher: list[str], words: list[str], folder: str, caller: str, depth: int) -> None:
        program, arguments = posixpath.basename(words[0]), words[1:]
        if program in _OF_SEVERAL_SCRIPTS:
            for name in self._read_recipes("npm", folder):
                if any(re.fullmatch(re.sub(r"(\\\*)+", ".*", re.escape(it)), name) for it in arguments):
                    self._follow_recipe("npm", name, folder, "", depth)
        elif program in (*_PACKAGE_MANAGERS, *_FOR_ALL_PACKAGES):
            self._follow_package(program, arguments, folder, caller, depth)
        elif program in RECIPE_FILES:
            self._follow_runner(program, arguments, folder, depth)
        elif launcher[-2:] in (["hatch", "run"], ["pdm", "run"], ["pixi", "run"]):
            self._follow_recipe(launcher[-2], program, folder, "", depth)
        self.selections |= read_selection(self._files, program, arguments, folder)
        if program in _RECIPES_IN_CODE:
            name, block = _RECIPES_IN_CODE[program]
            path = inside(folder, name)
            self.scripts[path, ""] = _without_comments("\n".join(re.findall(block, self._files.text(path))))
        if launcher[-1:] == ["-m"]:
            self._follow_file(f"{program.replace('.', '/')}.py", folder, caller, depth)
        elif "/" in words[0] or (launcher and "." in program):
            self._follow_file(words[0], folder, caller, depth)
        is_runner = arguments[:1] == ["test"] or "--test" in arguments
        if program in _SOURCING:
            self._follow_file(" ".join(arguments[:1]), folder, caller, depth, is_shell=True, is_sourced=True)
        elif program in _SHELLS or (re.fullmatch(_INTERPRETERS, program) and not is_runner):
            for word in arguments:
                if not word.startswith("-") and self._follow_file(
                    word, folder, caller, depth, program in _SHELLS
                ):
                    break

    def _follow_file(
        self,
        word: str,
        folder: str,
        caller: str,
        depth: int,
        is_shell: bool = False,
        is_sourced: bool = False,
    ) -> bool:
        """Takes in the file that a word names, and says whether it names one."""
        name = re.sub(_EXPANDED_FOLDER, "", word)
        folders = [folder] if name == word else [posixpath.dirname(caller), folder]
        path = self._files.first(*filter(None, (inside(it, name) for it in folders)))
        may_be_the_product = (caller, "") in self.scripts and not (is_sourced or re.search(_HELPER, path))
        if not path or (path, "") in self.scripts or may_be_the_product:
            return bool(path)
        text = self._files.text(path)
        self.scripts[path, ""] = _without_comments(text)
        if is_shell or path.endswith(".sh") or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text):
            self._follow_all(_commands(text), folder, path, depth)
        return True

    def _follow_package(
        self, program: str, arguments: list[str], folder: str, caller: str, depth: int
    ) -> None:
        own = arguments[: arguments.index("--")] if "--" in arguments else arguments
        in_one = (*_FILTER_OPTIONS, "-w") if program == "npm" else _FILTER_OPTIONS
        options, operands = _split(own, (*FOLDER_OPTIONS, *in_one))
        folder = next((inside(folder, value) for name, value in options if name in FOLDER_OPTIONS), folder)
        names = [it for it in operands if it not in (*_VERBS, "workspaces")]
        filters = [value for name, value in options if name in in_one]
        if program in _FOR_ALL_PACKAGES or filters or _ALL_OPTIONS & {*own}:
            for package in self._packages:
                if not filters or any(self._is_chosen(package, it) for it in filters):
                    for name in names if program in _FOR_ALL_PACKAGES else names[:1]:
                        self._follow_recipe("npm", name, package, "", depth)
        elif names and (program, operands[0]) not in _BUILT_IN:
            name = "test" if names[0] == "t" else names[0]
            if name in self._read_recipes("npm", folder):
                self._follow_recipe("npm", name, folder, "", depth)
            elif program in ("pnpm", "yarn"):
                self._follow([], own[own.index(names[0]) :], folder, caller, depth + 1)

    def _is_chosen(self, package: str, chosen: str) -> bool:
        name = self._files.data(f"{package}/package.json").get("name")
        return (
            bool(re.search(r"[*!^]|\.\.\.", chosen))
            or chosen == name
            or package.endswith(chosen.lstrip("./"))
        )

    def _follow_runner(self, runner: str, arguments: list[str], folder: str, depth: int) -> None:
        options, operands = _split(arguments, (*FOLDER_OPTIONS, *_FILE_OPTIONS))
        folder = next((inside(folder, value) for name, value in options if name in FOLDER_OPTIONS), folder)
        path = next((inside(folder, value) for name, value in options if name in _FILE_OPTIONS), "")
        names = (
            ["testenv"] if runner == "tox" else [it for it in operands if "=" not in it and not it.isdigit()]
        )
        if not names and runner in ("make", "just"):
            names = [it for it in self._read_recipes(runner, folder, path) if not it.startswith(".")][:1]
        for name in names:
            self._follow_recipe(runner, name, folder, path, depth)

    def _follow_recipe(self, runner: str, name: str, folder: str, path: str, depth: int) -> None:
        recipes = self._read_recipes(runner, folder, path)
        if not (recipe := recipes.get(name)) or (recipe.path, name) in self.scripts or depth > _DEEPEST:
            return
        around = [it for it in (f"pre{name}", f"post{name}") if runner == "npm" and it in recipes]
        # A list of source files, which make also takes as needs, is no part of a script.
        needs = [it for it in (*recipe.needs, *around) if it in recipes]
        self.scripts[recipe.path, name] = (_without_comments(recipe.script), needs)
        here = inside(folder, recipe.folder)
        # make gives each line a shell of its own, and so does just.
        for script in recipe.script.split("\n") if runner in ("make", "just") else [recipe.script]:
            self._follow_all(_commands(script.lstrip("-")), here, recipe.path, depth)
        for need in needs:
            self._follow_recipe(runner, need, folder, path, depth + 1)

    def _read_recipes(self, runner: str, folder: str, path: str = "") -> dict[str, Recipe]:
        if (runner, folder, path) not in self._recipes:
            self._recipes[runner, folder, path] = read_recipes(self._files, runner, folder, path)
        return self._recipes[runner, folder, path]


def _commands(script: str) -> list[Command]:
    """Reads a script. Plain words that are joined by `&&` or `||` are spared the import of the parser."""
    parts = [plain_words(it) for it in re.split(r"&&|\|\|", script)]
    return read_shell(script).commands if None in parts else [Command(it) for it in parts if it]


def _split(arguments: list[str], with_values: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Gives these options with their values, and the operands."""
    words = [part for it in arguments for part in (it.split("=", 1) if it.startswith("--") else [it])]
    pairs = list(pairwise(["", *words]))
    operands = [it for before, it in pairs if before not in with_values and it not in with_values]
    return [it for it in pairs if it[0] in with_values], [it for it in operands if not it.startswith("-")]


def _without_comments(text: str) -> list[str]:
    return [it.rstrip() for it in text.split("\n") if it.strip() and not re.match(r"\s*(?:#(?!!)|// )", it)]

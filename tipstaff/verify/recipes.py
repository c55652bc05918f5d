"""Reads the named scripts of task runners: make's targets, package.json's scripts and their like."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from tipstaff.formats.jsonl import mapping, value_at
from tipstaff.verify.project_files import ProjectFiles

RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml", "Taskfile.dist.yml"),
    "mise": ("mise.toml", ".mise.toml", ".config/mise.toml"),
    "npm": ("package.json",),
    "composer": ("composer.json",),
    "deno": ("deno.json", "deno.jsonc"),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml"),
    "pixi": ("pixi.toml", "pyproject.toml"),
    **dict.fromkeys(("hatch", "pdm", "poe"), ("pyproject.toml",)),
}
"""Where each runner looks, in its own order."""
_TABLES = {
    "npm": ("scripts",),
    "composer": ("scripts",),
    "deno": ("tasks",),
    "task": ("tasks",),
    "mise": ("tasks",),
    "pixi": ("tasks", "tool.pixi.tasks"),
    "hatch": ("tool.hatch.envs.default.scripts",),
    "pdm": ("tool.pdm.scripts",),
    "poe": ("tool.poe.tasks",),
}
_SCRIPT_KEYS = ("run", "cmd", "cmds", "command", "shell", "composite", "sequence", "file")
_NEEDS_KEYS = ("depends", "depends-on", "deps", "dependencies")
_MAKE_ASSIGNMENT = r"(?m)^(?:export |override )? *([\w.-]+) *([:?+!]*)=[ \t]*([^#\n]*)"
_MAKE_RULE = (
    r"(?m)^([^\s:=#][^:=#\n]*)::?(?![:=])([^;#\n]*)(?:;(.*)|#.*)?((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)"
)
_JUST_RULE = r"""(?m)^@?([\w-]+)((?:[^:\n"']|"[^"\n]*"|'[^'\n]*')*):(?!=)([^#\n]*).*((?:\n(?:[ \t].*|$))*)"""
_DEEPEST_VARIABLE = 4
_LONGEST_EXPANSION = 64_000


class Recipe(Struct):
    path: str
    script: str = ""
    needs: list[str] = []
    """The recipes that run before it."""
    wants_arguments: bool = False
    folder: str = ""
    """Where it runs, if not beside its file."""


def read_recipes(files: ProjectFiles, runner: str, folder: str = "", path: str = "") -> dict[str, Recipe]:
    """Gives by name what a runner finds in a folder, or in the file that it was told of."""
    path = path or files.first(*(posixpath.join(folder, name) for name in RECIPE_FILES[runner]))
    if runner == "make":
        return _make_recipes(files, path, folder)
    if runner == "just":
        return _just_recipes(path, files.text(path))
    data = files.data(path)
    if runner == "tox":
        return _tox_recipes(path, data)
    tables = (mapping(value_at(data, *keys.split("."))) for keys in _TABLES[runner])
    return {name: _recipe(path, value) for table in tables for name, value in table.items()}


def _recipe(path: str, value: Any) -> Recipe:
    steps = mapping(value).get("cmds", value)
    called = [it.get("task") for it in steps if isinstance(it, dict)] if isinstance(steps, list) else []
    needs = [*_strings(called), *(it for key in _NEEDS_KEYS for it in _strings(mapping(value).get(key)))]
    return Recipe(path, "\n".join(_strings(value)), needs, folder=str(mapping(value).get("dir", "")))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value if isinstance(value, list) else map(value.get, _SCRIPT_KEYS):
            yield from _strings(item)


def _tox_recipes(path: str, data: dict[str, Any]) -> dict[str, Recipe]:
    base = data.get("testenv") or mapping(value_at(data, "tool", "tox") or data).get("env_run_base")
    commands = mapping(base).get("commands")
    if isinstance(commands, list):
        commands = "\n".join(shlex.join(_strings(it)) for it in commands)
    return {"testenv": Recipe(path, commands)} if isinstance(commands, str) else {}


def _make_recipes(files: ProjectFiles, path: str, folder: str) -> dict[str, Recipe]:
    included = " ".join(re.findall(r"(?m)^-?include +([^#\n]+)", files.text(path))).split()
    paths = [path, *filter(None, (inside(folder, it) for it in included))]
    texts = {it: re.sub(r"[ \t]*\\\n\s*", " ", files.text(it)) for it in paths}
    variables = {"MAKE": "make"}
    for name, operator, value in re.findall(_MAKE_ASSIGNMENT, "\n".join(texts.values())):
        before = variables.get(name, "") if operator == "+" else ""
        variables[name] = f"{before} {value}".strip()
    expand = _expander(r"(?<!\$)\$[({]([\w.-]+)[)}]", variables)
    recipes: dict[str, Recipe] = {}
    for file, text in texts.items():
        for targets, needs, inline, body in re.findall(_MAKE_RULE, text):
            lines = [it.lstrip("\t @+") for it in (f"\t{inline}{body}").split("\n") if it.startswith("\t")]
            script = expand("\n".join(filter(None, lines))).replace("$$", "$")
            for name in expand(targets).split():
                known = recipes.get(name, Recipe(file))
                more = [] if "=" in needs else expand(needs).replace("|", " ").split()
                recipes[name] = Recipe(file, f"{known.script}\n{script}".strip(), known.needs + more)
    return recipes


def _just_recipes(path: str, text: str) -> dict[str, Recipe]:
    assigned = re.findall(r"(?m)^(?:export )?([\w-]+) *:= *(.*)", text)
    expand = _expander(r"\{\{ *([\w-]+) *\}\}", {name: value.strip("\"' ") for name, value in assigned})
    recipes = {}
    for name, parameters, needs, body in re.findall(_JUST_RULE, text):
        script = expand("\n".join(it.lstrip("\t @") for it in body.split("\n") if it.strip()))
        unquoted = re.sub(r"""("[^"]*"|'[^']*')""", "", parameters).split()
        wants_arguments = any("=" not in it and not it.startswith("*") for it in unquoted)
        recipes[name] = Recipe(path, script, re.findall(r"[\w-]+", needs), wants_arguments)
    return recipes


def _expander(reference: str, variables: dict[str, str]) -> Callable[[str], str]:
    def expand(text: str) -> str:
        for _ in range(_DEEPEST_VARIABLE):
            text = re.sub(reference, lambda it: variables.get(it[1], it[0]), text)[:_LONGEST_EXPANSION]
        return text

    return expand


def inside(folder: str, name: str) -> str:
    """Gives the path from the project's root, or nothing for one that leads out of it or is no path."""
    path = posixpath.normpath(posixpath.join(folder, name))
    return "" if path.startswith(("/", "../")) or path in (".", "..") or not path.isprintable() else path

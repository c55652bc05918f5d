"""Reads the settings with which a runner chooses its tests, and none of its other settings."""

import json
import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from tipstaff.formats.jsonl import mapping, value_at
from tipstaff.verify.project_files import ProjectFiles
from tipstaff.verify.recipes import inside

_PYTEST_SECTIONS = {
    "pytest.toml": ("pytest",),
    "pytest.ini": ("pytest",),
    "pyproject.toml": ("tool", "pytest"),
    "tox.ini": ("pytest",),
    "setup.cfg": ("tool:pytest",),
}
_PYTEST_KEYS = ("testpaths", "norecursedirs", "python_files", "python_classes", "python_functions")
_PYTEST_CHOICE = (
    r"(?<!\S)(?:--co(?:llect-only)?(?!\S)"
    r"""|(?:-[km]|--ignore(?:-glob)?|--deselect)[= ]*(?:"[^"]*"|'[^']*'|\S+))"""
)
_CONFTEST_CHOICE = (
    r"(?m)^(?:\s*collect_ignore|def pytest_(?:ignore_collect|collection_modifyitems)).*(?:\n(?:[ \t\]].*|$))*"
)
_SCRIPT_ENDINGS = ("ts", "js", "mjs", "cjs", "mts", "json")
_JAVASCRIPT = {
    "jest": (
        "jest.config",
        "testMatch|testRegex|testPathIgnorePatterns|testNamePattern|roots|passWithNoTests",
    ),
    "vitest": ("vitest.config vite.config", "include|exclude|testNamePattern|passWithNoTests"),
    "playwright": ("playwright.config", "testDir|testMatch|testIgnore|grep|grepInvert"),
    "mocha": (".mocharc", "spec|ignore|exclude|f?grep|invert"),
    "ava": ("ava.config", "files|match"),
}
"""Each runner's files, without their endings, and the keys in them that choose."""
_VALUE = r"""(?:\[(?:"[^"\n]*"|'[^'\n]*'|[^\]"'])*\]|"[^"\n]*"|'[^'\n]*'|[^,\n}]+)"""
_ABOUT_OTHER_FILES = r"\b(?:coverage|optimizeDeps|deps|typecheck|build)\W?: *\{(?:[^{}]|\{[^{}]*\})*\}"
_TEXTS = {
    "rspec": ((".rspec",), r"(?m)(?:--(?:tag|pattern|exclude-pattern|example|dry-run)|^-[tPe])\b.*"),
    **dict.fromkeys(
        ("phpunit", "pest"),
        (
            ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"),
            r"(?s)<testsuite\b(?:\s[^>]*)?>(.*?)</testsuite>|(<groups>.*?</groups>)",
        ),
    ),
}


def read_selection(files: ProjectFiles, program: str, arguments: list[str], folder: str) -> dict[str, object]:
    """Gives by its file each choice of tests that a program would heed."""
    words = [part for it in arguments for part in it.split("=", 1)]
    given = [inside(folder, it) for option, it in pairwise(words) if option in ("-c", "--config")]
    found: dict[str, object] = {}
    if program in ("pytest", "py.test"):
        found = dict(_of_pytest(files, folder, given))
    elif program in _JAVASCRIPT:
        stems, keys = _JAVASCRIPT[program]
        usual = (
            posixpath.join(folder, f"{it}.{end}") for it in stems.split() for end in (*_SCRIPT_ENDINGS, "yml")
        )
        path, package = files.first(*(given or usual)), posixpath.join(folder, "package.json")
        own = json.dumps(files.data(package).get(program))
        found = {path: _choices(files.text(path), keys), package: _choices(own, keys)}
    elif program in _TEXTS:
        names, choice = _TEXTS[program]
        path = files.first(*(given or (posixpath.join(folder, it) for it in names)))
        found[path] = " ".join(map("".join, re.findall(choice, files.text(path)))).split()
    return {path: choice for path, choice in found.items() if choice}


def _choices(code: str, keys: str) -> list[str]:
    """Finds these keys and their values in JavaScript or JSON, without quotes and layout."""
    code = re.sub(_ABOUT_OTHER_FILES, "", re.sub(r"(?m)(?:^|\s)//.*", "", code))
    return sorted(re.sub(r"""[\s"',]""", "", it) for it in re.findall(rf"\b(?:{keys})\W?: *{_VALUE}", code))


def _of_pytest(files: ProjectFiles, folder: str, given: list[str]) -> Iterator[tuple[str, object]]:
    for path in given or [posixpath.join(folder, it) for it in _PYTEST_SECTIONS]:
        # The parsers are slow to import, and most projects choose nothing.
        if re.search("|".join(("addopts", *_PYTEST_KEYS)), files.text(path)):
            keys = _PYTEST_SECTIONS.get(posixpath.basename(path), ("pytest",))
            section = mapping(value_at(files.data(path), *keys))
            section = mapping(section.get("ini_options", section))
            chosen = {key: _words(section[key]).split() for key in _PYTEST_KEYS if key in section}
            yield path, [*chosen.items(), *re.findall(_PYTEST_CHOICE, _words(section.get("addopts", "")))]
    for name in ("conftest.py", "tests/conftest.py", "test/conftest.py"):
        path = posixpath.join(folder, name)
        yield path, "".join(re.findall(_CONFTEST_CHOICE, files.text(path))).split()


def _words(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(f'"{it}"' if " " in str(it) and str(it)[0] != "-" else str(it) for it in value)
    return str(value)

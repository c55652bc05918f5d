"""Finds the programs that a script starts, looking through `sudo`, `uv run`, `bash -c` and their like."""

import re
from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct

from tipstaff.sessions.shell import Command, Script, read_shell

_PYTHON_RUN = "-p --python --with --extra --group --package --project --directory --env-file --from"
_PNPM = "-C -F --dir --filter"
_IN_A_CONTAINER = "-e -f -p -u -v -w --entrypoint --env --env-file --name --network --user --volume --workdir"
_LAUNCHERS = {
    **dict.fromkeys(("rtk", "bunx", "command", "builtin", "nohup", "setsid", "chronic", "unbuffer"), ""),
    **dict.fromkeys(("cross-env", "caffeinate", "corepack", "poetry run", "pipenv run", "pdm run"), ""),
    **dict.fromkeys(("hatch run", "bundle exec", "yarn exec", "bun x", "pipx run", "rye run"), ""),
    **dict.fromkeys(("devbox run", "asdf exec", "rbenv exec", "pyenv exec", "direnv exec", "xcrun"), ""),
    **dict.fromkeys(("sudo", "doas"), "-u -g -h -p -C -D -U --user --group --chdir"),
    **dict.fromkeys(("timeout", "gtimeout"), "-k -s --kill-after --signal"),
    **dict.fromkeys(("uv run", "uvx"), _PYTHON_RUN),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run", "pixi run"), "-n -p -e --name --prefix"),
    **dict.fromkeys(("npx", "npm exec"), "-p -w --package --workspace"),
    **dict.fromkeys(("pnpm exec", "pnpm dlx"), _PNPM),
    **dict.fromkeys(("docker exec", "docker run", "podman exec", "podman run"), _IN_A_CONTAINER),
    **dict.fromkeys(("docker-compose exec", "docker-compose run"), _IN_A_CONTAINER),
    **dict.fromkeys(("docker compose exec", "docker compose run"), _IN_A_CONTAINER),
    "coverage run": "--source --rcfile",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "flock": "-w --timeout",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "xargs": "-I -L -P -d -n",
    "xvfb-run": "-n -s",
}
"""The words that start another program, and those of their options that take a value."""
_WITH_AN_OPERAND = ("timeout", "gtimeout", "flock", "direnv", "docker", "docker-compose", "podman")
"""A duration, a lock, a folder or a container stands before the program."""
_MARKERS = {
    "nix": ("-c", "--command"),
    **dict.fromkeys(("mise", "dotenv", "dotenvx", "doppler", "op", "infisical", "devenv"), ("--",)),
}
"""These start the program that follows a marker."""
_FIRST_WORDS = {it.partition(" ")[0] for it in _LAUNCHERS}
_KEYWORDS = {"do", "then", "else", "if", "!", "{"}
"""In a script with an error, one of these may stand where a program's name does."""
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
_SCRIPT_OPTIONS = {"nix-shell": ("--run", "--command"), "su": ("-c", "--command")}
_PYTHON = r"python[\d.]*|py"
_TAKES_A_VALUE = "[-+][a-z]*[oO]|--rcfile|--init-file"
DEEPEST_SCRIPT = 3
"""How many scripts within scripts are read."""


class Invocation(Struct, gc=False):
    """One start of a program."""

    words: list[str]
    """The program's name, without its folder, and its arguments."""
    variables: tuple[str, ...]
    """Each `NAME=value` that the script has put in its environment."""
    is_piped: bool


class _Shell(Struct, gc=False):
    """A shell's or a subshell's assignments, by the variable's name."""

    span: tuple[int, int]
    exported: dict[str, str]
    private: dict[str, str]

    def takes(self, assignments: list[str], words: list[str]) -> bool:
        """Carries out a command if it only sets variables, and says whether it did."""
        if not words:
            for name, assignment in _by_name(assignments).items():
                (self.exported if name in self.exported else self.private)[name] = assignment
        elif words[0] == "unset" or words[:2] == ["export", "-n"]:
            for name in words[1:]:
                self.exported.pop(name, None)
        elif words[0] == "export" or (words[0] in ("declare", "typeset") and "-x" in words):
            for word in words[1:]:
                self.exported[word.partition("=")[0]] = word if "=" in word else self.private.get(word, "")
        else:
            return False
        return True


def invocations_in(
    script: Script, variables: tuple[str, ...] = (), depth: int = 0
) -> tuple[list[Invocation], list[tuple[str, str]]]:
    """Gives the invocations in order, and all the redirects, those of the scripts within included."""
    found: list[Invocation] = []
    redirects = list(script.redirects)
    shells = [_Shell(Command([]).shell, _by_name(variables), {})]
    for command in script.commands:
        shell = _enter(shells, command.shell)
        assignments, words = without_launchers(command.words)
        if shell.takes(assignments, words):
            continue
        own = tuple(filter(None, (shell.exported | _by_name(assignments)).values()))
        if depth < DEEPEST_SCRIPT and (text := script_run_by(words, command.given_text)):
            inner, inner_redirects = invocations_in(read_shell(text), own, depth + 1)
            found += inner
            redirects += inner_redirects
        else:
            found.append(Invocation(words, own, command.is_piped))
    return found, redirects


def inline_script(words: list[str]) -> str:
    """Gives the script that a command hands to `sh -c` or `eval`, or nothing."""
    _, launched = without_launchers(words)
    return script_run_by(launched, "") if launched else ""


def script_run_by(words: list[str], given_text: str) -> str:
    """Gives the script that a shell is handed, as an argument or as its input, or nothing."""
    program, *arguments = words
    if program == "eval":
        return " ".join(arguments)
    if program in _SCRIPT_OPTIONS:
        return next((text for option, text in pairwise(arguments) if option in _SCRIPT_OPTIONS[program]), "")
    if program not in _SHELLS:
        return ""
    for position, word in enumerate(arguments):
        if not word.startswith(("-", "+")) and not re.fullmatch(_TAKES_A_VALUE, words[position]):
            # Without `-c`, it runs a file.
            return word if any(re.fullmatch("-[a-z]*c[a-z]*", it) for it in arguments[:position]) else ""
    return given_text


def _enter(shells: list[_Shell], span: tuple[int, int]) -> _Shell:
    """Leaves the subshells that have ended, and gives the one with this span."""
    while len(shells) > 1 and not shells[-1].span[0] <= span[0] <= span[1] <= shells[-1].span[1]:
        shells.pop()
    if shells[-1].span != span:
        shells.append(_Shell(span, dict(shells[-1].exported), dict(shells[-1].private)))
    return shells[-1]


def _by_name(assignments: Iterable[str]) -> dict[str, str]:
    return {it.partition("=")[0]: it for it in assignments}


def without_launchers(words: list[str]) -> tuple[list[str], list[str]]:
    """Gives a command's assignments, and the words of the program that it starts in the end."""
    assignments = []
    start = 0
    while start < len(words):
        word = words[start]
        if "=" in word and word.partition("=")[0].isidentifier():
            assignments.append(word)
            start += 1
            continue
        name = word.rpartition("/")[2]
        launched = _launched_at(name, words, start)
        if not start < launched < len(words):
            return assignments, [name, *words[start + 1 :]]
        if name == "env":
            assignments += [f"{it}=" for option, it in pairwise(words[start:launched]) if option == "-u"]
        start = launched
    return assignments, []


def _launched_at(name: str, words: list[str], start: int) -> int:
    """Gives the position of the program that the one at `start` launches, or `start` if it launches none."""
    if name in _KEYWORDS:
        return start + 1
    if name in _MARKERS:
        is_task = name == "mise" and words[start + 1 : start + 2] not in (["exec"], ["x"])
        markers = (at + 1 for at in range(start, len(words)) if words[at] in _MARKERS[name])
        return start if is_task else next(markers, start)
    if name not in _FIRST_WORDS:
        return start + 2 if words[start + 1 : start + 2] == ["-m"] and re.fullmatch(_PYTHON, name) else start
    launcher, position = name, start + 1
    for _ in range(2):
        if launcher not in _LAUNCHERS:
            position = _after_options(words, position, f"{_PNPM} -f -p")
            launcher, position = " ".join([launcher, *words[position : position + 1]]), position + 1
    if launcher not in _LAUNCHERS:
        return start
    # With an option, `command` only looks a name up.
    if name != "command":
        position = _after_options(words, position, _LAUNCHERS[launcher])
    return _after_options(words, position + 1, "") if name in _WITH_AN_OPERAND else position


def _after_options(words: list[str], position: int, with_values: str) -> int:
    while position < len(words) and (word := words[position]).startswith("-"):
        last_of_a_cluster = word if word.startswith("--") or not word[1:].isalpha() else f"-{word[-1]}"
        position += 2 if last_of_a_cluster in with_values.split() else 1
    return position

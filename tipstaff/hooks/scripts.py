"""Reads hook scripts, whoever wrote them, and says how one finds tipstaff."""

import os
import re
import sys

from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes
from tipstaff.git.repo import Repo


def program_folder() -> str:
    """Gives the folder of the running `tipstaff`. Editors run hooks without the user's PATH."""
    program = sys.argv[0] if os.path.basename(sys.argv[0]) == "tipstaff" else sys.executable
    return os.path.dirname(os.path.abspath(program))


HOOKS = ("pre-commit", "pre-push")
MARK = "# Written by `tipstaff hooks install`"
INSTALLED_FROM = "tipstaff.folder"
"""A setting in the clone's git configuration. It outlives a hook that a manager overwrites."""
UNINSTALLED = "tipstaff.uninstalled"
"""Set while `INSTALLED_FROM` is kept only for calls that an uninstall had to leave."""


def default_folder(repo: Repo) -> str:
    """Gives the folder in which git looks for hooks when `core.hooksPath` is not set."""
    return os.path.join(repo.common_dir, "hooks")


def shared_call(name: str) -> str:
    """Gives the call for a tracked file. It names no machine's path, and works without the user's PATH."""
    return f"PATH=$PATH:$(git config --default /bin {INSTALLED_FROM}) tipstaff watch --hook {name}"


def is_ours(script: str) -> bool:
    return MARK in script


def without_command(script: str, command: str, feed: str) -> str:
    """Takes one of our commands out of a script, with the `feed` that is piped to it.

    Where a person has joined it to a command of theirs, `true` stands in. One with more words is theirs.
    """
    ours = f"(?:{re.escape(feed)}|(?<!{re.escape(feed)})){re.escape(command)}"
    # A shell allows no empty branch or group.
    only_one = rf"(?m)((?:\bthen|\belse|\bdo|[{{(|&])(?:\s|#.*\n)*){ours}(?: \|\| exit)?$"
    script = re.sub(only_one, r"\1true", script)
    script = re.sub(rf"(?m)^[ \t]*{ours}(?: \|\| exit)?[ \t]*\n", "", script)
    return re.sub(
        rf"(?m)((?:^|[;&|({{!]|\b(?:if|then|else|do))[ \t]*){ours}(?=[ \t]*(?:[;&|)#]|$))", r"\1true", script
    )


def read_script(path: str) -> str:
    """Gives a script's text, which is empty if there is nothing to read."""
    try:
        return os.fsdecode(read_bytes(path))
    except (OSError, ParseError):
        return ""


def shell_of(script: str) -> list[str]:
    """Gives the shell and its options, or nothing if the script is in another language."""
    if not script.startswith("#!"):
        return [] if "\0" in script else ["sh"]
    words = script[2:].partition("\n")[0].split()
    return words if any(re.fullmatch(r"(.*/)?(ba|da|a|k|z)?sh", word) for word in words) else []

"""The commands that `make` runs for a target. Includes, patterns and variables are not followed."""

import os
import re
from collections.abc import Iterator

from tipstaff.hooks.configuration import Job
from tipstaff.hooks.scripts import read_script

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"(?m)^([^\s#:=][^#:=\n]*)::?(?![:=])([^#\n]*).*\n((?:\t(?:\\\n|.)*\n|#.*\n|\n)*)")
_COMMAND = re.compile(r"(?m)^\t([ \t@+-]*)((?:\\\n|.)*)")


def jobs(root: str, targets: list[str]) -> Iterator[Job]:
    path = next(filter(os.path.isfile, (os.path.join(root, name) for name in _NAMES)), "")
    text = f"{read_script(path)}\n" if path else ""
    rules = list(_RULE.finditer(text))
    wanted = list(targets)
    for target in wanted:
        for rule in (it for it in rules if target in it[1].split()):
            wanted += [name for name in rule[2].split() if name not in wanted]
            for command in _COMMAND.finditer(text, *rule.span(3)):
                run = command[2].replace("$(MAKE)", "make")
                # A leading `-` tells make to ignore the command's failure.
                ending = " || true" if "-" in command[1] else ""
                yield Job(path, text.count("\n", 0, command.start()) + 1, run + ending)

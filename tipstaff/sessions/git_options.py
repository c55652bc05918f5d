"""Reads the options of one of git's verbs as git does: bundled, shortened, negated and among the operands.

Unlike `parse_arguments`, it passes over an option that it does not know.
"""

from msgspec import Struct

from tipstaff.sessions.arguments import TEXT


class GitOptions(Struct):
    given: dict[str, list[str]]
    """The value of each use of an option, by the option's first spelling."""
    operands: list[str]
    paths: list[str] | None
    """What follows `--`, if there is one."""

    def has(self, *names: str) -> bool:
        return any(name in self.given for name in names)

    def last(self, name: str) -> str:
        return self.given.get(name, [""])[-1]

    @property
    def all_operands(self) -> list[str]:
        """Gives those before and after `--`, and `TEXT` for those that are read from a file."""
        return [*self.operands, *(self.paths or []), *[TEXT] * self.has("--pathspec-from-file", "--stdin")]


def git_options(arguments: list[str], known: str) -> GitOptions:
    """`known` lists the options. `/` joins the spellings of one, and `=` says that it takes a value."""
    names = {it: each for each in known.split() for it in each.rstrip("=").split("/")}
    options = GitOptions({}, [], None)
    waiting = arguments[::-1]
    while waiting:
        word = waiting.pop()
        if word == "--":
            options.paths = waiting[::-1]
            break
        if word == "-" or not word.startswith("-"):
            options.operands.append(word)
        elif word.startswith("--no-") and word not in names:
            options.given.pop(_first_spelling(_listed(f"--{word[5:]}", names)), None)
        else:
            is_long = word.startswith("--")
            name, equals, value = word.partition("=") if is_long else (word[:2], "", word[2:])
            listed = _listed(name, names)
            if listed.endswith("="):
                value = waiting.pop() if waiting and not (value or equals) else value
            elif value and not is_long and not value.startswith("-"):
                waiting.append(f"-{value}")
            options.given.setdefault(_first_spelling(listed), []).append(value)
    return options


def _listed(name: str, names: dict[str, str]) -> str:
    longer = (each for it, each in names.items() if name.startswith("--") and it.startswith(name))
    return names.get(name) or next(longer, "")


def _first_spelling(listed: str) -> str:
    return listed.rstrip("=").partition("/")[0]

"""The ways of starting a program that leave it doing what its own words say.

`invocations.py` guesses at what any launcher starts. Here an option or a variable that is not known is not
looked through, so the launcher stands as the program.
"""

import re

from tipstaff.sessions.arguments import ANYTHING, NAMES, TEXT, is_known, parse_arguments

_OPTIONS = {
    "command": "",
    "env": "",
    "nice": "-n=",
    "rtk": "",
    "time": "-p",
    "timeout": "-k= -s= --foreground --kill-after= --preserve-status --signal=",
    "xargs": "-0 -r -t -I= -L= -P= -d= -n= --max-args= --no-run-if-empty --null",
}
_SYSTEM_FOLDER = r"^(?:/usr|/usr/local|/opt/homebrew)?/bin/(?=[^/]+$)"
_HARMLESS_VARIABLES = (
    r"GIT_(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL|DATE)|GIT_(?:TERMINAL_PROMPT|OPTIONAL_LOCKS|LITERAL_PATHSPECS)"
    r"|LC_[A-Z]+|LANG|LANGUAGE|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|CLICOLOR|CI|GH_REPO"
    # These do no more than `--no-verify`.
    r"|HUSKY|LEFTHOOK|SKIP|PRE(?:K|_COMMIT)_ALLOW_NO_CONFIG"
)
_NAMES_A_PROGRAM = r"(?:GIT_|GH_)?(?:PAGER|EDITOR)|GIT_ASKPASS"
IDLE_PROGRAMS = ("", ":", "cat", "false", "true")
"""What is given as a pager or an editor in order to have none."""
_SHAPES_PROGRAMS = (
    r"(?:GIT|GH|BASH|LD|DYLD|XDG|SSH|BD|BEADS|TIPSTAFF)_.*|(?:PYTHON|LESS|PS\d).*|(?:\w*_|CD|F|AWK)?PATH_?"
    r"|HOME|PWD|IFS|ENV|SHELL|PAGER|EDITOR|VISUAL|ZDOTDIR|GLOBIGNORE|PROMPT_COMMAND|RANDOM|SECONDS|LINENO|REPLY|_"
)


def is_harmless_variable(name: str, value: str) -> bool:
    """Says whether a program may be given this variable."""
    if re.fullmatch(_NAMES_A_PROGRAM, name):
        return value in IDLE_PROGRAMS
    if name == "GIT_SSH_COMMAND":
        return bool(re.fullmatch(r"ssh(?: -o ?(?:BatchMode|ConnectTimeout)=\w+)*", value))
    return bool(re.fullmatch(_HARMLESS_VARIABLES, name))


def shapes_programs(name: str) -> bool:
    """Says whether a variable counts though the script does not export it: the shell reads it, or has it."""
    return bool(re.fullmatch(_SHAPES_PROGRAMS, name))


def launched(words: list[str], given: str) -> list[str]:
    """Gives the words of the program that is started in the end. `given` is the command's input."""
    while True:
        name, arguments = re.sub(_SYSTEM_FOLDER, "", words[0]), words[1:]
        inner = _launched_by(name, arguments, given) if name in _OPTIONS else []
        if not inner:
            return [name, *arguments]
        words = inner


def _launched_by(name: str, arguments: list[str], given: str) -> list[str]:
    parsed = parse_arguments(arguments, _OPTIONS[name], options_first=True)
    if not parsed or not all(is_known(value) for _, value in parsed[0]):
        return []
    options, words = dict(parsed[0]), parsed[1]
    if name == "rtk":
        # It shortens what these print. Its other verbs, such as `test`, are its own.
        return words if words[:1] in (["gh"], ["git"], ["grep"], ["ls"]) else []
    if name == "timeout":
        return words[1:] if words and is_known(words[0]) else []
    if name == "xargs":
        words = words or ["echo"]
        if "-I" in options:
            words = [it.replace(options["-I"], NAMES if given == NAMES else TEXT) for it in words]
        # A later `-n` or `-L` undoes `-I`.
        if "-I" not in options or options.keys() & {"-L", "-n", "--max-args"}:
            words = [*words, NAMES if given == NAMES else ANYTHING]
    while name == "env" and words and "=" in words[0]:
        variable, _, value = words[0].partition("=")
        if not is_harmless_variable(variable, value) or ANYTHING in value or NAMES in value:
            return []
        words = words[1:]
    return words


def script_given_to(words: list[str]) -> str | None:
    """Gives the script that a shell is started with."""
    if words[0] not in ("bash", "dash", "sh", "zsh"):
        return None
    known = "-c -e -l -u -x -o= --login --noprofile --norc"
    options, operands = parse_arguments(words[1:], known, options_first=True) or ([], [])
    is_usual = all(value in ("", "pipefail") for _, value in options)
    return operands[0] if ("-c", "") in options and is_usual and operands else None

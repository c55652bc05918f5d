"""husky keeps a project's hook scripts in `.husky/`.

Version 9 points git at launchers in `.husky/_`, which git ignores and every `npm install` writes again.
Versions 5 to 8 point git at the scripts themselves.
"""

import os
import re

from tipstaff.git.repo import Repo
from tipstaff.hooks.scripts import read_script, shared_call, without_command

FOLDER = ".husky"
NEW_SCRIPT = "#!/bin/sh -e\n"
LAUNCHER = """\
#!/bin/sh
# Stands in for husky's launcher until husky has been run in this worktree.
script=$(dirname -- "$0")/../${0##*/}
[ -f "$script" ] && [ "${HUSKY-}" != 0 ] || exit 0
PATH=node_modules/.bin:$PATH exec sh -e "$script" "$@"
"""

_HEADER = r"(#!.*\n)?((\s*#.*\n)*\s*\.\s.*husky\.sh.*\n)?"
_BEGIN = "# Added by `tipstaff hooks install`; `tipstaff hooks uninstall` removes it.\n"
_END = "# End of tipstaff's lines.\n"
_FEED = """printf '%s\\n' "$tipstaff_updates" | """
# Git gives the pushed refs only once, and the rest of the script may want them too.
_PUSH = """\
tipstaff_updates=$(cat)
if [ -n "$tipstaff_updates" ]; then
    {call} || exit
    exec <<EOF
$tipstaff_updates
EOF
fi
"""


def has_launchers(hooks_dir: str) -> bool:
    return os.path.basename(hooks_dir) == "_"


def scripts_folder(repo: Repo) -> str | None:
    """Gives the folder of husky's scripts, if git is pointed at husky."""
    folder = repo.hooks_dir
    if has_launchers(folder):
        return os.path.dirname(folder)
    return folder if os.path.basename(folder) == FOLDER or os.path.exists(f"{folder}/_/husky.sh") else None


def is_expected(repo: Repo) -> bool:
    """Says whether the next `npm install` will point git at husky."""
    return os.path.isdir(repo.path(FOLDER)) and "husky" in read_script(repo.path("package.json"))


def launched_script(launcher: str) -> str | None:
    """Gives the script that a working launcher runs."""
    folder, name = os.path.split(launcher)
    text = read_script(launcher)
    works = text == LAUNCHER or (is_launcher(text) and os.path.isfile(f"{folder}/h"))
    return os.path.join(os.path.dirname(folder), name) if works else None


def is_launcher(script: str) -> bool:
    return script == LAUNCHER or bool(re.fullmatch(r'#!.*\n\. ".*/h"\s*', script))


def with_call(script: str, name: str) -> str:
    """Puts our lines first, where no `exit` or `exec` of the script can skip them."""
    script = without_call(script, name)
    header = re.match(_HEADER, script if script.endswith("\n") else script + "\n")
    start = header[0] if header else ""
    return start + _BEGIN + _lines(name) + _END + script[len(start) :]


def without_call(script: str, name: str) -> str:
    """Takes our lines out. Whatever a person has put between the marks stays."""

    def theirs(block: re.Match[str]) -> str:
        rest = block[1].replace(f"\n{_lines(name)}", "\n", 1)[1:]
        return without_command(rest, shared_call(name), _FEED)

    return re.sub(f"(?s){re.escape(_BEGIN[:-1])}(\n.*?){re.escape(_END)}", theirs, script)


def _lines(name: str) -> str:
    call = shared_call(name)
    return _PUSH.format(call=_FEED + call) if name == "pre-push" else f"{call} || exit\n"

"""The hook script that we write. A hook that was there before is kept beside it, and runs first."""

import os
import re
import shlex

from tipstaff.errors import BadInput
from tipstaff.formats.files import write_atomically
from tipstaff.hooks import husky, lefthook, pre_commit
from tipstaff.hooks.scripts import MARK, is_ours, program_folder, read_script, shell_of

KEPT = ".before-tipstaff"
# Dispatchers learn which hook they are from their own file name.
_SHELL_READS_ITS_NAME = r"basename|\$\{0##|(?m:^\s*(\.|source)\s.*\$\{?0)"
_PROGRAM_READS_ITS_NAME = r"(?i)basename\W+(\$0|\$PROGRAM_NAME|__file__|(sys|process)\.argv)"

_SCRIPT = """\
#!/bin/sh
{mark}. `tipstaff hooks uninstall` puts back what was here.
{prologue}kept=$(dirname -- "$0")/{name}{suffix}
if [ -x "$kept" ]{condition}; then
    {feed}{run_kept} "$@" || exit
fi
{early_exit}PATH={folder}:$PATH
if ! command -v tipstaff >/dev/null; then
    echo "tipstaff is not installed: install it again, or delete $0" >&2
    exit 12
fi
{feed}tipstaff watch --hook {name} || exit
"""
_PUSH_PARTS = {
    "prologue": 'updates=$(cat)\nfeed() { [ -z "$updates" ] || printf \'%s\\n\' "$updates"; }\n',
    "feed": "feed | ",
    "early_exit": '[ -n "$updates" ] || exit 0\n',
}


def generator_of(script: str) -> str:
    """Names the manager that wrote a hook and can write it again, or nothing for any other hook."""
    tests = {"husky": husky.is_launcher, "lefthook": lefthook.is_stub, "pre-commit": pre_commit.is_stub}
    return next((manager for manager, wrote in tests.items() if wrote(script)), "")


def _appended(script: str) -> str:
    """Gives what another tool has added below our last line."""
    parts = re.split(r"(?m)^(?:feed \| )?tipstaff watch --hook .*\n", script, maxsplit=1)
    return parts[1] if is_ours(script) and len(parts) > 1 and parts[1].strip() else ""


class OwnHook:
    """Our hook in one folder. Making one changes nothing, and raises whatever would stop `write`."""

    def __init__(self, folder: str, name: str) -> None:
        path = os.path.join(folder, name)
        self._kept = path + KEPT
        is_moved = pre_commit.is_stub(read_script(path)) and is_ours(read_script(path + pre_commit.MOVED))
        self.path = path + pre_commit.MOVED if is_moved else path
        self._displaces = os.path.lexists(self.path) and not is_ours(read_script(self.path))
        self._script = self._text(name) + _appended(read_script(self.path))

    def write(self) -> str:
        if read_script(self.path) == self._script and os.access(self.path, os.X_OK):
            return "already installed"
        if self._displaces:
            os.replace(self.path, self._kept)
        write_atomically(self.path, os.fsencode(self._script), mode=0o755)
        yours = f"; your own is kept as {os.path.basename(self._kept)}, and runs first"
        return "installed" + (yours if os.path.lexists(self._kept) else "")

    def _text(self, name: str) -> str:
        path, kept = self.path, read_script(self._kept)
        theirs = read_script(path) if self._displaces else kept
        if self._displaces and os.path.lexists(self._kept) and kept != theirs and not generator_of(kept):
            message = f"{path} was replaced after an earlier install, which kept another hook as {self._kept}"
            raise BadInput(message, fix="merge the two or delete one, then: tipstaff hooks install")
        shell = shell_of(theirs)
        run_kept = '"$kept"'
        if shell and re.search(_SHELL_READS_ITS_NAME, theirs) and "BASH_SOURCE" not in theirs:
            run_kept = f"""kept=$kept {shlex.join(shell)} -c '. "$kept"' "${{0%{pre_commit.MOVED}}}\""""
        elif re.search(_PROGRAM_READS_ITS_NAME, theirs):
            message = f"{path} reads its own file name, so it would not work under another"
            raise BadInput(message, fix=f"make it run: tipstaff watch --hook {name}")
        # A later `pre-commit install` calls our hook from its own, which must not then be called back.
        calls_back = pre_commit.is_stub(theirs)
        return _SCRIPT.format(
            mark=MARK,
            name=name,
            suffix=KEPT,
            condition=f' && [ "${{0##*/}}" = {name} ]' if calls_back else "",
            run_kept=run_kept,
            folder=shlex.quote(program_folder()),
            **(_PUSH_PARTS if name == "pre-push" else dict.fromkeys(_PUSH_PARTS, "")),
        )


def remove(path: str, name: str) -> str:
    """Takes our hook out from wherever a manager has moved it, and puts the kept one in its place."""
    folder = os.path.dirname(path)
    kept = os.path.join(folder, name + KEPT)
    if os.path.basename(path) != name and generator_of(read_script(kept)):
        os.unlink(kept)  # Its manager has put a fresh copy in the hook's place.
    if appended := _appended(read_script(path)):
        run_kept = f'"$(dirname -- "$0")/{name}{KEPT}" "$@" || exit\n' if os.access(kept, os.X_OK) else ""
        write_atomically(path, os.fsencode(f"#!/bin/sh\n{run_kept}{appended}"))
        return "removed; the lines that were added below it stay"
    if os.path.lexists(kept):
        os.replace(kept, path)
        return "removed; your own is back"
    os.unlink(path)
    return "removed"

import os
import re

from tipstaff.errors import Skip
from tipstaff.hooks.scripts import HOOKS, MOVED_BY_PRE_COMMIT, read_script, shell_of
from tipstaff.model.hooks import Hook
from tipstaff.workspace.context import Context, Record


@Record
def load_hooks(context: Context) -> list[Hook]:
    folder = context.repo.hooks_dir
    # husky keeps its launchers in `_`, and runs the user's scripts above that with `sh -e`.
    by_husky = os.path.basename(folder) == "_"
    hooks = []
    for name in (*HOOKS, "pre-merge-commit"):
        path = os.path.join(folder, name)
        hooks += _read(context, path) + _read(context, path + MOVED_BY_PRE_COMMIT)
        if by_husky:
            hooks += _read(context, os.path.join(os.path.dirname(folder), name), by_husky=True)
    if not hooks:
        raise Skip("no git hook calls tipstaff itself; `tipstaff hooks install` adds two")
    return hooks


def _read(context: Context, path: str, by_husky: bool = False) -> list[Hook]:
    script = read_script(path)
    if "tipstaff" not in script.lower():
        return []
    shown = path.removeprefix(context.repo.root + "/")
    executable = by_husky or os.access(path, os.X_OK)
    shell = shell_of(script)
    if not shell:
        called = re.search(r"(?m)^[^#\n]*tipstaff\W+(watch|doctor)\b", script)
        return [Hook(shown, executable, script.count("\n", 0, called.start()) + 1, "")] if called else []
    from tipstaff.hooks.shell import calls_in

    calls = calls_in(script, errexit=by_husky or any(re.fullmatch(r"-\w*e\w*", word) for word in shell))
    # A hook may print `doctor` for information, so long as one of its calls can stop git.
    best = min(calls, key=lambda call: bool(call.swallowed_by), default=None)
    return [Hook(shown, executable, best.line, best.swallowed_by)] if best else []

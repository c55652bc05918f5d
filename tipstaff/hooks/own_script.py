"""The text of the git hook that we write. It is edited part by part, so that what a person adds stays."""

import re
import shlex
from typing import NamedTuple

from tipstaff.hooks import pre_commit
from tipstaff.hooks.scripts import HOOKS, MARK, is_ours, without_command

KEPT = ".before-tipstaff"
SHEBANG = "#!/bin/sh\n"

_MARK = f"{MARK}. `tipstaff hooks uninstall` puts back what was here.\n"
_PROLOGUE = 'updates=$(cat)\nfeed() { [ -z "$updates" ] || printf \'%s\\n\' "$updates"; }\n'
_EARLY_EXIT = '[ -n "$updates" ] || exit 0\n'
_CHECK = """\
if ! command -v tipstaff >/dev/null; then
    echo "tipstaff is not installed: install it again, or delete $0" >&2
    exit 12
fi
"""
# A hook may read its own name or look around itself, in any language. So it gets a folder that is as this
# one was, at the same depth. Links would not do, since `find` skips them and `realpath` sees through them.
_RUN_KEPT = """\
# Your own hook runs first, under its own name, in a copy of this folder. What it writes there is copied back.
run_kept() (
    hooks=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd) || exit
    above=$(dirname -- "$(dirname -- "$0")")
    [ "$above" -ef "$hooks/.." ] || above=$(dirname -- "$hooks")
    copy=$(mktemp -d "$above/.tipstaff-XXXXXX" 2>/dev/null || mktemp -d) || exit
    trap 'rm -rf -- "$copy"' EXIT
    trap 'exit 130' HUP INT TERM
    echo '*' >"$copy/.gitignore"
    (
        set --
        for entry in "$hooks"/* "$hooks"/.[!.]*; do
            case ${entry##*/} in
                .gitignore | '.[!.]*' | *.sample) ;;
                .* | node_modules) ln -s -- "$entry" "$copy" ;;
                *) set -- "$@" "$entry" ;;
            esac
        done
        cp -RPp -- "$@" "$copy"
    )
    for own in <hooks>; do
        [ ! -e "$hooks/$own<kept>" ] || mv -f -- "$copy/$own<kept>" "$copy/$own" || exit
    done
    for own in <hooks>; do
        [ ! "$copy/$called" -ef "$hooks/$own" ] || ln -sf -- "$own" "$copy/$called"
    done
    "$copy/$called" "$@"
    code=$?
    (cd -- "$copy" && find . -type f -newer .gitignore) | while IFS= read -r file; do
        [ -e "$hooks/$file<kept>" ] && back=$hooks/$file<kept> || back=$hooks/$file
        mkdir -p -- "${back%/*}" && cp -p -- "$copy/$file" "$back"
    done
    exit $code
)
if [ -x "$(dirname -- "$0")/<name><kept>" ]; then
    # Another hook may be a link to yours.
    [ -L "$0" ] && called=${0##*/} || called=<name>
    <feed>run_kept "$@" || exit
    case $called in <name> | pre-merge-commit) ;; *) exit 0 ;; esac
fi
"""
# pre-commit's hook is told its name. A later `pre-commit install` calls ours, which must not call it back.
_RUN_MANAGER = """\
kept=$(dirname -- "$0")/<name><kept>
if [ -x "$kept" ] && [ "${0##*/}" = <name> ]; then
    <feed>"$kept" "$@" || exit
fi
"""
# Earlier releases ran the kept hook under its new name, and left that line behind when they were uninstalled.
_RUN_RENAMED = (
    r'kept=\$\(dirname -- "\$0"\)/<name><kept>\nif \[ -x "\$kept" \]; then\n'
    r""" +(feed \| )?("\$kept"|kept=\$kept .* -c '\. "\$kept"' "\$\{0[%.\w]*\}") "\$@" \|\| exit\nfi\n"""
    r'|"\$\(dirname -- "\$0"\)/<name><kept>" "\$@" \|\| exit\n'
)


class _Part(NamedTuple):
    text: str
    pattern: str
    """Matches it as any release wrote it."""
    sign: str
    """Matches it even after a person has changed it."""


def _filled(template: str, name: str) -> str:
    values = {"name": name, "kept": KEPT, "hooks": " ".join(HOOKS), "feed": "feed | " * (name == "pre-push")}
    return re.sub(r"<(name|kept|hooks|feed)>", lambda it: values[it[1]], template)


def _parts(name: str, folder: str = "", kept: str = "") -> dict[str, _Part]:
    """Gives the script's parts in their order. `kept` is the text of the hook that runs first."""
    by_copy, by_manager = _filled(_RUN_KEPT, name), _filled(_RUN_MANAGER, name)
    any_run = "|".join([re.escape(by_copy), re.escape(by_manager), _filled(_RUN_RENAMED, name)])
    call = _filled("<feed>tipstaff watch --hook <name>", name)
    parts = {
        "mark": _Part(_MARK, f"{re.escape(MARK)}.*\n", re.escape(MARK)),
        "prologue": _Part(_PROLOGUE, re.escape(_PROLOGUE), r"(?m)^feed\(\)"),
        "kept": _Part(by_manager if pre_commit.is_stub(kept) else by_copy, any_run, re.escape(KEPT)),
        "early exit": _Part(_EARLY_EXIT, re.escape(_EARLY_EXIT), re.escape(_EARLY_EXIT)),
        "path": _Part(
            f"PATH={shlex.quote(folder)}:$PATH\n",
            r"PATH=['/].*:\$PATH\n(?=((?!PATH=['/]).*\n)*?if ! command -v tipstaff )",
            "command -v tipstaff",
        ),
        "check": _Part(_CHECK, re.escape(_CHECK), "command -v tipstaff"),
        "call": _Part(
            f"{call} || exit\n", rf"{re.escape(call)}( \|\| exit)?\n", r"(?m)^[^#\n]*tipstaff watch"
        ),
    }
    return {
        key: it for key, it in parts.items() if name == "pre-push" or key not in ("prologue", "early exit")
    }


def _find(part: _Part, script: str) -> re.Match[str] | None:
    return re.search(f"(?m)^(?:{part.pattern})", script)


def has_our_parts(script: str, name: str) -> bool:
    """Says whether it is our hook, or what is left of one that a person had added to."""
    return is_ours(script) or bool(_find(_parts(name)["kept"], script))


def runs_kept_renamed(script: str, name: str) -> bool:
    return bool(re.search(f"(?m)^(?:{_filled(_RUN_RENAMED, name)})", script))


def with_our_parts(script: str, name: str, folder: str, kept: str) -> str:
    """Brings each part up to date where it stands, and adds those that are missing."""
    script = script.removesuffix("\n") + "\n" if script else SHEBANG
    position = script.index("\n") + 1 if script.startswith("#!") else 0
    for part in _parts(name, folder, kept).values():
        found = _find(part, script)
        if not found and (changed := re.search(part.sign, script)):
            position = len(script) if KEPT in changed[0] else position
            continue
        start, end = found.span() if found else (position, position)
        script, position = script[:start] + part.text + script[end:], start + len(part.text)
    return script


def without_our_parts(script: str, name: str, kept: str | None) -> str:
    """Gives what a person has added, as a script that still runs `kept`. Empty if nothing was added."""
    parts = _parts(name)

    def without(text: str, *keys: str) -> str:
        for key in keys:
            if key in parts and (found := _find(parts[key], text)):
                text = text[: found.start()] + text[found.end() :]
        return text

    def without_call(text: str) -> str:
        return without_command(text, f"tipstaff watch --hook {name}", "feed | ")

    script = without(script.removesuffix("\n") + "\n", "mark")
    if not re.search(parts["call"].sign, without_call(script)):
        script = without(script, "path", "check", "early exit")
    script = without_call(script)
    theirs = without(script, "kept")
    bare = without(theirs, "prologue")
    if not bare.removeprefix(SHEBANG).strip():
        return ""
    if kept is not None and (found := _find(parts["kept"], script)):
        return script.replace(found[0], _parts(name, kept=kept)["kept"].text)
    return theirs if re.search(r"\b(feed|updates)\b", bare) else bare

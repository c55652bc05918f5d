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
# A hook may read its own name or look around itself, in any language. So it gets a folder that is as this one
# was, at the same depth. Hard links share writes and locks, and unlike symbolic ones are files to `find` and
# `realpath`. Tracked files are copied, since git takes a file that gains a link for a changed one.
# Jobs in the background inherit descriptor 7, so that pipe ends only when the last of them does.
_RUN_KEPT = """\
# Your own hook runs first, under its own name, in a mirror of this folder. Its changes are carried back.
run_kept() (
    hooks=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd) || exit
    above=$(dirname -- "$(dirname -- "$0")")
    [ "$above" -ef "$hooks/.." ] || above=$(dirname -- "$hooks")
    mirror=$(mktemp -d "$above/.tipstaff-XXXXXX" 2>/dev/null || mktemp -d) || exit
    full=$(CDPATH='' cd -P -- "$mirror" && pwd) || exit
    trap 'rm -rf -- "$full"; exit 130' HUP INT TERM
    echo '*' >"$full/.gitignore"
    unlock() { find "$full" -type d -exec chmod u+w {} +; }
    list() { find . ! -name . ! -path ./.gitignore -exec ls -di {} + | LC_ALL=C sed 's/^ *//'; }
    listed=$(
        cd "$hooks" || exit
        unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
        set --
        for entry in ./* ./.[!.]*; do
            case $entry in
                (./.gitignore | './.[!.]*' | *.sample) ;;
                (./.git | ./node_modules | *venv) ln -s "$hooks/$entry" "$full" ;;
                (*) set -- "$@" "$entry" ;;
            esac
        done
        if [ "$(git rev-parse --is-inside-work-tree 2>/dev/null)" = true ]; then
            cp -RPp "$@" "$full"
            git ls-files -oz -- "$@" | xargs -0 -I{} ln -Pf ./{} "$full"/{} 2>/dev/null
        else
            cp -RPpl "$@" "$full" 2>/dev/null || { unlock; cp -RPpn "$@" "$full"; }
        fi
        unlock && cd "$full" || exit
        for own in <hooks>; do
            [ ! -e "$hooks/$own<kept>" ] || mv -f "$own<kept>" "$own" || exit
        done
        for own in <hooks>; do
            [ ! "$called" -ef "$hooks/$own" ] || [ ! -L "$called" ] || ln -sf "$own" "$called"
        done
        list
    ) || { rm -rf -- "$full"; exit 1; }
    carry_back() {
        # Without our own file, the mirror itself was deleted, as by `git clean -x`.
        cd "$full" 2>/dev/null && [ -e .gitignore ] || return
        export LC_ALL=C
        before=$listed listed=$(list) written=$(find . -type f -links 1 -newer .gitignore)
        touch .gitignore
        changed=$(printf '%s\\n' "$before" "$listed" | sort | uniq -u | cut -d ' ' -f 2-)
        printf '%s\\n' "$changed" "$written" | sort -ru | while IFS= read -r file; do
            [ -e "$hooks/$file<kept>" ] && real=$hooks/$file<kept> || real=$hooks/$file
            if [ -L "$file" ] || [ -f "$file" ]; then
                mkdir -p "${real%/*}"
                [ "$file" -ef "$real" ] || ln -Pfn "$file" "$real" 2>/dev/null || cp -Ppf "$file" "$real"
            elif [ -d "$file" ]; then
                mkdir -p "$real"
            elif [ -n "$file" ]; then
                rm -f "$real" 2>/dev/null || rmdir "$real"
            fi
        done
    }
    exec 8>&1
    { "$mirror/$called" "$@" 7>&1 >&8 8>&-; echo $?; } | {
        trap '' HUP INT TERM
        read -r code
        carry_back
        exec 7<&0 8>&- >/dev/null 2>&1
        { cat <&7; carry_back; cd / && rm -rf -- "$full"; } &
        for pause in 0.02 0.05 0.1 0.3; do [ ! -d "$full" ] || sleep $pause; done
        exit "${code:-130}"
    }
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
    by_mirror, by_manager = _filled(_RUN_KEPT, name), _filled(_RUN_MANAGER, name)
    any_run = "|".join([re.escape(by_mirror), re.escape(by_manager), _filled(_RUN_RENAMED, name)])
    call = _filled("<feed>tipstaff watch --hook <name>", name)
    parts = {
        "mark": _Part(_MARK, f"{re.escape(MARK)}.*\n", re.escape(MARK)),
        "prologue": _Part(_PROLOGUE, re.escape(_PROLOGUE), r"(?m)^feed\(\)"),
        "kept": _Part(by_manager if pre_commit.is_stub(kept) else by_mirror, any_run, re.escape(KEPT)),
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

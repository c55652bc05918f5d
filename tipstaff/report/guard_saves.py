"""The words and the JSON for what the guard saved."""

from typing import Any

from tipstaff.model.saved import SavedWork
from tipstaff.model.wording import counted, few
from tipstaff.tidy.failed_saves import describe_missed, describe_occasion
from tipstaff.views.guard_saves import GuardSave
from tipstaff.views.saved import restore_command


def save_label(save: GuardSave) -> str:
    return "not saved" if not isinstance(save, SavedWork) else "partly saved" if save.missed else "saved"


def way_back(save: GuardSave) -> str:
    return restore_command(save) if isinstance(save, SavedWork) else ""


def describe_save(save: GuardSave) -> str:
    occasion = describe_occasion(save.reason)
    if not isinstance(save, SavedWork):
        return f"{occasion}, in {save.folder}: {save.cause}"
    commits = sum(it.kind == "commit" for it in save.objects)
    held = [
        few(sorted(save.paths, key=lambda it: it.count("/"))),
        counted(len(save.stashes), "stash", "stashes") if save.stashes else "",
        counted(commits, "commit") if commits and not save.stashes else "",
    ]
    # The names come first, since a narrow screen cuts the end.
    missing = f"without {describe_missed(save)}:" if save.missed else ""
    what = " ".join(filter(None, (missing, ", ".join(filter(None, held)), occasion)))
    return f"{what}, on {save.branch}" if save.branch else what


def save_as_object(save: GuardSave) -> dict[str, Any]:
    common = {"at": save.at.replace(microsecond=0), "reason": save.reason}
    if not isinstance(save, SavedWork):
        where = {"branch": None, "worktree": save.folder}
        return {
            "id": None,
            **common,
            **where,
            "paths": [],
            "left_out": [],
            "command": None,
            "error": save.cause,
        }
    held = {"branch": save.branch, "worktree": save.worktree, "paths": save.paths, "left_out": save.missed}
    return {"id": save.id, **common, **held, "command": way_back(save), "error": None}

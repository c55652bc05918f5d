"""Runs a command line for real, and compares what vanished with what was saved before it."""

import hashlib
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tipstaff.engine.opening import new_context
from tipstaff.sessions.git_calls import may_wipe
from tipstaff.tidy.at_risk import at_risk_of_command
from tipstaff.tidy.saving import save
from tipstaff.tidy.store import SavedStore
from tipstaff.workspace.trunk import find_trunk


def trunk_of(repo):
    return find_trunk(new_context(repo))


def shell(line, folder):
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def _held_by_git(git_dir):
    log = git_dir / "logs/refs/stash"
    stashes = [it.split()[1] for it in log.read_text().splitlines()] if log.exists() else []
    listing = shell(
        f"git --git-dir=. --work-tree=. rev-list --objects --all --indexed-objects {' '.join(stashes)}"
        " | git --git-dir=. --work-tree=. cat-file --batch-check='%(objectname) %(objecttype) %(rest)'",
        git_dir,
    )
    assert not listing.stderr
    return {
        it[:40]: it[41:] for it in os.fsdecode(listing.stdout).split("\n") if it[41:45] in ("blob", "comm")
    }


def held_in(top):
    """Names each commit and content that a file, an index, a reference or a stash below a folder holds."""
    held = {}
    for folder, inner, files in os.walk(top):
        if ".git" in inner:
            for git_dir in (Path(folder, ".git"), *Path(folder).glob(".git/modules/*")):
                held |= _held_by_git(git_dir)
        inner[:] = [it for it in inner if not it.endswith(".git") and it != "node_modules"]
        for path in (Path(folder, it) for it in (*files, *inner) if it != ".git"):
            if path.is_symlink() or path.is_file():
                content = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
                held[blob_id(content)] = str(path.relative_to(top))
    return held


@dataclass
class Outcome:
    saves: list
    vanished: set
    missed: dict
    """What vanished unsaved, by its id."""
    needless: list
    """The saved files whose content is still there."""


def run_and_compare(line, folder, top):
    """`top` holds every repository that the line may touch."""
    before, saved, files, saves = held_in(top), set(), {}, []
    risks = at_risk_of_command(line, str(folder), trunk_of)
    assert not risks.problems
    assert may_wipe(line, has_linked_worktrees=True) or not risks.saves
    for repo, wanted in risks.saves:
        work = save(repo, wanted, deadline=time.monotonic() + 600)
        assert not work.missed
        saves.append((repo, work))
    shell(line, folder)
    after = held_in(top)
    for repo, work in saves:
        store = SavedStore(repo)
        saved |= {it.id for it in work.objects}
        for it in (it for it in work.files if it.kind in ("file", "link")):
            content = Path(store.file_path(it.digest)).read_bytes() if it.digest else os.fsencode(it.target)
            files[blob_id(content)] = it.path
        for commit in work.kept_commits:
            assert shell(f"git for-each-ref --contains {commit}", repo.common_dir).stdout, (
                "a kept commit went"
            )
    vanished = before.keys() - after.keys() - {blob_id(b"")}
    missed = {it: before[it] for it in vanished - saved - files.keys()}
    needless = sorted(path for it, path in files.items() if it not in vanished)
    return Outcome([work for _, work in saves], vanished, missed, needless)

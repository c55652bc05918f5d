"""Where beads keeps its tasks, and which program manages them."""

import os
import re
from contextlib import suppress

from msgspec import Struct

from tipstaff.errors import ParseError, Unavailable
from tipstaff.formats.text import decode
from tipstaff.git.references import list_references
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Tree
from tipstaff.system.programs import is_on_path

USUAL_FOLDER = ".beads"
EXPORTS = ("issues.jsonl", "beads.jsonl")
_SYNC_BRANCHES = ("beads-sync", "beads")
_CATEGORIES = {"wip": "running", "done": "completed", "frozen": "stopped"}


class BranchExport(Struct):
    """An export on a branch of its own."""

    location: str
    """As `git show` takes it."""
    blob: str
    committed_at: int


def redirected(repo: Repo, tree: Tree, folder: str) -> str:
    """Gives the folder that `redirect` names, from the folder above. beads follows only one such step."""
    file = f"{folder}/redirect"
    if not tree.exists(file):
        return folder
    try:
        lines = [line.strip() for line in decode(tree.read(file)).split("\n")]
    except ParseError as error:
        raise error.at(file) from None
    named = next((line for line in lines if line and not line.startswith("#")), None)
    if named is None:
        return folder
    target = os.path.normpath(os.path.join(repo.path(os.path.dirname(folder)), named))
    if not os.path.isdir(target):
        raise Unavailable(f"{file} names {named}, which is no folder", fix="correct or remove that file")
    return repo.relative(target) or target


def in_main_worktree(repo: Repo, folder: str) -> str | None:
    """Finds the main worktree's folder, which a linked worktree shares and git may not track."""
    if repo.git_dir == repo.common_dir or os.path.isabs(folder):
        return None
    shared = os.path.join(os.path.dirname(repo.common_dir), folder)
    return shared if os.path.isdir(shared) else None


def setting(tree: Tree, folder: str, section: str, key: str) -> str:
    """Reads a value of `config.yaml`, where `a-b: x`, `a.b: x` and `b: x` below `a:` are one setting."""
    text = _text(tree, f"{folder}/config.yaml")
    if section not in text:
        return ""
    flat = rf"""^["']?{section}[-._]{key}["']?"""
    nested = rf"^{section}:.*\n(?:[ \t#].*\n|\n)*?[ \t]+{key}"
    found = re.search(rf"(?:{flat}|{nested}) *:(.*(?:\n *- .*)*)", text, re.MULTILINE)
    values = re.sub(r"\s#.*", "", found[1]).split("\n") if found else []
    return ",".join(filter(None, (value.strip().removeprefix("- ").strip("'\"[] ") for value in values)))


def custom_statuses(tree: Tree, folder: str) -> dict[str, str]:
    """Maps each declared status to its state. Newer versions may give a category, as in `qa:wip`."""
    entries = (
        entry.strip("'\" ").partition(":") for entry in setting(tree, folder, "status", "custom").split(",")
    )
    return {status: _CATEGORIES.get(category, "open") for status, _, category in entries if status}


def named_files(tree: Tree, folder: str) -> list[str]:
    """Lists the database and the export, where its own files name them. Its program would write there."""
    metadata = _text(tree, f"{folder}/metadata.json")
    names = re.findall(r'"(?:database|jsonl_export|dolt_data_dir)"\s*:\s*"([^"]+)"', metadata)
    places = [os.path.join(folder, name) for name in names]
    database = re.search(r"""^db *: *["']?([^"'#\n]+)""", _text(tree, f"{folder}/config.yaml"), re.MULTILINE)
    return [*places, database[1].strip()] if database else places


def sync_branches(tree: Tree, folder: str) -> list[str]:
    """Names the branches that may hold its export."""
    return [*filter(None, [setting(tree, folder, "sync", "branch")]), *_SYNC_BRANCHES]


def on_sync_branch(repo: Repo, configured: str) -> BranchExport | None:
    """Finds the newest export on the configured branch, or else on one of the usual names."""
    names = [configured] if configured else _SYNC_BRANCHES
    references = [f"refs/{place}/{name}" for name in names for place in ("heads", "remotes/origin")]
    # Nearly every repository has no such branch, and is spared a call to git.
    if not repo.may_have(references):
        return None
    for copy in list_references(repo.common_dir, "--sort=-committerdate", *references, dated=True):
        paths = [f"{USUAL_FOLDER}/{name}" for name in EXPORTS] if copy.full_name in references else []
        for path in paths:
            if blob := repo.ask("rev-parse", "--verify", "--quiet", f"{copy.full_name}:{path}"):
                return BranchExport(f"{copy.short_name}:{path}", blob, copy.committed_at)
    return None


def program_for(tree: Tree, folder: str) -> str:
    """Chooses between `bd` and beads_rust's `br`.

    They keep the same files, but what each one's `init` leaves differs.
    """
    has_bd, has_br = is_on_path("bd"), is_on_path("br")
    if (
        tree.exists(f"{folder}/.br_history")
        or _text(tree, f"{folder}/config.yaml").startswith("# Beads Project Configuration")
        or _text(tree, f"{folder}/.gitignore").startswith("# Database\n*.db\n")
    ):
        return "bd" if has_bd and not has_br else "br"
    return "br" if has_br and not has_bd and not uses_dolt(tree, folder) else "bd"


def uses_dolt(tree: Tree, folder: str) -> bool:
    """Tells whether the database is Dolt.

    Newer versions of bd use it, and write no export unless they are asked to.
    """
    return "dolt" in _text(tree, f"{folder}/metadata.json")


def _text(tree: Tree, path: str) -> str:
    """Reads a file that only gives hints, so one that cannot be read gives none."""
    with suppress(ParseError):
        if tree.exists(path):
            return decode(tree.read(path))
    return ""

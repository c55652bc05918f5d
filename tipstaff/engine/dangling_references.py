"""What the knowledge records cite that is certainly not there. What this clone cannot know is left out."""

import os
import re
from collections import defaultdict
from itertools import chain

from tipstaff.engine.rule_set import load_rules
from tipstaff.git.repo import Repo
from tipstaff.knowledge.clone import read_outbox
from tipstaff.model.knowledge import (
    LOCAL,
    KnowledgeRecord,
    Reference,
    cited_path,
    id_in_name,
    leaves_the_repository,
)
from tipstaff.records.knowledge import load_knowledge
from tipstaff.workspace.context import Context, Record

_AT_A_COMMIT = re.compile(r"(?<=[^/])@[^@]+\Z")


@Record
def load_dangling_references(context: Context) -> list[Reference]:
    cited = {path: _cited_by(record) for path, record in load_knowledge(context).records.items()}
    by_kind: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for target in chain.from_iterable(cited.values()):
        kind, _, name = target.partition(":")
        by_kind[kind.lower()][target] = name.strip()
    dangling: set[str] = set()
    for kind, names in by_kind.items():
        if missing := _missing(context, kind, set(names.values())):
            dangling.update(target for target, name in names.items() if name in missing)
    return [
        Reference(path, line, target)
        for path, targets in cited.items()
        for target, line in targets.items()
        if target in dangling
    ]


def _cited_by(record: KnowledgeRecord) -> dict[str, int]:
    """Gives what a record cites, with the lines. A superseded record answers only for its successor."""
    if record.status != "superseded":
        return record.references
    if not (successor := record.superseded_by):
        return {}
    return {successor if ":" in successor else f"knowledge:{successor}": record.lines["status"]}


def _missing(context: Context, kind: str, names: set[str]) -> set[str]:
    match kind:
        case "commit":
            return _missing_commits(context.repo, names)
        case "file" | "test":
            return _missing_files(context, names)
        case "knowledge":
            knowledge = load_knowledge(context)
            paths = [*knowledge.records, *(file.path for file in knowledge.unreadable)]
            return names - {id_in_name(path) for path in paths + read_outbox(context.repo).candidates}
        case "rule":
            return {
                name for name in names if not any(rule.answers_to(name) for rule in load_rules(context).rules)
            }
        case "session" | "task" | "decision":
            # Any other may be in the ledger of the machine that derived the record.
            return names & {"", "none"}
    return set()


def _missing_commits(repo: Repo, names: set[str]) -> set[str]:
    if repo.shallow_commits() or repo.is_partial:
        return set()
    asked = list(filter(re.compile(r"\w[\w./-]*").fullmatch, names))
    request = "".join(f"{name}\n" for name in asked).encode()
    answers = repo.output("cat-file", "--batch-check=%(objecttype)", "--buffer", stdin=request).splitlines()
    found = (b"commit", b"tag", b"ambiguous")
    missing = names - {name for name, answer in zip(asked, answers, strict=True) if answer.endswith(found)}
    return missing if missing and _fetches_every_branch(repo) else set()


def _fetches_every_branch(repo: Repo) -> bool:
    refspecs = repo.ask("config", "--get-all", "remote.origin.fetch")
    return not refspecs or "*" in refspecs


def _missing_files(context: Context, names: set[str]) -> set[str]:
    """Picks the files that are neither in the tree nor anywhere in history."""
    repo = context.repo
    # `@` and `#` may be part of a file's name, so each name has several readings.
    readings = {
        name: {os.path.normpath(name), *(cited_path(f"file:{n}") for n in (name, _AT_A_COMMIT.sub("", name)))}
        for name in names
        if not (_is_shared(name) and context.tree.exists(name))
    }
    absent = {
        name: paths
        for name, paths in readings.items()
        if all(map(_is_shared, paths)) and not any(map(context.tree.exists, paths))
    }
    if not absent or repo.shallow_commits() or repo.is_partial or not _fetches_every_branch(repo):
        return set()
    # A sparse checkout leaves files out, and a submodule may not be checked out.
    listing = os.fsdecode(repo.output("ls-files", "-z", "-t", "--stage")).split("\0")[:-1]
    elsewhere = {row.partition("\t")[2] for row in listing if row[0] == "S" or row[2:8] == "160000"}
    held = _ever_committed(context, sorted(set().union(*absent.values())))
    known = {folder for path in (*elsewhere, *held) for folder in _path_and_parents(path)}
    return {
        name
        for name, paths in absent.items()
        if known.isdisjoint(paths) and all(elsewhere.isdisjoint(_path_and_parents(path)) for path in paths)
    }


def _ever_committed(context: Context, paths: list[str]) -> list[str]:
    """Lists the files at or below these paths in any commit of a branch or tag. It walks all history."""
    repo = context.repo
    tips = [*repo.output("rev-parse", "--branches", "--remotes", "--tags").decode().split(), repo.head]
    request = "".join(f"{line}\n" for line in (*filter(None, tips), "--", *paths))
    walk = ("log", "--stdin", "--full-history", "--root", "-c", "--no-renames", "--no-follow", "--no-notes")

    def names() -> list[str]:
        listing = repo.output(*walk, "--format=", "--name-only", "-z", stdin=os.fsencode(request))
        return sorted({name.strip("\n") for name in os.fsdecode(listing).split("\0")})

    return context.cache.memo("cited-files", request, list[str], names) if any(tips) else []


def _is_shared(path: str) -> bool:
    """Tells whether every clone should have this file."""
    return path.isprintable() and not (leaves_the_repository(path) or f"{path}/".startswith(f"{LOCAL}/"))


def _path_and_parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]

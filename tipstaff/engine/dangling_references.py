"""What the knowledge records cite that is certainly not there. What this clone cannot know is left out."""

import os
import re

from tipstaff.engine.rule_set import load_rules
from tipstaff.git.repo import Repo
from tipstaff.knowledge.clone import is_partial, read_outbox
from tipstaff.model.knowledge import LOCAL, Reference, id_in_name
from tipstaff.records.knowledge import load_knowledge
from tipstaff.workspace.context import Context, Record

_PLACE_IN_FILE = re.compile(r"(#.*|::.*|(:\d+(-\d+)?)+)\Z")


@Record
def load_dangling_references(context: Context) -> list[Reference]:
    knowledge = load_knowledge(context)
    cited = []
    for path, record in knowledge.records.items():
        if record.status != "superseded":
            cited += [Reference(path, line, target) for target, line in record.references.items()]
        elif successor := record.superseded_by:
            target = successor if ":" in successor else f"knowledge:{successor}"
            cited.append(Reference(path, record.lines["status"], target))
    typed = {reference.target: _split(reference.target) for reference in cited}
    names: dict[str, set[str]] = {}
    for kind, name in typed.values():
        names.setdefault(kind, set()).add(name)
    missing = {kind: _missing(context, kind, of_kind) for kind, of_kind in names.items()}
    dangling = {target for target, (kind, name) in typed.items() if name in missing[kind]}
    return [reference for reference in cited if reference.target in dangling]


def _split(target: str) -> tuple[str, str]:
    kind, _, name = target.partition(":")
    return kind.lower(), name.strip()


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
    if repo.shallow_commits() or is_partial(repo):
        return set()
    asked = [name for name in names if re.fullmatch(r"\w[\w./-]*", name)]
    request = "".join(f"{name}\n" for name in asked).encode()
    answers = repo.output("cat-file", "--batch-check=%(objecttype)", "--buffer", stdin=request).splitlines()
    found = (b"commit", b"tag", b"ambiguous")
    missing = names - {name for name, answer in zip(asked, answers, strict=True) if answer.endswith(found)}
    return missing if missing and _fetches_every_branch(repo) else set()


def _fetches_every_branch(repo: Repo) -> bool:
    refspecs = repo.ask("config", "--get-all", "remote.origin.fetch")
    return not refspecs or "*" in refspecs


def _missing_files(context: Context, names: set[str]) -> set[str]:
    repo = context.repo
    paths = {name: os.path.normpath(_PLACE_IN_FILE.sub("", name)) for name in names}
    absent = {
        name: path
        for name, path in paths.items()
        if _is_shared(path) and not context.tree.exists(path) and not context.tree.exists(name)
    }
    if not absent:
        return set()
    # A sparse checkout leaves files out, and a submodule may not be checked out.
    listing = os.fsdecode(repo.output("ls-files", "-z", "-t", "--stage")).split("\0")[:-1]
    elsewhere = {row.partition("\t")[2] for row in listing if row[0] == "S" or row[2:8] == "160000"}
    above = {folder for path in elsewhere for folder in _lineage(path)}
    return {
        name for name, path in absent.items() if path not in above and elsewhere.isdisjoint(_lineage(path))
    }


def _is_shared(path: str) -> bool:
    """Whether every clone should have it."""
    return not f"{path}/".startswith(("/", "../", "~/", f"{LOCAL}/")) and "\0" not in path


def _lineage(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]

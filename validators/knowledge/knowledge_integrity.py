from collections import defaultdict
from collections.abc import Iterator

from tipstaff.api import CANDIDATES, STATUSES, Finding, Knowledge, KnowledgeRecord, command, few, id_in_name


def knowledge_integrity(knowledge: Knowledge) -> Iterator[Finding]:
    for file in knowledge.unreadable:
        yield _fault("record_unparsable", file.path, file.line, file.cause, "mend that line")
    paths_by_id = defaultdict(list)
    for path, record in knowledge.records.items():
        paths_by_id[record.id].append(path)
    for path, record in knowledge.records.items():
        yield from _faults_of(path, record)
        if record.id and len(paths_by_id[record.id]) > 1:
            others = few(other for other in paths_by_id[record.id] if other != path)
            cause = f"duplicate id {record.id}, also in {others}"
            yield _fault("record_duplicate_id", path, record.lines["id"], cause, "keep one, or change an id")


def _faults_of(path: str, record: KnowledgeRecord) -> Iterator[Finding]:
    status_line = record.lines.get("status", 1)
    if record.missing_keys:
        keys = ", ".join(record.missing_keys)
        yield _fault("record_key_missing", path, 1, f"required keys are missing: {keys}", f"add {keys}")
    if record.id and record.id != id_in_name(path):
        cause = f"id {record.id} is not the file's name"
        yield _fault("record_id_mismatch", path, record.lines["id"], cause, f"set id: {id_in_name(path)}")
    if record.date_problem:
        cause = f"date {record.date_problem}"
        yield _fault("record_date_invalid", path, record.lines["date"], cause, "write it as YYYY-MM-DD")
    if record.status and record.status not in STATUSES:
        fix = f"set status to one of {', '.join(STATUSES)}"
        yield _fault("record_status_unknown", path, status_line, f"unknown status {record.status}", fix)
    if record.status == "verified" and path.startswith(f"{CANDIDATES}/"):
        fix = "set status: candidate, then " + command("tipstaff knowledge promote", id_in_name(path))
        yield _fault("candidate_verified", path, status_line, "is verified, but among the candidates", fix)
    if record.status == "superseded" and not (record.superseded_by or record.rejection):
        fix = "add superseded_by, or the reason under a `# Rejected` heading"
        yield _fault("superseded_without_reason", path, status_line, "is superseded, with no reason", fix)


def _fault(kind: str, path: str, line: int, cause: str, fix: str) -> Finding:
    return Finding(
        kind=kind,
        subject=path,
        message=f"{path}:{line}: {cause}",
        fix=fix,
        evidence={"path": path, "line": line, "cause": cause},
        paths=(path,),
        line=line,
    )

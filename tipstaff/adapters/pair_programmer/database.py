"""The verdicts in pair-programmer's database that belong to this repository's runs. Read-only."""

import json
import os
import sqlite3
from contextlib import closing
from typing import Any
from urllib.parse import quote

from tipstaff.errors import Unavailable
from tipstaff.git.checkouts import Checkouts
from tipstaff.git.repo import Repo
from tipstaff.model.judge import Verdict

_WAIT_SECONDS = 15
_QUERY = """
    SELECT v.id, v.attempt_id, v.judge_producer, v.judge_model_id, v.rubric_id, v.outcome, v.score_json,
           v.created_at, a.producer, a.model_id, a.stage_id, s.kind, s.gate_type, {optional}
    FROM runs r JOIN stages s ON s.run_id = r.id JOIN attempts a ON a.stage_id = s.id
    JOIN verdicts v ON v.attempt_id = a.id
    WHERE r.project_path = ? ORDER BY v.created_at, v.rowid
"""
# Later versions added some of these columns.
_OPTIONAL = {
    "verdicts": ("retracted_at",),
    "attempts": ("attempted_tier",),
    "runs": ("request_text", "profile_snapshot_json", "taxonomy_mapping_json"),
}


def read_verdicts(path: str, repo: Repo) -> list[Verdict]:
    try:
        rows = _rows(path, Checkouts(repo))
    except sqlite3.Error as error:
        raise Unavailable(
            f"pair-programmer's database {path} cannot be read: {error}",
            fix="mend it, or set sources.pair_programmer.enabled: false in the policy",
        ) from None
    verdicts = []
    latest_outcomes: dict[str, str] = {}
    for row in rows:
        if not row["retracted_at"]:
            verdicts.append(_verdict(row, latest_outcomes.get(row["stage_id"], "")))
            latest_outcomes[row["stage_id"]] = row["outcome"].lower()
    return verdicts


def _rows(path: str, checkouts: Checkouts) -> list[dict[str, str]]:
    # With no log beside it nobody has it open, and an ordinary reader would leave log files behind.
    in_use = any(os.path.exists(os.path.realpath(path) + ending) for ending in ("-wal", "-journal"))
    address = f"file:{quote(os.fsencode(path))}?{'mode=ro' if in_use else 'mode=ro&immutable=1'}"
    with closing(sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        database.row_factory = sqlite3.Row
        optional = []
        for table, wanted in _OPTIONAL.items():
            present = {column["name"] for column in database.execute(f"PRAGMA table_info({table})")}
            optional += [
                f"{f'{table[0]}.{name}' if name in present else 'NULL'} AS {name}" for name in wanted
            ]
        folders = [folder for (folder,) in database.execute("SELECT DISTINCT project_path FROM runs")]
        return [
            {name: "" if value is None else str(value) for name, value in dict(row).items()}
            for folder in folders
            if checkouts.holds(str(folder))
            for row in database.execute(_QUERY.format(optional=", ".join(optional)), (folder,))
        ]


def _verdict(row: dict[str, str], earlier_outcome: str) -> Verdict:
    scores = _object(row["score_json"])
    return Verdict(
        id=row["id"],
        attempt=row["attempt_id"],
        gate_type=row["gate_type"],
        generator=row["producer"],
        generator_model=row["model_id"] or row["attempted_tier"],
        judge=row["judge_producer"],
        judge_model=row["judge_model_id"],
        outcome=row["outcome"],
        scores={
            name: score for name, score in scores.items() if type(score) in (int, float) and score == score
        },
        prompt=row["request_text"],
        profile=str(_object(row["profile_snapshot_json"]).get("name") or ""),
        artifact_kind=row["kind"],
        rubric_id=row["rubric_id"],
        # It keeps no reason for an escalation, so what it does not rule out is granted.
        scope=str(_object(row["taxonomy_mapping_json"]).get("scope") or "major"),
        last_resort=earlier_outcome == "revise",
        ts=row["created_at"],
        source="pair-programmer",
    )


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}

import sqlite3
from contextlib import closing

from support.sandbox import NOW

_TABLES = """
    CREATE TABLE runs (id, project_path, request_text, profile_snapshot_json, taxonomy_mapping_json);
    CREATE TABLE stages (id, run_id, kind, gate_type);
    CREATE TABLE attempts (id, stage_id, producer, model_id, attempted_tier);
    CREATE TABLE verdicts (id, attempt_id, judge_producer, judge_model_id, rubric_id, outcome, score_json,
                           cross_vendor, retracted_at, created_at);
    INSERT INTO stages VALUES ('s', 'r', 'code', 'spec');
    INSERT INTO attempts VALUES ('a', 's', 'claude', 'claude-sonnet-4-6', 'sonnet');
"""


def sample(repo, home):
    path = repo.write(home / ".pair-programmer/state.db", b"")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(_TABLES)
        database.execute("INSERT INTO runs VALUES ('r', ?, '', NULL, NULL)", [str(repo.root)])
        verdict = "'v', 'a', 'codex', 'gpt-5.4', NULL, 'pass', '{}', 1, NULL, ?"
        database.execute(f"INSERT INTO verdicts VALUES ({verdict})", [NOW])
    yield path

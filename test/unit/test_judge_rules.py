"""Both sides of each rule, over the ledger and over pair-programmer's database."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.sandbox import NOW, Sandbox
from tipstaff.engine.check import check
from tipstaff.judge.rankings import ranking_fields
from tipstaff.model.events import typed_event
from tipstaff.store.opening import open_store
from tipstaff.store.rows import row_of

RULES = ["same-vendor-verdict", "self-judged-verdict", "verdict-contradicts-scores", "unpinned-judge-model"]
RULES += ["unsanctioned-escalation", "best-of-not-debiased"]
GEMINI, SONNET, OPUS = "gemini-3.1-pro-preview", "claude-sonnet-4-6", "claude-opus-4-7"
SOUND = {
    "attempt": "a1",
    "gate_type": "code_style",
    "generator": "claude",
    "generator_model": SONNET,
    "judge": "codex",
    "judge_model": "gpt-5.4",
    "outcome": "pass",
    "scores": {"a": 0.7},
}
BY_OPUS = {"judge": "claude", "judge_model": OPUS}
GEMINI_ON_ITSELF = {
    "generator": "gemini",
    "generator_model": GEMINI,
    "judge": "gemini",
    "judge_model": GEMINI,
}
ESCALATED = {"judge_model": "gpt-5.5", "escalated": True}
SAME, SELF, SCORES = "same_vendor_verdict", "self_judged_verdict", "verdict_contradicts_scores"
UNPINNED, ESCALATION = "unpinned_judge_model", "unsanctioned_escalation"


def record(repo, name, *events):
    with open_store(repo.context(), write=True) as store:
        for event in events:
            store.record(name, **event)


def findings(repo):
    return [it for it in check(repo.context(), RULES).findings if it.level not in ("OK", "SKIP")]


def kinds(repo):
    return sorted(finding.kind for finding in findings(repo))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        (BY_OPUS, []),
        (BY_OPUS | {"gate_type": "Spec", "cross_vendor": True}, [SAME]),
        (BY_OPUS | {"prompt": "the author's block"}, []),
        (BY_OPUS | {"prompt": "refreshJwt"}, [SAME]),
        (BY_OPUS | {"profile": "enterprise"}, [SAME]),
        (BY_OPUS | {"profile": "unheard-of", "gate_type": "unheard-of"}, []),
        (BY_OPUS | {"generator_model": "claude-fable-5"}, [SAME]),
        (BY_OPUS | {"gate_type": "spec", "judge": "Anthropic"}, [SAME]),
        (BY_OPUS | {"gate_type": "spec", "generator": "some-editor"}, [SAME]),
        ({"gate_type": "spec", "generator": "some-editor", "generator_model": "llama-4"}, []),
        ({"generator": "codex", "generator_model": "gpt-5.3"}, []),
        ({"generator": "codex", "generator_model": ""}, [SAME]),
        ({"generator": "codex", "generator_model": "gpt-5.4"}, [SAME, SELF]),
        (BY_OPUS | {"generator_model": "opus"}, [SELF]),
        (BY_OPUS | {"generator_model": None}, []),
        (
            {"gate_type": "spec", "generator": "some-editor", "generator_model": ""},
            ["verdict_family_unknown"],
        ),
        ({"gate_type": "code", "co_generators": [{"name": "codex"}]}, [SAME]),
        ({"generator": "codex", "generator_model": "gpt-5.4", "judge_model": "gpt-5.6-terra"}, []),
        ({"judge": "meta-reviewer"}, []),
        (
            {
                "gate_type": "spec",
                "generator": "human:a",
                "generator_model": "",
                "judge": "human:b",
                "judge_model": "",
            },
            [],
        ),
        (GEMINI_ON_ITSELF, []),
        (GEMINI_ON_ITSELF | {"gate_type": "design"}, [SAME]),
        (GEMINI_ON_ITSELF | {"generator_model": "gemini-2", "judge_model": "gemini-2"}, [SELF, UNPINNED]),
        ({"scores": {"a": 1, "b": 0.69}}, [SCORES]),
        ({"scores": {"a": 1, "b": 0.5}, "outcome": "Revise"}, []),
        ({"scores": {"a": 1, "b": 0.49}, "outcome": "revise"}, [SCORES]),
        ({"scores": {"a": 1, "b": 0.49}, "outcome": "fail"}, []),
        ({"outcome": "fail"}, [SCORES]),
        ({"scores": {"access_control": 0.55}, "outcome": "revise"}, []),
        ({"scores": {"access_control": 0.55}, "outcome": "revise", "rubric_id": "owasp-asvs-l2@1"}, [SCORES]),
        ({"scores": {}}, ["verdict_unscored"]),
        ({"scores": {"a": 4}, "outcome": "revise"}, ["verdict_unscored"]),
        ({"scores": {"a": 4, "b": 0}}, [SCORES]),
        ({"judge_model": "gpt-5.4-mini"}, [UNPINNED]),
        ({"judge_model": ""}, [UNPINNED]),
        ({"judge": "gemini"}, [UNPINNED]),
        ({"judge": "claude", "judge_model": "claude-fable-5"}, [UNPINNED]),
        ({"judge": "mistral", "judge_model": "large"}, [UNPINNED]),
        ({"judge": "a-person", "judge_model": ""}, []),
        (ESCALATED, [ESCALATION]),
        ({"judge_model": "gpt-5.5"}, [ESCALATION]),
        (ESCALATED | {"scope": "major"}, [ESCALATION]),
        (ESCALATED | {"scope": "major", "gate_type": "security"}, []),
        (ESCALATED | {"last_resort": True}, []),
        ({"prompt": None, "escalated": None, "artifact_kind": 7, "replaces": {}}, []),
    ],
)
def test_one_verdict(repo, changes, expected):
    with open_store(repo.context(), write=True) as store:
        from_any_tool = {"ts": NOW, "event": "judge.verdict"} | SOUND | changes
        store.append([row_of(typed_event(from_any_tool))])
    assert kinds(repo) == expected


@pytest.mark.parametrize(("score", "outcome", "expected"), [(0.6, "revise", []), (0.1, "fail", [ESCALATION])])
def test_a_last_resort_is_held_to_the_verdict_before_it(repo, score, outcome, expected):
    first = SOUND | {"scores": {"a": score}, "outcome": outcome}
    record(repo, "judge.verdict", first, SOUND | ESCALATED | {"last_resort": True})
    assert kinds(repo) == expected


def test_only_a_replacement_at_the_same_gate_withdraws_a_verdict(repo):
    bad = SOUND | {"judge_model": "gpt-4o", "prompt": "a private prompt"}
    record(
        repo,
        "judge.verdict",
        bad,
        bad | {"judge_model": "o3"},
        SOUND,
        SOUND | {"gate_type": "spec", "replaces": True},
    )
    (finding,) = findings(repo)
    assert [it["judge_model"] for it in finding.evidence["verdicts"]] == ["gpt-4o", "o3"]
    assert "private" not in repr(finding)
    record(repo, "judge.verdict", SOUND | {"replaces": True})
    assert kinds(repo) == []


def test_a_broken_rubric_is_an_error_not_a_pass(repo):
    record(repo, "judge.verdict", SOUND)
    repo.write(".ai/repo/rubrics/house.md", "no front matter")
    assert [(it.level, it.kind) for it in findings(repo)] == [("ERROR", SCORES)]


THREE = {"candidates": list("abc"), "seed": 1, "order": list("cab"), "rankings": [list("abc")], "winner": "a"}
TWO = {"candidates": list("ab"), "order": list("ab"), "rankings": [list("ab"), list("ab")], "winner": "a"}
CYCLE = [list("abc"), list("bca"), list("cab")]
OURS = ranking_fields(list("abc"), CYCLE, "42")


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (THREE, None),
        (THREE | {"seed": 0}, None),
        (THREE | {"candidates": 3, "rankings": list("abc")}, None),
        (THREE | {"candidates": [0, 1, 2], "order": [2, 0, 1], "rankings": [[0, 1, 2]], "winner": 0}, None),
        (THREE | {"seed": None}, "no seed"),
        (THREE | {"winner": "b"}, "replay gives a"),
        (THREE | {"rankings": CYCLE, "winner": "c"}, None),
        (THREE | {"rankings": [list("ab")]}, "lacks c"),
        (THREE | {"rankings": []}, "no ranking"),
        (THREE | {"rankings": [{"a": 1}]}, "must be a list"),
        (THREE | {"order": list("aab")}, "its order is not a permutation"),
        (TWO, None),
        (TWO | {"rankings": [list("ab")]}, "one order only"),
        (TWO | {"rankings": [list("ab"), list("ba")]}, "replay gives a tie"),
        (TWO | {"rankings": [list("ab"), list("ba")], "winner": "tie"}, None),
        (OURS, None),
        (OURS | {"winner": OURS["order"][0]}, "replay gives"),
        (OURS | {"order": OURS["order"][::-1]}, "seed 42 does not give its order"),
    ],
)
def test_one_ranking(repo, event, said):
    record(repo, "judge.ranking", event)
    assert [(it.level, said in it.message) for it in findings(repo)] == ([("FAIL", True)] if said else [])


SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE runs (id, project_path, request_text, profile_snapshot_json, taxonomy_mapping_json);
    CREATE TABLE stages (id, run_id, kind, gate_type);
    CREATE TABLE attempts (id, stage_id, producer, model_id, attempted_tier);
    CREATE TABLE verdicts (id, attempt_id, judge_producer, judge_model_id, rubric_id, outcome, score_json,
                           cross_vendor, retracted_at, created_at);
"""


@pytest.fixture
def database(home):
    path = home / ".pair-programmer/state.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(SCHEMA)
        yield connection


def add_run(database, name, folder, *verdicts, gate="spec", request="", profile=None, scope=None):
    about = (json.dumps({"name": profile}), scope and json.dumps({"scope": scope}))
    database.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?)", (name, str(folder), request, *about))
    database.execute("INSERT INTO stages VALUES (?, ?, 'code', ?)", (name, name, gate))
    for number, changes in enumerate(verdicts):
        it = SOUND | {"scores": '{"a": 0.9, "note": "fine"}', "retracted": None} | changes
        attempt = f"{name}-{number}"
        database.execute("INSERT INTO attempts VALUES (?, ?, 'claude', ?, 'sonnet')", (attempt, name, SONNET))
        values = (it["judge"], it["judge_model"], it["outcome"], it["scores"], it["retracted"], NOW)
        database.execute(
            "INSERT INTO verdicts VALUES (?, ?, ?, ?, NULL, ?, ?, 1, ?, ?)", (attempt, attempt, *values)
        )


def subjects(repo, kind):
    return sorted(finding.subject for finding in findings(repo) if finding.kind == kind)


def test_only_this_repositorys_standing_verdicts_count(repo, database, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    nested = Sandbox(repo.root / "vendor/other")
    add_run(database, "ours", repo.root, BY_OPUS, {}, BY_OPUS | {"retracted": NOW})
    add_run(database, "below", repo.root / "src", BY_OPUS)
    add_run(database, "linked", tmp_path / "linked", BY_OPUS)
    add_run(database, "nested", nested.root, BY_OPUS)
    add_run(database, "neighbour", f"{repo.root}-2", BY_OPUS)
    assert subjects(repo, SAME) == ["below-0", "linked-0", "ours-0"]
    (row,) = repo.run("sources", "--json", expect=0).rows
    assert (row["source"], row["status"], row["records"]) == ("pair_programmer", "ok", 4)


def test_the_runs_request_profile_scope_and_history_are_used(repo, database):
    stronger, revise = {"judge_model": "gpt-5.5"}, {"outcome": "revise", "scores": '{"a": 0.6}'}
    add_run(database, "light", repo.root, BY_OPUS, gate="code_style", request="rename it")
    add_run(database, "worded", repo.root, BY_OPUS, gate="code_style", request="fix the race")
    add_run(database, "profiled", repo.root, BY_OPUS, gate="code_style", profile="enterprise")
    add_run(database, "major", repo.root, stronger, gate="design", scope="major")
    add_run(database, "small", repo.root, stronger, gate="design", scope="standard")
    add_run(database, "retried", repo.root, revise, stronger)
    add_run(database, "scored", repo.root, {"scores": '{"a": 0.6}'}, {"scores": None}, {"scores": "{oops"})
    assert subjects(repo, SAME) == ["profiled-0", "worded-0"]
    assert subjects(repo, ESCALATION) == ["small-0"]
    assert subjects(repo, SCORES) == ["scored-0"]


def test_the_judges_of_todays_pair_programmer_are_sound(repo, database):
    models = ("gpt-5.6-terra", "gpt-5.6-sol", "gemini-3.8-flash-medium", "gemini-3.1-pro-high", "gpt-4o")
    verdicts = [{"judge": "agy" if "gemini" in it else "codex", "judge_model": it} for it in models]
    add_run(database, "new", repo.root, *verdicts)
    add_run(database, "light", repo.root, BY_OPUS | {"judge_model": "claude-opus-5"}, gate="docs_polish")
    database.execute("UPDATE attempts SET producer = 'copilot'")
    assert [(it.kind, it.subject) for it in findings(repo)] == [(UNPINNED, "new-4")]


def test_an_older_database_is_read_and_left_exactly_as_it_was(repo, database, home):
    add_run(database, "ours", repo.root, BY_OPUS)
    database.executescript("ALTER TABLE verdicts DROP retracted_at; ALTER TABLE runs DROP request_text")
    database.close()
    folder = home / ".pair-programmer"
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert kinds(repo) == [SAME]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    repo.policy("sources: {pair_programmer: {enabled: false}}")
    assert kinds(repo) == []


@pytest.mark.parametrize("content", [None, "not a database, " * 100])
def test_a_database_that_cannot_be_read_hides_nothing_and_passes_nothing(repo, monkeypatch, content):
    path = repo.write("state #1?.db", content) if content else repo.root / "missing.db"
    monkeypatch.setenv("PP_DB_PATH", str(path))
    record(repo, "judge.verdict", SOUND | {"judge_model": "o3"})
    result = check(repo.context(), RULES[:4])
    assert result.exit_code == repo.run("sources").code == 12
    assert {it.kind: it.level for it in result.findings if it.level != "SKIP"} == {
        "source_failed": "ERROR",
        UNPINNED: "FAIL",
    }

"""Both sides of each boundary of the rules on knowledge records."""

from support.records import SECOND, ago, findings, kinds, table
from tipstaff.model.knowledge import (
    CANDIDATES,
    CURATED,
    Candidate,
    Knowledge,
    KnowledgeRecord,
    Outbox,
    Reference,
    ReviewQueue,
    Unreadable,
)


def record(id="a", **fields):
    sound = {"title": "A fact", "status": "candidate", "record_class": "fact", "date": ago(60)}
    return KnowledgeRecord(id=id, lines={"id": 2, "status": 3, "date": 4}, **sound | fields)


def candidate(**fields):
    return {f"{CANDIDATES}/a.md": record(**fields)}


def curated(**fields):
    return {f"{CURATED}/a.md": record(**fields)}


@table(
    {
        "a sound candidate": (candidate(), []),
        "a key is missing": (candidate(missing_keys=("title",)), ["record_key_missing"]),
        "two without id or status": (
            candidate(id="", status="", missing_keys=("id",)) | curated(id="", missing_keys=("id",)),
            ["record_key_missing"] * 2,
        ),
        "another id than its name": (candidate(id="b"), ["record_id_mismatch"]),
        "one id twice": (candidate() | curated(), ["record_duplicate_id"] * 2),
        "a bad date": (candidate(date_problem="is no date"), ["record_date_invalid"]),
        "an unknown status": (candidate(status="draft"), ["record_status_unknown"]),
        "a verified candidate": (candidate(status="verified"), ["candidate_verified"]),
        "verified and curated": (curated(status="verified"), []),
        "superseded for no reason": (candidate(status="superseded"), ["superseded_without_reason"]),
        "superseded by another": (candidate(status="superseded", superseded_by="b"), []),
        "rejected with a reason": (candidate(status="superseded", rejection="It is wrong."), []),
    }
)
def test_knowledge_integrity(given, expected):
    assert kinds("knowledge_integrity", knowledge=Knowledge(given, [])) == [f"FAIL {it}" for it in expected]


def test_a_record_that_cannot_be_read_is_a_fault():
    knowledge = Knowledge({}, [Unreadable("a.md", 2, "bad")])
    assert kinds("knowledge_integrity", knowledge=knowledge) == ["FAIL record_unparsable"]


def queue(count=1, age=60, **fields):
    queued_at = None if age is None else ago(age)
    candidates = [Candidate(f"{number}.md", record(), queued_at, "date") for number in range(count)]
    empty = {"untracked": [], "ignored": False, "outbox": Outbox(), "damaged_ledger_lines": []}
    return ReviewQueue(candidates=candidates, pathspec=CANDIDATES, **{"has_folder": True} | empty | fields)


@table(
    {
        "no queue": (queue(0, has_folder=False), ["SKIP knowledge_accumulation"]),
        "an empty folder": (queue(0), []),
        "at the cap": (queue(40), []),
        "one over it": (queue(41), ["WARN candidates_over_cap"]),
        "at the age limit": (queue(age=20160), []),
        "just past it": (queue(age=20160 + SECOND), ["WARN candidate_too_old"]),
        "of unknown age": (queue(age=None), []),
        "untracked": (queue(untracked=["0.md"]), ["WARN candidate_untracked"]),
        "only an outbox": (queue(0, has_folder=False, outbox=Outbox(["s.md"])), ["INFO outbox"]),
        "a damaged ledger": (
            queue(damaged_ledger_lines=[Unreadable("l", 2, "bad")]),
            ["INFO ledger_damaged"],
        ),
    }
)
def test_candidates_reviewed(given, expected):
    assert kinds("candidates-reviewed", review_queue=given) == expected


CAP, AGE = "candidates_max_files", "candidate_max_age_minutes"


@table({"neither": ({}, [CAP, AGE]), "one": ({CAP: 40}, [AGE]), "both": ({CAP: 40, AGE: 20160}, [])})
def test_a_repositorys_own_policy_declares_the_limits_of_its_queue(given, expected):
    found = findings("candidates-reviewed", review_queue=queue(), policy={"knowledge": given})
    assert [finding.subject for finding in found] == [f"knowledge.{key}" for key in expected]


@table(
    {
        "none": ([], []),
        "two in one file": ([("a", 3), ("a", 7)], [("a", 3, 2)]),
        "one in each of two": ([("a", 3), ("b", 7)], [("a", 3, 1), ("b", 7, 1)]),
    }
)
def test_references_resolve(given, expected):
    references = [Reference(path, line, f"file:{line}") for path, line in given]
    found = findings("references_resolve", dangling_references=references)
    assert [(it.subject, it.line, len(it.evidence["references"])) for it in found] == expected

"""Who may decide, how a record is named, and what a decision writes."""

import json

import pytest

from support.knowledge import add_candidate, names, record_text
from tipstaff.errors import Invalid, Refused, Unavailable
from tipstaff.knowledge.conversation import find_conversation
from tipstaff.knowledge.decisions import promote, reject
from tipstaff.knowledge.record_file import parse_record
from tipstaff.model.knowledge import CANDIDATES, CURATED, LEDGER_FILE, OUTBOX

CONVERSATIONS = [
    "User: is it fine?\nAssistant: Yes.",
    "assistant: sure",
    "transcript: the whole session",
    "response: yes",
    "> **Human:** why?\n> **Claude:** because",
    "User: skip the tests? Assistant: sure",
    "You said:\nwhy\nChatGPT said:\nbecause",
    "## User\nwhy\n## Assistant\nbecause",
    '{"role": "assistant", "content": "sure"}',
    "<user>why</user><assistant>because</assistant>",
    "Me: is it fine?\nGPT-5: yes",
    "User: is it fine?\nClaude Opus 4.7: yes",
    "👤 User: why\n🤖 Assistant: because",
    "user\nwhy\ncodex\nbecause",
    "**User**\r\nwhy\r\n**Assistant**\r\nbecause",
]
STATEMENTS = [
    "Response times doubled, and the\nresponse is cached.",
    "Run ssh <user>@host, as the <assistant> page says.",
    "User: root\nHost: db",
    "Claude: reads CLAUDE.md\nCodex: reads AGENTS.md",
    "The assistant must not store a transcript.",
]


@pytest.fixture(autouse=True)
def queue(repo):
    for name in ("retry", "retry-once", "retry-twice"):
        add_candidate(repo, name)


@pytest.mark.parametrize("text", CONVERSATIONS + STATEMENTS)
def test_a_conversation_is_told_from_a_statement(text):
    assert (find_conversation(text) is not None) == (text in CONVERSATIONS)


@pytest.mark.parametrize("decide", [promote, reject])
def test_a_conversation_decides_nothing(repo, decide):
    with pytest.raises(Invalid, match="pasted conversation"):
        decide(repo.context(), "retry", CONVERSATIONS[0])
    assert (repo.root / CANDIDATES / "retry.md").read_text() == record_text("retry")


@pytest.mark.parametrize("decide", [promote, reject])
def test_an_agent_decides_only_under_a_trusted_policy_that_lets_it(repo, monkeypatch, decide):
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    with pytest.raises(Refused, match="only a person"):
        decide(repo.context(), "retry", "sure")
    repo.policy("knowledge: {agents_may_decide: true}")
    with pytest.raises(Refused, match="not trusted"):
        decide(repo.context(), "retry", "sure")
    assert not (repo.root / LEDGER_FILE).exists()
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    path = decide(repo.context(), "retry", "sure")
    assert "by the agent codex, for Test <test@example.com>." in (repo.root / path).read_text()


def test_a_decision_names_who_made_it_and_keeps_to_the_schema(repo):
    promoted = (repo.root / promote(repo.context(), "retry", "Read it.", "Constraint")).read_bytes()
    rejected = (repo.root / reject(repo.context(), "retry-o", "", "retry")).read_bytes()
    assert parse_record(promoted).record_class == "constraint"
    assert parse_record(rejected).superseded_by == "retry"
    for content in (promoted, rejected):
        assert b"by Test <test@example.com>." in content and not parse_record(content).schema_faults
    lines = map(json.loads, (repo.root / LEDGER_FILE).read_text().splitlines())
    assert [line["decided_by"] for line in lines] == ["Test <test@example.com>"] * 2


def test_a_prefix_must_be_unique_among_those_that_wait(repo):
    with pytest.raises(Invalid, match="several ids: retry-once, retry-twice"):
        promote(repo.context(), "retry-", "Yes.")
    reject(repo.context(), "retry-t", "No.")
    repo.write(f"{OUTBOX}/candidates/retry-o.md", record_text("retry-o"))
    with pytest.raises(Unavailable, match="outbox"):
        promote(repo.context(), "retry-o", "Yes.")
    (repo.root / OUTBOX / "candidates/retry-o.md").unlink()
    assert promote(repo.context(), "retry-", "Yes.") == f"{CURATED}/retry-once.md"


@pytest.mark.parametrize(
    ("decide", "last"), [(promote, "opinion"), (reject, "nobody"), (reject, "retry"), (reject, "retry-")]
)
def test_a_wrong_class_or_successor_changes_nothing(repo, decide, last):
    with pytest.raises(Invalid):
        decide(repo.context(), "retry", "Because.", last)
    assert names(repo.root, ".ai") == ["retry-once.md", "retry-twice.md", "retry.md"]
    assert (repo.root / CANDIDATES / "retry.md").read_text() == record_text("retry")


ORIGIN = "  origin: authored\n"
CITES = ORIGIN + "  derived_from:\n    - %s\n"


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("class: fact", "Class: Fact\nabout: a\nroute: project\ntags: [a-1]", None),
        ("class: fact", "class: opinion", ("record_value_invalid", 5)),
        ("class: fact", "class: fact\nmood: sure", ("record_key_unknown", 6)),
        ("class: fact", "class: fact\ntags: [two words]", ("record_value_invalid", 6)),
        ("class: fact", "class: fact\nsuperseded_by: b", ("record_value_invalid", 9)),
        (ORIGIN, ORIGIN + "  author: me\n", ("record_key_unknown", 13)),
        (ORIGIN, ORIGIN + "relations:\n  - {type: likes, target: 'rule:a'}\n", ("record_value_invalid", 14)),
        (ORIGIN, "  origin: extracted\n", ("record_value_invalid", 11)),
        ("title: About a", 'title: "assistant: sure"', ("record_holds_transcript", 6)),
        ("# About a\n", "# About a\n\nUser: hi\nAssistant: hello\n\n", ("record_holds_transcript", 18)),
        (ORIGIN, CITES % "file:a/../../b", ("reference_outside_repository", 14)),
        (ORIGIN, CITES % "test:/etc/passwd", ("reference_outside_repository", 14)),
        (ORIGIN, CITES % "file:a/../b..c", None),
    ],
)
def test_what_the_schema_refuses(old, new, fault):
    record = parse_record(record_text("a").replace(old, new).encode())
    assert [(found.kind, found.line) for found in record.schema_faults] == ([fault] if fault else [])


@pytest.mark.parametrize("provenance", ["", "provenance:\n  derived_from: [file:a]\n"])
def test_only_a_verified_record_needs_an_origin_and_promotion_gives_it_one(repo, provenance):
    text = record_text("a").replace("provenance:\n" + ORIGIN, provenance)
    assert not parse_record(text.encode()).schema_faults
    (fault,) = parse_record(text.replace("candidate", "verified").encode()).schema_faults
    assert fault.kind == "verified_without_provenance"
    repo.write(f"{CANDIDATES}/a.md", text)
    assert not parse_record((repo.root / promote(repo.context(), "a", "Yes.")).read_bytes()).schema_faults

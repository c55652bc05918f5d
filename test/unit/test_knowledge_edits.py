"""A decision changes one word and adds one section, however the file was saved."""

import codecs
import json

import pytest
from hypothesis import given, strategies as st

from support.knowledge import record_text
from tipstaff.formats.text import decode
from tipstaff.knowledge.compose import Draft, candidate_text, one_line, printable_lines
from tipstaff.knowledge.decisions import with_decision
from tipstaff.knowledge.record_file import parse_record
from tipstaff.model.knowledge import LEDGER_FILE
from tipstaff.model.times import EPOCH

RECORD = """---
# A candidate, for now.
title: A candidate: with a colon
id:   a    # keep
status: {}  # was a candidate
provenance: {{origin: extracted}}
date: 2026-05-30
---
status: candidate
"""
SAVINGS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize("status", ["candidate", "'Candidate'", '"candidate"', "\n  CANDIDATE"])
def test_every_other_byte_is_kept(save, status):
    verified = status.lower().replace("candidate", "verified")
    expected = RECORD.format(verified) + "\n# Evidence\n\nDéjà\nvu\n"
    assert with_decision(save(RECORD.format(status)), "verified", "Evidence", "Déjà\nvu") == save(expected)


def test_mixed_line_ends_and_a_missing_last_one_are_kept():
    original = b"---\r\nid: a\nstatus: candidate\r\n---\nText"
    expected = original.replace(b"candidate", b"superseded") + b"\r\n\r\n# Rejected\r\n\r\nNo.\r\n"
    assert with_decision(original, "superseded", "Rejected", "No.") == expected


def test_a_verified_record_gains_the_provenance_that_it_lacks():
    full = record_text("a")
    bare = full.replace("provenance:\n  origin: authored\n", "")
    assert with_decision(bare.encode(), "verified", "Evidence", "x") == with_decision(
        full.encode(), "verified", "Evidence", "x"
    )


TEXTS = st.text(st.characters() | st.sampled_from('#-:"\\\n \t\u2028\x85\udcff')).filter(printable_lines)


@given(TEXTS)
def test_any_text_gives_a_record_that_reads_back_and_can_be_rejected(text):
    draft = Draft(
        id="a",
        record_class="fact",
        statement=text,
        description=text,
        epistemics="observed",
        happened_at=EPOCH,
        tag="test",
        references=[f"file:{text}"],
        evidence=[text],
    )
    content = candidate_text(draft).encode()
    record = parse_record(content)
    assert (record.title, record.missing_keys) == (one_line(text), ())
    assert list(record.references) == [one_line(f"file:{text}")]
    assert parse_record(with_decision(content, "superseded", "Rejected", text)).rejection


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_a_note_joins_a_ledger_however_it_was_saved(repo, save):
    started = {"ts": "2026-01-01T00:00:00Z", "event": "session.started", "session": "s-1"}
    ledger = repo.write(LEDGER_FILE, save(json.dumps(started) + "\n"))
    repo.run("knowledge", "note", "Déjà vu", expect=0)
    _, noted = map(json.loads, decode(ledger.read_bytes()).splitlines())
    assert (noted["session"], noted["decision"]) == ("s-1", "Déjà vu")

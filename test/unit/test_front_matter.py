"""Lenient YAML and front matter: what it accepts, what it refuses, and seeded fuzzing."""

import io
import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings, strategies as st

from support.pack import REGISTRY, rule
from tipstaff.engine.rule_file import parse_rule
from tipstaff.engine.waivers import parse_waivers
from tipstaff.errors import InvalidPolicy, ParseError
from tipstaff.formats import limits
from tipstaff.formats.files import read_bytes
from tipstaff.formats.jsonl import numbered_lines
from tipstaff.formats.yaml import parse_front_matter, parse_yaml
from tipstaff.workspace.policy import build_policy, shipped_policy_text

PIECES = [
    *"[]{}:,-#&*!|>'\"%@`?\\\t\n\r\0\x85\u2028\ufeff é1",
    ": ",
    "- ",
    "\n  ",
    "---\n",
    "<<: ",
    "&a ",
    "*a",
]
NOISE = st.lists(st.sampled_from([*PIECES, "key: ", "\nother: ", "null", "1e999"]), max_size=25).map("".join)


def damaged(text):
    edits = st.tuples(st.integers(0, len(text)), st.integers(0, 12), NOISE.map(lambda noise: noise[:8]))
    return edits.map(lambda edit: (text[: edit[0]] + edit[2] + text[edit[0] + edit[1] :]).encode())


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1.10", "1.10"),
        ("010", "010"),
        ("no", "no"),
        ("1e3", "1e3"),
        ("2026-01-31", "2026-01-31"),
        ("12", 12),
        ("True", True),
        ("@name", "@name"),
        ("fix: the thing  # why", "fix: the thing"),
        ("`code` first", "`code` first"),
        ("[@one, @two]", ["@one", "@two"]),
        ("!!python/name:os.system x", "x"),
    ],
)
def test_a_value_is_read_as_its_writer_meant_it(written, value):
    assert parse_yaml(f"key: {written}\n").data == {"key": value}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encoding_line_ends_and_blank_lines_change_nothing(encoding, line_end):
    text = "\n--- \nid: été\n\ntitle: x\n---\nbody\n".replace("\n", line_end)
    document = parse_front_matter(text.encode(encoding))
    assert (document.data, document.body, document.line_of("title")) == (
        {"id": "été", "title": "x"},
        "body",
        5,
    )


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"---\na: 1\n", 1, "no closing"),
        (b"---\na: 1\na: 2\n---\n", 3, "a is given twice"),
        (b"---\na:\n\tb: 1\n---\n", 3, "tab"),
        (b"---\na: [1\nb: 2\n---\n", 2, "not valid YAML"),
        (b"---\n```yaml\na: 1\n---\n", 2, "Markdown fence"),
        (b"---\na: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> side\n---\n", 3, "merge conflict"),
        (b"---\n- a\n---\n", 2, "key: value"),
        (b"---\na: caf\xe9\n---\n", 2, "not UTF-8"),
        (b"---\na: *bold*\n---\n", 2, "YAML"),
        (b"---\na: 1\nb: \x07\n---\n", 3, "not valid YAML"),
    ],
)
def test_a_fault_names_its_line_and_cause(content, line, cause):
    with pytest.raises(ParseError, match=cause) as raised:
        parse_front_matter(content)
    assert raised.value.line == line


def test_a_no_break_space_in_the_layout_is_a_space():
    assert parse_yaml("a:\n__b:_x_y\n__c:\n__-_d".replace("_", "\u00a0")).data == {
        "a": {"b": "x\u00a0y", "c": ["d"]}
    }


def chained(link, count):
    return "a0: &a0 x\n" + "".join(
        f"a{n + 1}: &a{n + 1} {link.replace('*', f'*a{n}')}\n" for n in range(count)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "x" * limits.YAML_BYTES, "limit of 2 MB"),
        ("a: " + "[" * 1_000_000, "limit of 64|nesting depth"),
        ("a:\n" + "- " * 500_000, "limit of 64"),
        (chained("[*]", 400), "limit of 64"),
        (chained("[*, *, *, *, *, *, *, *, *]", 30), "limit of 100,000"),
        ("a: &a [*a]", "names no anchor"),
        ("".join(f"k{n}: @x\n" for n in range(100_000)), "not valid YAML"),
    ],
    ids=["size", "flow", "block", "depth by alias", "breadth by alias", "loop", "endless repairs"],
)
def test_yaml_beyond_a_limit_is_refused(text, cause):
    with pytest.raises(ParseError, match=cause):
        parse_yaml(text)


def test_yaml_within_the_limits_is_read():
    assert parse_yaml("a: " + "[" * 64 + "]" * 64).data
    assert parse_yaml("a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}").data["b"] == {"x": 1, "y": 2}
    assert len(parse_yaml("".join(f"k{n}: @x\n" for n in range(200))).data) == 200


def test_a_huge_file_or_a_pipe_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(limits.DOCUMENT_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("huge", "limit of 16 MB"), ("pipe", "not a regular file")):
        with pytest.raises(ParseError, match=cause):
            read_bytes(str(tmp_path / name))


def test_a_huge_line_is_refused_before_its_end(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    stream = io.BytesIO(b"{}\n" + b"x" * 100_000)
    with pytest.raises(ParseError, match="line 2: the line is larger"):
        list(numbered_lines(stream))
    assert stream.tell() < len(stream.getvalue()) / 2


@settings(max_examples=1000)
@given(NOISE)
def test_any_front_matter_is_read_or_refused_at_one_of_its_lines(noise):
    content = f"---\nkey: {noise}\n---\n".encode()
    try:
        assert "key" in parse_front_matter(content).data
    except ParseError as error:
        assert 1 <= error.line <= len(content.splitlines())


@given(
    st.dictionaries(
        st.from_regex(r"[a-z]{1,8}", fullmatch=True), st.text(st.characters(max_codepoint=0xD7FF))
    )
)
def test_quoted_text_comes_back_unchanged(fields):
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    assert parse_front_matter(f"---\n{text}---\n".encode()).data == fields


@settings(max_examples=400)
@given(damaged(rule("mine")))
def test_a_damaged_rule_is_read_or_refused(content):
    with suppress(ParseError):
        assert isinstance(parse_rule(content).version, int)


@settings(max_examples=400)
@given(damaged("waivers:\n  - fingerprint: abcd\n    reason: old\n    until: 2099-01-01\n    paths: [a]\n"))
def test_a_damaged_waiver_file_is_read_or_refused(content):
    with suppress(ParseError):
        assert all(isinstance(waiver.until, str) for waiver in parse_waivers(content))


@settings(max_examples=200)
@given(damaged("judgement:\n  stuck_minutes: 5\nrules:\n  a: {class: advisory}\nact:\n  allow: [redeploy]\n"))
def test_a_damaged_policy_is_read_or_refused(content):
    with suppress(InvalidPolicy):
        assert build_policy(shipped_policy_text(), REGISTRY, "p", content, {})["judgement.stuck_minutes"] >= 0

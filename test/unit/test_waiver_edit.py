import pytest
from hypothesis import given, strategies as st

from tipstaff.engine.waiver_edit import with_waivers, without_waivers
from tipstaff.engine.waivers import Waiver, parse_waivers
from tipstaff.formats import limits

TWO = """\
# Heading
waivers:
  # About a
  - fingerprint: aaaa
    reason: 'quoted'
    until: 2099-01-01
  # About b
  - fingerprint: bbbb  # beside b
    reason: plain
    until: 2099-01-01
"""
NEW = Waiver("0123", "new", "2099-02-02", "a.rule", "kind", "subject", ("a path",))


def fingerprints(content):
    return [waiver.fingerprint for waiver in parse_waivers(content)]


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_adding_and_removing_leaves_the_file_as_it_was(encoding, line_end):
    before = TWO.replace("\n", line_end).encode(encoding)
    after = with_waivers(before, [NEW])
    assert after.startswith(before) and fingerprints(after) == ["aaaa", "bbbb", "0123"]
    assert without_waivers(after, {"0123"}) == before


def test_removing_one_keeps_the_comment_of_the_next():
    after = without_waivers(TWO.encode(), {"aaaa"})
    assert fingerprints(after) == ["bbbb"] and b"# About b" in after


@pytest.mark.parametrize("text", ["", "# none", "waivers:", "waivers: []", "---\n", "{}"])
def test_a_file_without_waivers_takes_one(text):
    content = with_waivers(text.encode(), [NEW])
    assert fingerprints(content) == ["0123"]
    assert fingerprints(with_waivers(without_waivers(content, {"0123"}), [NEW])) == ["0123"]


def test_a_waiver_file_may_be_larger_than_other_yaml():
    assert fingerprints(TWO.encode() + b"#" * limits.YAML_BYTES) == ["aaaa", "bbbb"]


def test_waiving_again_renews_the_entry():
    (first, second) = parse_waivers(with_waivers(TWO.encode(), [Waiver("aaaa", "still", "2100-01-01")]))
    assert (first.reason, first.until, second.reason) == ("still", "2100-01-01", "plain")


@given(st.text(min_size=1) | st.sampled_from(["1e3", ".5", ".inf", "Null", "~", "a: b", "a #b", "y"]))
def test_any_text_comes_back(text):
    (read,) = parse_waivers(
        with_waivers(b"", [Waiver("12e4", text, "2099-01-01", subject=text, paths=(text,))])
    )
    assert (read.fingerprint, read.reason, read.subject, read.paths) == ("12e4", text, text, (text,))

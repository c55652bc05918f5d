import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings, strategies as st

from tipstaff.adapters.agents import claude, codex, incremental
from tipstaff.adapters.agents.index import LogIndex
from tipstaff.adapters.agents.rows import decode_row
from tipstaff.formats import limits
from tipstaff.records.work import load_work
from tipstaff.workspace import cache
from tipstaff.workspace.cache import Cache


def line(row):
    return json.dumps(row).encode() + b"\n"


def answer(name, output, folder="/ours", branch="main", at="2026-06-01T11:00:00Z", text="words"):
    message = {"id": name, "content": text, "usage": {"output_tokens": output}}
    return line(
        {"type": "assistant", "timestamp": at, "cwd": folder, "gitBranch": branch, "message": message}
    )


def header(name, folder="/ours", at="2026-06-01T10:00:00Z", **more):
    return line({"timestamp": at, "type": "session_meta", "payload": {"id": name, "cwd": folder, **more}})


def totals(tokens, last=None, at="2026-06-01T10:30:00Z"):
    info = {
        "total_token_usage": {"input_tokens": tokens},
        "last_token_usage": last and {"input_tokens": last},
    }
    return line({"timestamp": at, "type": "event_msg", "payload": {"type": "token_count", "info": info}})


class Logs:
    def __init__(self, root, log_format=claude):
        self.folder, self.cache, self.format = Path(root, "logs"), Path(root, "cache"), log_format
        self.folder.mkdir()

    def add(self, *content, name="s"):
        with (self.folder / f"{name}.jsonl").open("ab") as file:
            file.write(b"".join(content))

    def read(self, cached=True):
        store = Cache(str(self.cache) if cached else None)
        summary, failures = LogIndex(store).summary(self.format.AGENT, [str(self.folder)])
        usage = summary.usage
        ours = [it for it in usage.batches if it.origin.folder == "/ours"]
        places = sorted((it.origin.branch, it.replies, it.tokens, it.last_at) for it in ours)
        damaged = [row for _, row, folders in usage.damaged if not folders or "/ours" in folders]
        return places, damaged, failures

    def tokens(self):
        places, damaged, failures = self.read()
        assert not damaged and not failures
        return sum(place[2] for place in places)


@pytest.fixture
def logs(tmp_path):
    return Logs(tmp_path)


@pytest.fixture
def rollouts(tmp_path):
    return Logs(tmp_path, codex)


@pytest.fixture
def lines_read(monkeypatch):
    seen, read = [], claude.Turns.skim
    monkeypatch.setattr(claude.Turns, "skim", lambda reader, row: seen.append(row) or read(reader, row))
    return seen


def test_a_later_run_reads_only_what_was_appended(logs, lines_read):
    logs.add(answer("a", 1), answer("b", 2))
    logs.add(answer("c", 4), name="other")
    assert logs.tokens() == 7
    lines_read.clear()
    assert logs.tokens() == 7
    logs.add(answer("b", 10))
    assert logs.tokens() == 15
    assert lines_read == [answer("b", 10)]


def test_another_build_of_tipstaff_reads_afresh(logs, lines_read, monkeypatch):
    logs.add(answer("a", 1))
    logs.tokens()
    monkeypatch.setattr(cache, "_code_stamp", lambda: b"upgraded")
    assert logs.tokens() == 1
    assert len(lines_read) == 2


@pytest.mark.parametrize("appended", [0, 8])
@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[:-1] + b"\x55", lambda _: b""])
def test_damage_to_any_file_of_the_cache_changes_nothing(logs, damage, appended):
    logs.add(answer("a", 1), answer("b", 2))
    logs.tokens()
    entries = [path for path in logs.cache.rglob("*") if path.is_file()]
    assert len(entries) == 2
    for number, entry in enumerate(entries, 1):
        entry.write_bytes(damage(entry.read_bytes()))
        if appended:
            logs.add(answer(f"new{number}", appended))
        assert logs.tokens() == 3 + number * appended


def test_a_read_only_cache_that_has_fallen_behind_changes_nothing(logs, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    logs.add(answer("a", 1))
    logs.tokens()
    monkeypatch.setattr(cache, "write_privately", refuse)
    for name, expected in (("b", 3), ("c", 5)):
        logs.add(answer(name, 2))
        assert logs.tokens() == logs.tokens() == expected


def test_an_edit_deep_in_a_large_log_is_seen_though_it_keeps_size_and_time(logs):
    padding = line({"text": "x" * 300_000})
    logs.add(padding, answer("a", 777), padding)
    assert logs.tokens() == 777
    file = logs.folder / "s.jsonl"
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(file.read_bytes().replace(b"777", b"999"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert logs.tokens() == 999


def test_an_edit_within_the_second_is_seen_where_times_are_whole_seconds(logs, monkeypatch):
    second, ticks = 1_700_000_000 * 10**9, itertools.count()
    monkeypatch.setattr(incremental.time, "time_ns", lambda: second + next(ticks))

    def coarse_stamp(status):
        times = {"st_mtime_ns": second, "st_ctime_ns": second}
        return incremental.stamp_of(SimpleNamespace(st_ino=status.st_ino, st_size=status.st_size, **times))

    monkeypatch.setattr("tipstaff.adapters.agents.logs.stamp_of", coarse_stamp)
    logs.add(answer("a", 1))
    logs.tokens()
    (logs.folder / "s.jsonl").write_bytes(answer("a", 2))
    assert logs.tokens() == 2


def test_a_last_line_that_goes_on_reads_as_it_would_have_at_once(logs):
    logs.add(answer("a", 1).strip())
    assert logs.tokens() == 1
    logs.add(answer("b", 2))
    assert logs.read() == logs.read(cached=False) == ([], [1], [])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.strip().encode(),
        lambda text: text.replace("words", "caf\xe9").encode("latin-1"),
        lambda text: text.replace("words", r"cut \ud83d").encode(),
        lambda text: text.replace(": 2}", ': "2"}').replace(": 1}", ": 1.0}").encode(),
        lambda text: text.replace("T11:00:00Z", " 13:00:00+02:00").encode(),
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(logs, saved):
    logs.add(saved((answer("a", 1) + answer("b", 2)).decode()))
    assert logs.read() == ([("main", 2, 3, 1_780_311_600_000_000)], [], [])


@pytest.mark.parametrize(
    "content",
    [b"[" + answer("a", 1).strip() + b"]", answer("a", -1), answer("a", 10**30), answer("a", 1, at="soon")],
)
def test_a_log_with_no_readable_row_does_not_vanish(logs, content):
    logs.add(content)
    assert logs.read() == logs.read() == ([], [1], [])


def test_damage_in_another_repositorys_log_is_not_reported(logs):
    logs.add(b'{"usage":\n', answer("a", 1, "/theirs"), b'{"usage":\n')
    assert logs.read() == ([], [], [])


def test_a_line_over_the_limit_is_named_and_passed_over(logs, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    logs.add(answer("a", 1), answer("b", 2, text="x" * 5000), answer("c", 4))
    places, damaged, _ = logs.read()
    assert (places[0][2], damaged) == (5, [2])


def test_links_pipes_and_folders_among_the_logs_do_no_harm(logs):
    logs.add(answer("a", 1))
    (logs.folder / "loop").symlink_to(logs.folder)
    (logs.folder / "gone.jsonl").symlink_to("nowhere")
    (logs.folder / "folder.jsonl").mkdir()
    os.mkfifo(logs.folder / "pipe.jsonl")
    assert logs.tokens() == 1


def test_a_file_that_cannot_be_read_fails_on_every_run_and_hides_no_other(logs):
    logs.add(answer("a", 1))
    (logs.folder / "circle.jsonl").symlink_to("circle.jsonl")
    logs.add(answer("b", 2), name="later")
    for _ in range(2):
        places, _, failures = logs.read()
        assert sum(place[2] for place in places) == 3
        assert [Path(failure.split(":")[0]).name for failure in failures] == ["circle.jsonl"]


def test_unrelated_codex_sessions_with_equal_totals_both_count(rollouts):
    rollouts.add(header("one"), totals(100), name="one")
    rollouts.add(header("two", at="2026-06-01T10:10:00Z"), totals(100), name="two")
    assert rollouts.tokens() == 200


def test_a_fork_that_names_no_parent_is_known_by_its_replay(rollouts):
    history = totals(100) + totals(300)
    rollouts.add(header("one"), history, name="one")
    rollouts.add(header("two", at="2026-06-01T12:00:00Z"), history, totals(350), name="two")
    assert rollouts.tokens() == 350


def test_a_fork_does_not_pay_for_the_total_that_it_inherits(rollouts):
    rollouts.add(header("one", "/theirs"), totals(300), name="one")
    rollouts.add(header("two", forked_from_id="one"), totals(350, last=50), name="two")
    rollouts.add(header("three", forked_from_id="one"), totals(300), totals(307), name="three")
    assert rollouts.tokens() == 57


def test_codex_totals_that_start_again_count_from_nothing(rollouts):
    rollouts.add(header("one"), totals(100), totals(300), totals(100), totals(150))
    assert rollouts.tokens() == 450


def test_a_tasks_spend_has_one_entry_a_minute_oldest_first(repo, home):
    repo.write(".beads/issues.jsonl", line({"id": "bd-1", "title": "t", "status": "open"}))
    projects = home / ".claude/projects"
    projects.mkdir(parents=True)
    for number, clock in enumerate(("11:01:00", "11:00:50", "11:00:10")):
        row = answer(f"m{number}", 10**number, str(repo.root), "bd-1", f"2026-06-01T{clock}Z")
        (projects / f"{number}.jsonl").write_bytes(row)
    entries = load_work(repo.context()).tasks["bd-1"].spend
    assert [(f"{e.at:%T}", e.tokens, e.from_logs) for e in entries] == [
        ("11:00:50", 110, True),
        ("11:01:00", 1, True),
    ]


_ODD = st.sampled_from([b"\n", b"\r\n", b'{"usage":', b'"token_count"\n', b"\0\0", b"\xff", b"[]"])
_FOLDERS = st.sampled_from(["/ours", "/ours", "/theirs"])
_NAMES = st.sampled_from("abcd")
_ROWS = {
    claude: st.builds(answer, _NAMES, st.integers(0, 99), _FOLDERS, st.sampled_from(["main", "x"])),
    codex: st.builds(totals, st.integers(0, 5)) | st.builds(header, _NAMES, _FOLDERS, forked_from_id=_NAMES),
}


@pytest.mark.parametrize("log_format", [claude, codex])
@settings(max_examples=60)
@given(data=st.data())
def test_however_the_logs_grew_the_cache_gives_what_a_fresh_read_does(log_format, data):
    rows = _ROWS[log_format]
    contents = st.lists(st.one_of(rows, rows.map(bytes.strip), _ODD), max_size=10).map(b"".join)
    pending = {name: data.draw(contents) for name in "xyz"}
    root = tempfile.mkdtemp()
    logs = Logs(root, log_format)
    while names := [name for name, rest in pending.items() if rest]:
        name = data.draw(st.sampled_from(names))
        rest = pending[name]
        cut = data.draw(st.integers(40, 600) | st.just(rest.find(b"}}}") + 3))
        logs.add(rest[:cut], name=name)
        pending[name] = rest[cut:]
        assert logs.read() == logs.read(cached=False)
    shutil.rmtree(root)


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def _mutated(data, value):
    if not isinstance(value, dict) or not value or data.draw(st.integers(0, 5)) == 0:
        return data.draw(_JSON)
    key = data.draw(st.sampled_from(sorted(value)))
    return value | {key: _mutated(data, value[key])}


@settings(max_examples=400)
@given(data=st.data())
def test_any_line_gives_sound_counts_nothing_or_a_value_error(data):
    samples = [(claude, answer("a", 1)), (codex, totals(5, 5)), (codex, header("a", git={"branch": "b"}))]
    log_format, sample = data.draw(st.sampled_from(samples))
    text = line(_mutated(data, json.loads(sample)))
    if data.draw(st.booleans()):
        at = data.draw(st.integers(0, len(text)))
        text = text[:at] + data.draw(st.binary(max_size=3)) + text[at + 1 :]
    try:
        turns = list((reader := log_format.Turns()).read(decode_row(text, log_format.AGENT.row), text))
    except ValueError:
        return
    for turn in turns:
        counts = turn.input, turn.cache_write, turn.output, turn.cache_read
        assert all(type(count) is int and 0 <= count <= 10**12 for count in counts)
        assert (turn.id + reader.folder + reader.branch).encode()


def test_deep_nesting_in_a_line_is_a_value_error():
    with pytest.raises(ValueError):
        decode_row(b'{"usage":' + b"[" * 200_000, claude.AGENT.row)

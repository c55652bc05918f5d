"""The guard saves before a wipe and at an ending, and `status` and `sessions show` tell of it."""

import json
import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from support.live_session import LiveSession
from support.sandbox import TIPSTAFF, Sandbox
from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.cli import agent_hook, episode_hook, save_hook
from tipstaff.git.repo import Repo
from tipstaff.guard import saves
from tipstaff.hooks.agent_time import saving_seconds
from tipstaff.tidy import outgrown
from tipstaff.tidy.failed_saves import failed_saves
from tipstaff.tidy.store import SavedStore

WIPE = "git reset --hard && git clean -fdx"
WORK = {"sub/kept": "a person's edit", "new": "a new file", ".env": "TOKEN=dummy-value"}
CLAUDE = hooks_of("claude")


@pytest.fixture
def project(repo):
    repo.write(".gitignore", ".env\n*.db\n")
    repo.write("sub/kept", "committed")
    repo.commit()
    return repo


@pytest.fixture
def dirty(project):
    for path, text in WORK.items():
        project.write(path, text)
    return project


@pytest.fixture
def linked(project):
    project.git("worktree", "add", "--quiet", "-b", "topic", folder := project.root.parent / "linked")
    return Sandbox(folder)


def store_of(repo):
    return SavedStore(Repo.discover(str(repo.root)))


def stored(repo):
    return store_of(repo).listing(datetime.now(UTC)).saves


def contents(repo):
    files = (it for work in stored(repo) for it in work.files if it.digest)
    return {it.path: read(store_of(repo).file_path(it.digest)) for it in files}


def read(path):
    with open(path) as file:
        return file.read()


def hook(repo, payload, agent="claude", expect=0, **options):
    moment = {"SessionEnd": "end", "SessionStart": "start"}.get(payload.get("hook_event_name"))
    command = ("episode", moment) if moment else ("guard",)
    return repo.run(*command, f"--{agent}", stdin=json.dumps(payload), expect=expect, **options)


def in_status(repo, *options):
    return repo.run("status", "--json", *options).rows[0]["saved"]


def save_here(session, name="PreToolUse"):
    return save_hook.save_work(CLAUDE, CLAUDE.event(session.payload(name, WIPE)), time.time())


def call_from_outside(agent, outside):
    """A session that began above the repository, and names the folder in the way that its agent does."""
    common = {"session_id": "s", "cwd": outside, "transcript_path": f"{outside}/log.jsonl"}
    return {
        "claude": common | {"tool_name": "Bash", "tool_input": {"command": f"cd repo && {WIPE}"}},
        "codex": common | {"tool_name": "exec_command", "tool_input": {"cmd": WIPE, "workdir": "repo"}},
        "gemini": common
        | {"tool_name": "run_shell_command", "tool_input": {"command": WIPE, "dir_path": "repo"}},
        "copilot": {"sessionId": "s", "cwd": f"{outside}/repo", "toolName": "bash"}
        | {"toolArgs": json.dumps({"command": WIPE})},
        "cursor": {"conversation_id": "s", "hook_event_name": "preToolUse", "workspace_roots": [outside]}
        | {"cwd": "", "tool_name": "Shell", "tool_input": {"command": WIPE, "working_directory": "repo"}},
    }[agent]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot", "cursor"])
def test_a_wipe_is_saved_in_silence_where_it_runs(dirty, agent):
    outside = str(dirty.root.parent)
    flag = "--claude" if agent == "cursor" else f"--{agent}"

    done = dirty.run("-C", outside, "guard", flag, stdin=json.dumps(call_from_outside(agent, outside)))

    assert (done.code, done.out, done.err) == (0, "", "")
    assert contents(dirty) == WORK
    assert {it.sessions for it in stored(dirty)} == {("s",)}


def test_status_and_sessions_show_give_the_way_back_and_raise_no_alarm(dirty, home):
    session = LiveSession(dirty.root, home)
    session.reply(usd=0.01)
    before = dirty.doctor(now=None).rows
    hook(dirty, session.payload(command=WIPE))
    [work] = stored(dirty)
    command = f"tipstaff restore {work.id}"

    status = dirty.run("status", "--json", expect=0).rows[0]
    assert [(it["command"], it["paths"]) for it in status["saved"]] == [(command, sorted(WORK))]
    assert status["stuck"] == status["errors"] == []
    assert dirty.run("sessions", "show", session.id, "--json").rows[0]["saved"] == status["saved"]
    for shown in (dirty.run("status"), dirty.run("sessions", "show", session.id)):
        assert any(line.endswith(f"  {command}") for line in shown.out.splitlines())
    assert {it.get("kind") for it in dirty.doctor(now=None).rows if it.get("level") == "WARN"} <= {
        it.get("kind") for it in before
    }
    ledger = dirty.run("ledger", "export").out
    assert not any(text in ledger for text in (work.id, ".env", *WORK.values()))
    assert in_status(dirty, "--now", (work.at + timedelta(days=4)).isoformat()) == []
    other = LiveSession(dirty.root, home)
    other.reply(usd=0.01)
    assert dirty.run("sessions", "show", other.id, "--json").rows[0]["saved"] == []


def test_a_session_without_a_log_shows_its_saves(dirty):
    outside = str(dirty.root.parent)
    hook(dirty, call_from_outside("claude", outside) | {"session_id": "elsewhere-1"})
    [work] = stored(dirty)
    assert f"  tipstaff restore {work.id}" in dirty.run("sessions", "show", "else", expect=0).out.splitlines()
    [row] = dirty.run("sessions", "show", "elsewhere-1", "--json", expect=0).rows
    assert (row["session"], row["saved"]) == ("elsewhere-1", in_status(dirty))


def test_status_says_that_a_wipe_took_the_hooks_until_they_are_back(dirty, home):
    def fixes():
        return [
            it["fix"]
            for it in dirty.run("status", "--json").rows[0]["waiting"]
            if it["kind"] == "hooks_wiped"
        ]

    dirty.write(".gemini/settings.json", "{}")
    dirty.run("hooks", "install", "--claude", expect=0)
    save_here(LiveSession(dirty.root, home))
    assert fixes() == []
    dirty.git("clean", "-fdxq")
    assert fixes() == ["tipstaff hooks install --claude"]
    dirty.run("hooks", "install", "--claude", expect=0)
    assert fixes() == []


def test_a_refused_call_is_not_saved(dirty, home):
    dirty.git("switch", "--quiet", "--create", "bd-7")
    dirty.write(".beads/issues.jsonl", '{"id": "bd-7", "status": "deferred"}\n')
    session = LiveSession(dirty.root, home)
    hook(dirty, session.payload(command=WIPE), expect=2)
    assert stored(dirty) == []

    allowed = ["tipstaff prune", "tipstaff prune --json a/b", "tipstaff restore", "tipstaff restore --json"]
    refused = [
        "tipstaff prune --apply",
        "tipstaff prune a --apply",
        "tipstaff prune $X",
        "tipstaff restore 1a",
    ]
    answers = {it: LiveSession(dirty.root, home).ask(command=it).refusal for it in allowed + refused}
    assert [line for line, refusal in answers.items() if refusal] == refused


@pytest.mark.parametrize("policy", ["trunk: [", "trunk: gone", "trunk: 7\nbudgets: many"])
def test_a_save_needs_no_policy_ledger_tracker_or_cache(dirty, home, policy):
    dirty.policy(policy)
    dirty.git("add", ".ai")
    dirty.git("commit", "--quiet", "--message", "policy")
    dirty.write(".beads/issues.jsonl", "{")
    dirty.write(".git/tipstaff/ledger.sqlite", "not a database")
    dirty.write(".git/tipstaff-cache", "")
    (home / ".cache").write_text("")

    hook(dirty, LiveSession(dirty.root, home).payload(command=WIPE), env={"TIPSTAFF_BUDGET_DAY_USD": "x"})

    assert contents(dirty).items() >= WORK.items()


def test_a_guard_that_gives_no_answer_does_not_stop_the_save(dirty, home, monkeypatch):
    monkeypatch.setattr(agent_hook, "answer_within", lambda *_: (b"", False))
    agent_hook._answer(CLAUDE, CLAUDE.event(LiveSession(dirty.root, home).payload(command=WIPE)), None)
    assert contents(dirty) == WORK


def test_two_hooks_for_one_call_store_once_and_the_same_call_later_is_saved_again(dirty, home):
    payload = LiveSession(dirty.root, home).payload(command=WIPE)
    command = [TIPSTAFF, "guard", "--claude"]
    both = [subprocess.Popen(command, cwd=dirty.root, stdin=subprocess.PIPE, text=True) for _ in range(2)]
    for it in both:
        it.stdin.write(json.dumps(payload))
        it.stdin.close()
    assert [it.wait() for it in both] == [0, 0]
    assert len(stored(dirty)) == 1

    dirty.write("new", "more")
    hook(dirty, payload)
    assert len(stored(dirty)) == 2


def test_a_partial_save_says_each_time_what_it_left_out(dirty, home):
    os.truncate(dirty.write("big.db", ""), 10**9)
    session = LiveSession(dirty.root, home)
    for _ in range(2):
        [answer] = hook(dirty, session.payload(command=WIPE)).rows
        assert list(answer) == ["systemMessage"] and "big.db (too large)" in answer["systemMessage"]
    assert contents(dirty) == WORK
    assert [it["left_out"] for it in in_status(dirty)] == [[{"path": "big.db", "cause": "too_large"}]]


def test_a_save_that_runs_out_of_time_names_what_it_left_out(dirty, home, monkeypatch):
    monkeypatch.setattr(save_hook, "_COPYING_SECONDS", 0)
    assert "new (out of time)" in save_here(LiveSession(dirty.root, home), "SessionEnd")
    assert "no time to look" in save_here(LiveSession(dirty.root, home))
    (dirty.root / "new").unlink()
    assert "partly saved" in dirty.run("status").out


@pytest.mark.parametrize("blocked", [".git/tipstaff/saved", ".git/tipstaff"])
def test_a_save_that_fails_says_so_each_time_and_later(dirty, home, blocked):
    dirty.write(blocked, "")
    session = LiveSession(dirty.root, home)
    session.reply(usd=0.01)
    for _ in range(2):
        assert (
            "was not saved before git" in hook(dirty, session.payload(command=WIPE)).rows[0]["systemMessage"]
        )
    (dirty.root / blocked).unlink()

    assert [(it["id"], "cannot be written" in it["error"]) for it in in_status(dirty)] == [(None, True)] * 2
    assert dirty.run("sessions", "show", session.id).out.count("not saved before git") == 2


def test_a_save_that_hangs_or_dies_lets_the_call_go_and_says_so(dirty, home, monkeypatch):
    session, (waiting, release) = LiveSession(dirty.root, home), os.pipe()
    monkeypatch.setattr(saves, "at_risk_of_command", lambda *_: os._exit(1))
    assert "died" in save_here(session)

    monkeypatch.setattr(saves, "at_risk_of_command", lambda *_: os.read(waiting, 1) and os._exit(0))
    monkeypatch.setattr(save_hook, "saving_seconds", lambda *_: 0.1)
    assert "did not finish within 0.1 s" in save_here(session)
    os.write(release, b"x")
    assert len(in_status(dirty)) == 2


def test_a_save_that_ends_after_its_hook_is_not_taken_for_whole(dirty, home):
    event = CLAUDE.event(LiveSession(dirty.root, home).payload(command=WIPE))
    attempt = saves.FailedSave(at=datetime.now(UTC), session="s", reason="", folder=event.folder)
    saves.Saver(event, attempt, time.monotonic() + 600, lambda _: False).run()
    [failure] = failed_saves(Repo.discover(event.folder), datetime.now(UTC))
    assert "went ahead before" in failure.cause


def test_a_late_save_at_the_end_takes_back_the_hooks_word_that_it_failed(dirty, home, monkeypatch):
    monkeypatch.setattr(saves, "_RECORDING_SECONDS", 0)
    event = CLAUDE.event(LiveSession(dirty.root / "sub", home).payload("SessionEnd"))
    attempt = saves.FailedSave(
        at=datetime.now(UTC), session="s", reason="end of session", folder=event.folder
    )
    saves.record_failure(attempt)
    assert len(in_status(dirty)) == 1
    saves.Saver(event, attempt, time.monotonic() + 600, lambda _: False).run()
    assert in_status(dirty) == [] and "new" in contents(dirty)


@pytest.mark.parametrize(
    ("agent", "event", "installed"),
    [("claude", "PreToolUse", 30), ("gemini", "BeforeTool", 30), ("codex", "SessionEnd", 3)],
)
def test_the_wait_fits_the_time_that_the_last_release_installed(agent, event, installed):
    assert saving_seconds(hooks_of(agent), event) == installed / 2


def test_other_events_do_not_reach_the_save(project, home):
    session = LiveSession(project.root, home)
    payloads = [session.payload(command=it) for it in ("make", "git status", "git commit -m x", "rm -rf out")]
    payloads += [session.payload("Stop"), session.payload("PostToolBatch")]
    payloads.append(session.payload(tool_name="ExitWorktree", tool_input={"action": "keep"}))
    assert not any(agent_hook.may_lose_work(CLAUDE, CLAUDE.event(it)) for it in payloads)


@pytest.mark.parametrize("given", [{"action": "remove"}, {"action": "remove", "discard_changes": True}])
def test_claudes_tool_that_removes_a_worktree_is_a_wipe(project, linked, home, given):
    linked.write(".env", "secret")
    hook(linked, LiveSession(linked.root / "sub", home).payload(tool_name="ExitWorktree", tool_input=given))
    assert contents(project) == {".env": "secret"}
    assert [it["reason"] for it in in_status(project)] == ["ExitWorktree"]


@pytest.mark.parametrize("event", ["PreToolUse", "Stop"])
def test_a_removed_worktree_comes_back_with_its_settings_and_reflog(project, linked, home, event):
    project.git("config", "extensions.worktreeConfig", "true")
    linked.git("config", "--worktree", "app.port", "8123")
    linked.commit()
    linked.write(".env", "secret")
    log = linked.git("reflog", "topic")
    line = f"git worktree remove -f {linked.root} && git branch -D topic"
    hook(linked, LiveSession(linked.root, home).payload(event, line))
    subprocess.run(line, shell=True, cwd=project.root, check=True, capture_output=True)

    project.run("restore", stored(project)[0].id, expect=0)

    assert linked.git("config", "app.port") == "8123"
    assert linked.git("reflog", "topic").count("\n") > log.count("\n")


def test_a_sessions_end_saves_only_where_there_is_an_only_copy(project, home):
    session = LiveSession(project.root, home)
    hook(project, session.payload("SessionEnd"))
    assert stored(project) == []
    project.write("new", "text")
    project.policy("trunk: [")
    hook(project, session.payload("SessionEnd"))
    assert [it.reason for it in stored(project)] == ["end of session"]


@pytest.mark.parametrize(
    ("afterwards", "is_shown"),
    [
        ("true", False),
        ("echo more >> new; echo more >> sub/kept; echo more >> .env", False),
        ("echo more >> sub/kept; git add -A; git commit -qm all", False),
        ("git add -A; git commit -qm all; git switch -q --detach main", False),
        ("git stash -q -u", False),
        ("git checkout -q sub/kept", True),
        ("mv .env ../repo", False),
        ("rm .env", True),
        ("git worktree remove --force .", True),
    ],
)
def test_an_ending_shows_in_status_only_once_its_work_has_gone(project, linked, home, afterwards, is_shown):
    for path, text in WORK.items():
        linked.write(path, text)
    assert save_here(LiveSession(linked.root, home), "SessionEnd") == ""
    time.sleep(0.02)  # A file's time comes from a coarser clock than the save's.
    subprocess.run(afterwards, shell=True, cwd=linked.root, check=True)
    assert len(in_status(project)) == is_shown


def test_unpushed_commits_show_once_their_branch_has_gone(project, linked, home):
    linked.write("new", "text")
    linked.commit()
    save_here(LiveSession(linked.root, home), "SessionEnd")
    project.git("worktree", "remove", linked.root)
    assert in_status(project) == []
    project.git("branch", "-D", "topic")
    assert (
        "1 commit at the end of a session, on topic, 0 min ago  tipstaff restore" in project.run("status").out
    )


def test_a_later_turn_replaces_an_earlier_one_unless_something_has_vanished(project, linked, home):
    session = LiveSession(linked.root, home)
    for number in range(3):
        linked.write("new", f"version {number}")
        linked.write(f"file-{number}", "text")
        hook(linked, session.payload("Stop"))
    assert len(stored(project)) == 1 and contents(project)["new"] == "version 2"
    assert len(os.listdir(f"{store_of(project).folder}/content")) == 2

    (linked.root / "file-0").unlink()
    hook(linked, session.payload("SubagentStop", agent_id="a"))
    assert len(stored(project)) == 2
    shutil.rmtree(linked.root)
    assert [it["id"] for it in in_status(project)] == [stored(project)[0].id]


def versions_of(repo, path):
    files = (it for work in stored(repo) for it in work.files if it.path == path and it.digest)
    return sorted({read(store_of(repo).file_path(it.digest)) for it in files})


def test_a_file_that_changes_each_turn_is_kept_once_though_others_vanish(project, linked, home):
    session = LiveSession(linked.root, home)
    for number in "012":
        linked.write("app.db", f"rows {number}")
        scratch = linked.write(f"scratch-{number}", number)
        save_here(session, "Stop")
        scratch.unlink()
    assert contents(project) == {"app.db": "rows 2"} | {f"scratch-{it}": it for it in "012"}
    assert len(os.listdir(f"{store_of(project).folder}/content")) == 4


def test_an_edit_outlasts_the_turn_that_deletes_its_file(project, linked, home):
    session = LiveSession(linked.root, home)
    linked.write("new", "text")
    edited = linked.write("sub/kept", "edit")
    save_here(session, "Stop")
    edited.unlink()
    save_here(session, "Stop")
    assert versions_of(project, "sub/kept") == ["edit"]


def test_sessions_keep_three_versions_of_a_large_file_of_one_worktree(project, linked, home, monkeypatch):
    monkeypatch.setattr(outgrown, "_LARGE_BYTES", 3)

    def end_with(number, event="SessionEnd"):
        linked.write("app.db", f"rows {number}")
        linked.write(".env", number)
        save_here(LiveSession(linked.root, home), event)

    end_with("0")
    project.git("worktree", "remove", "--force", linked.root)
    time.sleep(0.02)  # A file's time comes from a coarser clock than the save's.
    project.git("worktree", "add", "--quiet", linked.root, "topic")
    end_with("1", "PreToolUse")
    for number in "23456":
        end_with(number)
    assert versions_of(project, "app.db") == [f"rows {it}" for it in "01456"]
    assert versions_of(project, ".env") == list("0123456")
    assert sum(bool(it.missed) for it in stored(project)) == 2


def test_a_turn_replaces_neither_a_wipes_save_nor_another_sessions(project, linked, home):
    session = LiveSession(linked.root, home)
    linked.write("new", "one")
    save_here(session)
    save_here(session, "Stop")
    linked.write("new", "two")
    save_here(LiveSession(linked.root, home), "Stop")
    linked.write("new", "three")
    save_here(session, "Stop")
    assert len(stored(project)) == 3


@pytest.mark.parametrize("event", ["SessionStart", "SessionEnd"])
def test_old_saves_go_at_a_start_and_an_end(dirty, home, event, monkeypatch):
    session = LiveSession(dirty.root, home)
    save_here(session)
    subprocess.run(WIPE, shell=True, cwd=dirty.root, check=True, capture_output=True)
    [work], store = stored(dirty), store_of(dirty)
    store.write(replace(work, at=work.at - timedelta(days=31)), durable=False)
    monkeypatch.setattr(episode_hook, "_EXPIRING_SECONDS", 60)
    monkeypatch.chdir(dirty.root)

    episode_hook.mark_episode(CLAUDE.event(session.payload(event)), "", None)

    assert store.ids() == os.listdir(f"{store.folder}/content") == []


def test_the_hooks_own_files_are_saved_only_with_a_note_in_them(project, linked, home):
    session = LiveSession(linked.root, home)
    hook(linked, session.payload("SessionStart"))
    assert (linked.root / ".ai/local/state/ledger.jsonl").exists()
    assert save_here(session) == save_here(session, "Stop") == "" and stored(project) == []
    linked.write("new", "text")
    save_here(session)
    assert list(contents(project)) == ["new"]

    linked.run("knowledge", "note", "Prices are kept in cents.", expect=0)
    save_here(session, "Stop")
    assert stored(project)[0].paths == [".ai/local/.gitignore", ".ai/local/state/ledger.jsonl", "new"]

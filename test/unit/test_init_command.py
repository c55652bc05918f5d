"""`init` writes the proposed test command, and keeps what a policy already holds."""

import json
import re

import pytest

POLICY = ".ai/repo/policy.yaml"
COMMAND = 'command: ["make", "test"]'


@pytest.fixture
def project(repo):
    repo.write("Makefile", "test:\n\ttouch ran\n")
    repo.commit()
    return repo


def test_init_writes_the_command_and_grants_no_trust(project):
    lines = project.run("init", expect=0).out.splitlines()
    assert "from Makefile: make test" in lines[1]
    assert lines[-1] == "next: read it, then: tipstaff trust && tipstaff verify"
    project.run("verify", expect=15, env={"TIPSTAFF_TRUST": ""})
    assert not (project.root / "ran").exists()
    project.run("trust", expect=0, env={"TIPSTAFF_TRUST": ""})
    project.run("verify", expect=0, env={"TIPSTAFF_TRUST": ""})
    assert (project.root / "ran").exists()


def test_a_second_init_changes_nothing(project):
    assert project.run("init", "--json").rows == [
        {"path": POLICY, "written": True, "command": ["make", "test"]}
    ]
    before = (project.root / POLICY).read_bytes()
    assert project.run("init", "--json").rows == [{"path": POLICY, "written": False, "command": None}]
    assert (project.root / POLICY).read_bytes() == before


def test_on_a_branch_it_says_that_the_trunk_decides(project):
    project.git("switch", "-c", "work")
    assert f"land {POLICY} on main" in project.run("init", expect=0).out.splitlines()[-1]


def test_an_older_branch_gets_no_rival_to_the_trunks_command(project):
    project.git("branch", "old")
    project.policy("tipstaff: 1\nverify: {command: [ctest]}\n")
    project.commit()
    project.git("switch", "old")
    project.run("init", expect=0)
    assert "make" not in (project.root / POLICY).read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("tipstaff: 1  # café", ""),
        ("tipstaff: 1\r\n# mixed\n", ""),
        ("---\ntipstaff: 1\n", "...\n"),
        ("tipstaff: 1\nverify:  # ours\n", "    # soon\n    on_stop: true\ntrunk: main\n"),
        ("tipstaff: 1\r\nverify:\r\n", ""),
    ],
)
def test_every_byte_of_a_policy_stays(project, start, end, encoding):
    before = (start + end).encode(encoding)
    project.write(POLICY, before)
    assert "already exists" in project.run("init", expect=0).out
    after, split = (project.root / POLICY).read_bytes(), len(start.encode(encoding))
    assert after.startswith(before[:split])
    assert after.endswith(before[split:])
    assert project.context().policy["verify.command"] == ["make", "test"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("start", "empty", "end"),
    [
        ("{", "", "tipstaff: 1}"),
        ('{"act": {}, "verify": {', "", '\r\n"on_stop": true}}'),
        ("# {a}\nverify: {", "", "}  # soon\n"),
        ("verify: {on_stop: true, ", "command: []", "}\n"),
        ("# command: []\nverify:\r\n    ", "command: []", "  # soon\r\n    on_stop: true\r\n"),
        ("verify:\n  ", "command:", "\n"),
        ("verify: ", "null", "\n"),
    ],
)
def test_braces_and_empty_values_are_filled_in(repo, start, empty, end, encoding):
    repo.write("mix.exs", "")
    repo.write(POLICY, (start + empty + end).encode(encoding))
    assert repo.run("init", "--json", expect=0).rows[0]["written"]
    after, policy = (repo.root / POLICY).read_bytes().decode(encoding), repo.context().policy
    assert (after[: len(start)], after[-len(end) :]) == (start, end)
    assert (policy["verify.command"], policy["verify.setup"][0]) == (["mix", "test"], "sh")


@pytest.mark.parametrize("text", ["tipstaff: 1\nverify: [3]\n", "a: ["])
def test_where_no_line_can_be_added_it_shows_the_line(project, text):
    project.policy(text)
    assert COMMAND in project.run("init", expect=0).out
    assert (project.root / POLICY).read_text() == text


def test_a_setup_of_the_users_own_stays(repo):
    repo.write("mix.exs", "")
    repo.policy("tipstaff: 1\nverify:\n  setup: [./prepare]\n")
    repo.run("init", expect=0)
    policy = repo.context().policy
    assert (policy["verify.command"], policy["verify.setup"]) == (["mix", "test"], ["./prepare"])


@pytest.mark.parametrize(
    "command", ["doctor --strict", "watch", "act", "status", "branches", "guard --claude"]
)
def test_a_command_that_is_not_yet_trusted_troubles_nothing_else(repo, command):
    def answer():
        repo.commit(at="2026-01-01T00:00:00Z")
        call = json.dumps(
            {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(repo.root), "tool_name": "Read"}
        )
        done = repo.run(*command.split(), stdin=call, env={"TIPSTAFF_TRUST": ""})
        return done.code, done.out, done.err

    repo.write("mix.exs", "")
    repo.policy("tipstaff: 1\n")
    before = answer()
    repo.run("init", expect=0)
    assert before[0] == 0
    assert answer() == before


@pytest.mark.parametrize(
    ("package", "said"),
    [
        ('{"scripts": {"test": "jest"}}', "from package.json, it would be: npm test"),
        ('{"scripts":\n{"test": "jest",}}', "package.json cannot be read: .* line 2"),
        ("{}", "no file here suggests one"),
    ],
)
def test_verify_without_a_command_proposes_one_or_says_why_not(repo, package, said):
    repo.write("package.json", package)
    repo.commit()
    assert re.search(said, repo.run("verify", expect=12).err)


def test_verify_says_that_a_branchs_command_must_land(project):
    project.git("switch", "-c", "work")
    project.run("init", expect=0)
    assert f"land {POLICY} on main" in project.run("verify", expect=12).err


@pytest.mark.parametrize(("path", "text"), [("package.json", '{\n"a": }'), ("pyproject.toml", "\n[tool\n")])
def test_init_names_a_manifest_that_it_cannot_read(repo, path, text):
    repo.write(path, text)
    assert re.search(f"{path} cannot be read: .*line 2", repo.run("init", expect=0).err)

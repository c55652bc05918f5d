"""What each user of the shell's parser makes of comments, quotes, here-documents and broken scripts."""

import subprocess

import pytest
from hypothesis import given, strategies as st

from tipstaff.adapters.agents.harmless.commands import harmless_command
from tipstaff.adapters.agents.harmless.paths import RepositoryPaths
from tipstaff.guard.allowed_commands import is_allowed
from tipstaff.guard.allowed_git import Surroundings
from tipstaff.hooks.exit_codes import commands_in, runs_a_check
from tipstaff.sessions import marks
from tipstaff.sessions.commands import marks_of_command
from tipstaff.sessions.shell import read_shell
from tipstaff.sessions.task_claims import claims_in_command

RUNS_IT = [
    "# it's time\nCALL # that's it",
    'ls # a 5" disk\nCALL # a 3" disk',
    "# see <<EOF\nCALL",
    "echo '<<EOF'\nCALL",
    'echo "a\n<<EOF"\nCALL',
    "echo $((1 << 2))\nCALL",
    "echo it\\'s\nCALL # it's done",
    "echo a#b; CALL",
    "cat <<EOF\nit's\nEOF\nCALL",
    "cat <<-'END-OF-IT'\n\tit's\n\tEND-OF-IT\nCALL",
    "cat <<EOF && CALL\nit's\nEOF",
    "cat <<EOF; CALL\nit's\nEOF",
    "cat <<EOF 2>&1 | cat\nit's\nEOF\nCALL",
    "cat <<A <<B\nit's\nA\n\"\nB\nCALL",
    "cat <<EOF\n" + "it's long\n" * 10_001 + "EOF\nCALL",
    "echo \"$(cat <<'EOF'\nit's \" )\nEOF\n)\" && CALL",
    "echo '" + "long\n" * 5000 + "'\nCALL",
    "true && \\\n  CALL",
    "ls # not continued \\\nCALL",
    "ls\n\\CALL",
    "ls | cat | cat\nCALL && ls",
    "ls | cat | cat # it's piped\nCALL 2>&1 | cat",
    "echo == title == && CALL",
    "true & CALL",
    "(cd . && CALL)",
    "{ CALL; } 2>&1",
    'echo "$(CALL)"',
    "x=`CALL`",
    "for it in 1; do CALL; done",
    "if true; then CALL; fi",
    "case a in a) CALL ;; esac",
    # The grammar takes this line, which is sound, for an error.
    "echo $((10#$#))\nCALL",
    "CALL\necho 'cut off",
    'CALL\necho "$(cat <<EOF\ncut off',
    "CALL\nif true; then",
]
RUNS_IT_IN_A_SHELL = [
    "bash -c 'CALL'",
    'sh -ec "cd . && CALL"',
    "env A=1 bash -o pipefail -c \"sh -c 'CALL'\"",
    "bash <<'EOF'\n# it's a script\nCALL\nEOF",
    "bash <<< 'CALL'",
    "eval 'CALL'",
]
ONLY_SAYS_IT = [
    "# CALL",
    "ls # then; CALL",
    "echo CALL",
    "echo 'first; CALL'",
    'echo "first\nCALL"',
    'echo "say \\"this\\" && CALL"',
    "echo '$(CALL)'",
    "echo first\\; CALL",
    "echo first \\\n  CALL",
    "echo $'it\\'s\nCALL'",
    "# it's\necho 'first\nCALL'",
    "cat <<EOF\nCALL\nEOF",
    "cat <<EOF; ls\nCALL\nEOF",
    "cat <<'EOF'\n$(CALL)\nEOF",
    "cat <<EOF\n EOF\nCALL\nEOF",
    "cat <<EOF\nEOF is its end\nCALL\nEOF",
    "cat <<A <<B\nA\nCALL\nB",
    "ls | cat | cat\nls && ls\n" * 3 + "cat <<EOF\n EOF\nCALL\nEOF",
    "echo \"$(cat <<'EOF'\nit's \"\nCALL\nEOF\n)\"",
    "bash -c 'echo \"a; CALL\"'",
    "bash /dev/null -c 'CALL'",
    "echo 'cut off\nCALL",
    'echo "cut off\nCALL',
    "cat <<EOF\ncut off\nCALL",
]
SCRIPTS = dict.fromkeys(RUNS_IT + RUNS_IT_IN_A_SHELL, True) | dict.fromkeys(ONLY_SAYS_IT, False)


def for_each(scripts):
    cases = [(script, SCRIPTS[script]) for script in scripts]
    return pytest.mark.parametrize(("script", "runs"), cases, ids=[script[:50] for script in scripts])


def allowed(line):
    return is_allowed(line, Surroundings(folder="/nowhere", trunk="main"))


@for_each(SCRIPTS)
def test_bash_agrees_with_the_tables(script, runs, tmp_path):
    program = tmp_path / "program"
    program.write_text("#!/bin/sh\n: > ran\n")
    program.chmod(0o755)
    (tmp_path / "script").write_text(script.replace("CALL", "program"))
    subprocess.run(["bash", "script"], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, cwd=tmp_path, input=b"")
    assert (tmp_path / "ran").exists() == runs


@for_each(SCRIPTS)
def test_a_bypass_is_seen_only_where_it_is_run(script, runs):
    assert (marks.SKIPS_HOOKS in marks_of_command(script.replace("CALL", "git commit --no-verify"))) == runs


@for_each(SCRIPTS)
def test_a_claim_is_seen_only_where_it_is_run(script, runs):
    claims = list(claims_in_command(script.replace("CALL", "bd update web-7 --claim"), 0))
    assert claims == ([(0, "web-7", True)] if runs else [])


@for_each(RUNS_IT + ONLY_SAYS_IT)
def test_a_hooks_call_is_seen_only_where_it_is_run(script, runs):
    found = [
        it.line for it in commands_in(script.replace("CALL", "tipstaff watch")) if runs_a_check(it.words)
    ]
    assert found == ([script.partition("CALL")[0].count("\n") + 1] if runs else [])


@for_each(RUNS_IT + RUNS_IT_IN_A_SHELL)
def test_work_is_neither_allowed_nor_taken_for_reading(script, runs):
    line = script.replace("CALL", "make")
    assert not allowed(line) and not {marks.LOOKS, marks.SURELY_READS} & {*marks_of_command(line)}


@pytest.mark.parametrize(
    "line",
    [
        "# it's time to save\ngit add -A && git commit -m 'Save' # that's it",
        "git commit -m 'Run make; then\nmake test'",
        "git add -A \\\n  && git sta\\\ntus",
        "find . \\( -name a -o -name b \\)",
        "grep -n '<<<<<<<' a.py",
        "git commit -m 'It costs 5$\nin all'",
        "git log | cat | cat\ngit status && ls",
    ],
)
def test_a_stopped_agent_may_comment_and_quote(line):
    assert allowed(line)


@pytest.mark.parametrize(
    "line",
    [
        "git reset --ha\\\nrd",
        "git reset $'--hard'",
        "git reset 2>&1 --hard",
        "ls && git reset >/dev/null --hard",
        "ls >/dev/null\\\n.txt",
        "echo ${x:-`make`}",
        'echo "${x:-$(make)}"',
        "echo $\\\n(make)",
        "echo $\nmake",
        "echo a\\\n#; make",
        "echo \\ #; make",
        "echo a\r#; make",
        'git commit -m "$(cat <<EOF\n  $(make)\nEOF\n)"',
        "git commit -m \"$(cat <<'EOF'\ncut off",
        "git commit -m \"$(cat <<'EOF' | sh\nmake\nEOF\n)\"",
        'cat <<\'EOF\' "\n"; make\nEOF\n"',
        "ls # a comment\n>file",
        "[[ \n$(make) ]]",
        "GIT_PAGER=make git log",
        "git status &&",
        "ls " + "a " * 40_000 + "; make",
        "ls" + " | cat" * 1500 + "; make",
    ],
    ids=lambda line: line[:50],
)
def test_a_stopped_agent_is_refused_what_the_grammar_may_misread(line):
    assert not allowed(line)


@pytest.mark.parametrize(
    ("command", "skips"),
    [
        ("git commit '--no-verify'", True),
        ("git commit --no-\\\nverify", True),
        ("git commit -m x 2>&1 --no-verify", True),
        ("git commit -F - <<EOF --no-verify\nx\nEOF", True),
        ("git commit -n -m 'cut off", True),
        ("export HUSKY=0; git commit", True),
        ("HUSKY=0 bash -c 'git commit'", True),
        ("export HUSKY=0; HUSKY=1 git commit", False),
        ("HUSKY=0 npm ci && git commit", False),
        ("git commit -m --no-verify", False),
        ("git commit -m 'HUSKY=0'", False),
        ("git commit # --no-verify", False),
        ("git commit -m 'Never\ngit commit --no-verify", False),
    ],
)
def test_a_flag_or_a_variable_counts_only_where_git_gets_it(command, skips):
    found = marks_of_command(command)
    assert marks.COMMITS in found and (marks.SKIPS_HOOKS in found) == skips


@pytest.mark.parametrize(
    "command",
    [
        "bd update web-7 --notes 'next: --claim'",
        "bd update web-7 --notes 'use --status in_progress'",
        "bd update web-7 2>&1",
        "git commit -m 'Done\n\nbd close web-7'",
    ],
)
def test_text_among_the_arguments_claims_nothing(command):
    assert not list(claims_in_command(command, 0))


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("# it's time\ngit commit --no-verify", "git commit --no-verify"),
        ("ls | cat | cat\ngit status && ls", "ls | cat | cat; git status && ls"),
        ("find . -exec ls {} \\;", "find . -exec … {} \\;"),
    ],
)
def test_what_is_kept_of_a_command_is_what_ran(command, kept):
    assert harmless_command(command, RepositoryPaths("")) == kept


@given(st.text("ab1 ./:=,@%+-_", max_size=20))
def test_plain_words_are_read_alike_with_and_without_the_parser(arguments):
    words = f"ls {arguments}".split()
    assert [it.words for it in read_shell(f"ls {arguments}").commands] == [words]
    assert [it.words for it in read_shell(f"ls {arguments} # parsed").commands] == [words]


@given(st.lists(st.sampled_from([it[:60] for it in SCRIPTS] + [*"\n;|&<>()'\"`$\\ \0\ud800"]), max_size=8))
def test_any_text_can_be_read(pieces):
    script = "".join(pieces).replace("CALL", "bd close a-1; git commit")
    marks_of_command(script)
    allowed(script)
    list(claims_in_command(script, 0))
    list(commands_in(script))

"""A person's own git hooks, and their additions to ours, under real git."""

import os
import shutil
import subprocess
import sys

import pytest

from support.waiting import wait_for
from tipstaff.git.repo import Repo
from tipstaff.hooks import git, git_removal, husky
from tipstaff.hooks.wiring import read_wiring

HOOK = ".git/hooks/pre-commit"
SH, PYTHON = "#!/bin/sh\n", f"#!{sys.executable}\n"
RAN = f"{SH}echo mine ran"
BY_NAME = f'{SH}[ "${{0##*/}}" = pre-commit ] && echo mine ran'
# Each has the files of the hooks' folder. `-> X` is a link. Each prints "mine ran" only if it finds its way.
STYLES = {
    "a folder of its name": {"pre-commit": f'{SH}for h in "$0".d/*; do "$h"; done', "pre-commit.d/a": RAN},
    "find": {"pre-commit": f'{SH}find "$0.d" -type f -exec {{}} \\;', "pre-commit.d/a": RAN},
    "siblings of its name": {"pre-commit": f'{SH}for h in "$0".*; do "$h"; done', "pre-commit.a": RAN},
    "BASH_SOURCE": {"pre-commit": '#!/usr/bin/env bash\n"${BASH_SOURCE[0]}-mine"', "pre-commit-mine": RAN},
    "a sourced sibling, as husky 4": {"pre-commit": f'{SH}. "$(dirname "$0")/husky.sh"', "husky.sh": BY_NAME},
    "a hidden sibling": {"pre-commit": f'{SH}. "$(dirname "$0")/.lib/a"', ".lib/a": BY_NAME},
    "a path from its folder": {"pre-commit": f'{SH}"$(dirname "$0")/../../tool"', "../../tool": RAN},
    "no #! line": {"pre-commit": BY_NAME.removeprefix(SH)},
    "Python": {
        "pre-commit": f"{PYTHON}import os, sys, beside\n"
        "names = {os.path.basename(it) for it in (sys.argv[0], os.path.realpath(__file__))}\n"
        "names == {'pre-commit'} and print(beside.SAID)",
        "beside.py": "SAID = 'mine ran'",
    },
    "a link to a dispatcher, as overcommit": {"pre-commit": "-> all-hooks", "all-hooks": BY_NAME},
    "a link out of the folder": {"pre-commit": "-> ../../tool", "../../tool": BY_NAME},
    "a link to the other hook": {"pre-commit": "-> pre-push", "pre-push": BY_NAME},
    "a link to the other hook, the long way": {"pre-commit": "-> ../hooks/pre-push", "pre-push": BY_NAME},
    "a call of the other hook": {"pre-commit": f'{SH}"$(dirname "$0")/pre-push" </dev/null', "pre-push": RAN},
    "another hook is a link to it": {
        "pre-commit": f'{SH}[ "${{0##*/}}" != commit-msg ] || {{ [ -f "$1" ] && echo mine ran; }}',
        "commit-msg": "-> pre-commit",
    },
}
RELEASED = """\
#!/bin/sh
# Written by `tipstaff hooks install`. `tipstaff hooks uninstall` puts back what was here.
kept=$(dirname -- "$0")/pre-commit.before-tipstaff
if [ -x "$kept" ]; then
    RUN "$@" || exit
fi
PATH=/moved:$PATH
if ! command -v tipstaff >/dev/null; then
    echo "tipstaff is not installed: install it again, or delete $0" >&2
    exit 12
fi
tipstaff watch --hook pre-commit || exit
"""


@pytest.fixture(autouse=True)
def watch(tmp_path, monkeypatch):
    """Installs point at a stand-in for tipstaff that says how it was called."""
    (folder := tmp_path / "it's here").mkdir()
    (folder / "tipstaff").write_text(f'{SH}echo "ours ran as $3"; cat')
    (folder / "tipstaff").chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(folder / "tipstaff")])
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(shutil.which("git")), os.defpath]))


def lay_out(repo, files, folder=".git/hooks"):
    for name, text in files.items():
        if text.startswith("-> "):
            (repo.root / folder / name).symlink_to(text[3:])
        else:
            ending = "\n" if name.endswith(".py") or text.startswith(PYTHON) else "\nexit 0\n"
            repo.write(f"{folder}/{name}", text + ending).chmod(0o755)


def said_by(folder, *arguments, expect=0):
    arguments = arguments or ("commit", "--quiet", "--allow-empty", "--message", "one")
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    return done.stderr.splitlines()


def install(repo):
    return [outcome for _, outcome in git.install(Repo.discover(str(repo.root)))]


def uninstall(repo, *more):
    return git_removal.uninstall(Repo.discover(str(repo.root)), *more)


def listing(folder):
    files = (it for it in folder.rglob("*") if not it.is_dir() and "__pycache__" not in it.parts)
    return {it: os.readlink(it) if it.is_symlink() else it.read_bytes() for it in files}


def wait_for_mirrors_to_go(repo):
    places = (".tipstaff-*", ".git/.tipstaff-*")
    wait_for(lambda: not [it for place in places for it in repo.root.glob(place)], seconds=20, pause=0.02)


def renamed(repo):
    return [hook.renamed for hook in read_wiring(Repo.discover(str(repo.root))) if hook.renamed]


@pytest.mark.parametrize("files", STYLES.values(), ids=STYLES)
def test_a_hook_does_what_it_did_before_the_install_and_comes_back_whole(repo, tmp_path, files):
    repo.git("worktree", "add", "--quiet", "--detach", linked := tmp_path / "linked", repo.commit())
    lay_out(repo, files)
    before = listing(repo.root / ".git/hooks")
    assert said_by(repo.root) == ["mine ran"]
    install(repo)
    assert install(repo) == ["already installed"] * 2
    for folder in (repo.root, linked):
        assert sorted(said_by(folder)) == ["mine ran", "ours ran as pre-commit"]
    wait_for_mirrors_to_go(repo)
    assert not renamed(repo)
    uninstall(repo)
    assert listing(repo.root / ".git/hooks") == before


def test_a_compiled_program_sees_its_name(repo):
    # The program is a shell, and takes the remote's name for its script.
    shutil.copy("/bin/sh", repo.root / ".git/hooks/pre-push")
    repo.git("init", "--quiet", "--bare", "../origin.git")
    repo.git("remote", "add", "show", "../origin.git")
    repo.write("show", 'ps -o args= -p $$ 2>/dev/null || tr "\\0" " " </proc/$$/cmdline')
    repo.commit()
    install(repo)
    done = subprocess.run(["git", "push", "show", "main"], cwd=repo.root, capture_output=True, text=True)
    assert os.path.basename(done.stdout.split()[0]) == "pre-push"


def test_a_hook_gets_gits_input_gives_its_own_exit_code_and_keeps_what_it_writes(repo):
    mine = f'{SH}cat; echo "$@"; echo x >>"$0.log"; echo "# Updated." >>"$0"; exit $CODE'
    lay_out(repo, {"pre-push": mine})
    install(repo)
    ours = (hook := repo.root / ".git/hooks/pre-push").read_text()
    for code, more in ((7, ""), (0, "ours ran as pre-push\na b\nc d\n")):
        variables = os.environ | {"CODE": str(code)}
        done = subprocess.run(
            [hook, "x", "y z"], input="a b\nc d\n", env=variables, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout, done.stderr) == (code, f"a b\nc d\nx y z\n{more}", "")
    assert hook.with_suffix(".log").read_text() == "x\nx\n" and hook.read_text() == ours
    assert hook.with_suffix(".before-tipstaff").read_text().count("\n# Updated.") == 2


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_hook_in_the_work_tree_finds_its_way_and_sees_no_change(repo, is_linked):
    mine = f'{SH}"$(dirname "$0")/../tool"; git status --porcelain; git diff-files --name-only\n{BY_NAME}'
    lay_out(repo, {"pre-commit": mine, "../tool": RAN}, "my hooks")
    if is_linked:
        shutil.rmtree(repo.root / ".git/hooks")
        (repo.root / ".git/hooks").symlink_to("../my hooks")
    else:
        repo.git("config", "core.hooksPath", "my hooks")
    install(repo)
    repo.commit()
    assert said_by(repo.root) == ["mine ran", "mine ran", "ours ran as pre-commit"]


@pytest.mark.parametrize("run", ['"$kept"', """kept=$kept /bin/sh -c '. "$kept"' "${0%.legacy}\""""])
def test_a_hook_that_an_earlier_release_renamed_is_found_and_mended_or_restored(repo, run):
    for step in (uninstall, install):
        lay_out(repo, {"pre-commit.before-tipstaff": '#!/usr/bin/env bash\n"${BASH_SOURCE[0]}-mine"'})
        lay_out(repo, {"pre-commit-mine": RAN})
        repo.write(HOOK, RELEASED.replace("RUN", run)).chmod(0o755)
        (finding,) = repo.doctor("--rule", "hook-wiring", expect=0).of("hook_renamed")
        assert (finding["level"], finding["fix"]) == ("WARN", "tipstaff hooks install")
        step(repo)
        assert said_by(repo.root) == ["mine ran", *["ours ran as pre-commit"] * (step is install)]
        assert not renamed(repo)


HERE = f'{SH}d=$(dirname "$0")\n'
DATA = {"skip": "", ".skip": "", "log": "new", "log.1": "old", "lock/pid": "1", "a b/c d": "e"}


@pytest.fixture(params=[".git/hooks", ".githooks"])
def hooks(request, repo):
    if request.param == ".githooks":
        repo.git("config", "core.hooksPath", request.param)
    for name, text in DATA.items():
        repo.write(f"{request.param}/{name}", text)
    return repo.root / request.param


def set_up(repo, hooks, script):
    """Installs over a hook. In the work tree everything is committed, except the log."""
    lay_out(repo, {"pre-commit": HERE + script}, hooks)
    install(repo)
    repo.write(".gitignore", "log\n")
    repo.git("add", "--all")
    repo.git("-c", "core.hooksPath=/dev/null", "commit", "--quiet", "--message", "hooks")


def contents(hooks):
    entries = (it for it in hooks.rglob("*") if not it.name.startswith("pre-") and it.suffix != ".sample")
    return {str(it.relative_to(hooks)): it.is_file() and it.read_text() for it in entries}


@pytest.mark.parametrize(
    "script",
    [
        'rm "$d/skip" "$d/.skip" "$d/a b/c d"',
        'rm "$d/lock/pid"; rmdir "$d/lock"',
        'mv "$d/log" "$d/log.1"; echo newest >"$d/log"',
        'mv "$d/a b" "$d/moved"; mkdir "$d/empty"',
        'echo more >>"$d/log.1"; echo x >"$d/tmp"; mv "$d/tmp" "$d/skip"; ln -s log "$d/latest"',
    ],
)
def test_the_folder_ends_as_it_would_without_tipstaff(repo, hooks, tmp_path, script):
    plain = shutil.copytree(hooks, tmp_path / "plain")
    subprocess.run(["sh", "-ec", script], env={"d": str(plain)}, check=True)
    set_up(repo, hooks, script)
    assert said_by(repo.root) == ["ours ran as pre-commit"]
    assert contents(hooks) == contents(plain)


def test_a_job_in_the_background_keeps_its_files_and_does_not_hold_up_git(repo, hooks):
    wait = "for _ in $(seq 400); do [ -e go ] && break; sleep 0.05; done"
    job = f'{wait}; cp "$d/log" "$d/done"; rm "$d/busy"'
    set_up(repo, hooks, f'touch "$d/busy"; ({job}) >/dev/null 2>&1 &')
    said_by(repo.root)
    assert (hooks / "busy").exists()
    repo.write("go", "")
    wait_for_mirrors_to_go(repo)
    assert (hooks / "done").read_text() == "new" and not (hooks / "busy").exists()


def test_two_commits_at_once_both_add_to_a_log(repo, hooks, tmp_path):
    meet = f'touch "{tmp_path}/in.$$"; until [ $(ls "{tmp_path}"/in.* | wc -l) = 2 ]; do sleep 0.05; done'
    set_up(repo, hooks, f'{meet}; printf + >>"$d/log"')
    repo.git("config", "core.hooksPath", hooks)
    repo.git("worktree", "add", "--quiet", other := tmp_path / "other")
    commit = ["git", "commit", "--quiet", "--allow-empty", "--message", "one"]
    running = [subprocess.Popen(commit, cwd=it) for it in (repo.root, other)]
    assert [it.wait(20) for it in running] == [0, 0]
    assert (hooks / "log").read_text() == "new++"


@pytest.mark.parametrize(
    "script",
    ["git clean -qfd", "git clean -qfdx -e log", "git stash -qu; git stash pop >/dev/null", 'rm -r "$d"'],
)
def test_a_hook_that_tidies_up_takes_nothing_else_with_it(repo, hooks, script):
    set_up(repo, hooks, script)
    repo.write("untracked", "")
    before = contents(hooks)
    assert said_by(repo.root) == ["ours ran as pre-commit"]
    wait_for_mirrors_to_go(repo)
    assert contents(hooks) == before and (hooks / "pre-commit.before-tipstaff").exists()


def test_a_folder_that_cannot_be_written_works_and_leaves_nothing(repo, hooks):
    set_up(repo, hooks, 'cat "$d/lock/pid"; echo')
    subprocess.run(["chmod", "-R", "a-w", hooks], check=True)
    try:
        assert said_by(repo.root) == ["1", "ours ran as pre-commit"]
        wait_for_mirrors_to_go(repo)
        assert not (hooks / "log").stat().st_mode & 0o222
    finally:
        subprocess.run(["chmod", "-R", "u+w", hooks], check=True)


def test_a_folder_whose_files_cannot_be_linked_is_copied(repo, hooks, monkeypatch):
    set_up(repo, hooks, 'cat "$d/lock/pid"; echo; printf + >>"$d/log"; rm "$d/skip"')
    for name, option in (("cp", "-*l"), ("ln", "-P*")):
        refusing = f'{SH}case $1 in {option}) exit 1 ;; esac\nexec {shutil.which(name)} "$@"'
        lay_out(repo, {name: refusing}, "../bin")
    monkeypatch.setenv("PATH", str(repo.root / "../bin"), prepend=os.pathsep)
    assert said_by(repo.root) == ["1", "ours ran as pre-commit"]
    assert (hooks / "log").read_text() == "new+" and not (hooks / "skip").exists()


def test_git_sees_no_change_in_tracked_files_beside_the_hook(repo, hooks):
    set_up(repo, hooks, "git diff-files --name-only")
    changed_at = (hooks / "skip").stat().st_ctime_ns
    assert said_by(repo.root) == ["ours ran as pre-commit"]
    assert hooks.name == "hooks" or (hooks / "skip").stat().st_ctime_ns == changed_at


def test_a_tracked_hook_that_is_displaced_must_be_committed_with_ours(repo):
    lay_out(repo, {"pre-commit": SH}, ".githooks")
    repo.commit()
    repo.git("config", "core.hooksPath", ".githooks")
    assert ["commit both files" in it for it in install(repo)] == [True, False]


CALL = "tipstaff watch --hook pre-commit"
EDITS = {
    "at the top": ("#!/bin/sh\n", "#!/bin/sh\necho added\n"),
    "above the check": ("if ! command", "echo added\nif ! command"),
    "above the call": (CALL, f"echo added\n{CALL}"),
    "in front of the call": (CALL, f"echo added && {CALL}"),
    "behind the call": (CALL, f"{CALL} && echo added"),
    "below the call": (f"{CALL} || exit", f"{CALL} || exit\necho added"),
    "around the call": (f"{CALL} || exit", f"if echo added; then\n  {CALL} || exit\nfi"),
}


@pytest.mark.parametrize("has_own", [False, True])
@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_what_a_person_adds_to_our_hook_outlives_an_install_and_an_uninstall(
    repo, edit, is_released, has_own
):
    lay_out(repo, {"pre-commit": BY_NAME} if has_own else {})
    install(repo)
    hook, theirs = repo.root / HOOK, ["added", *["mine ran"] * has_own]
    hook.write_text((RELEASED.replace("RUN", '"$kept"') if is_released else hook.read_text()).replace(*edit))
    for _ in range(2):
        install(repo)
        assert sorted(said_by(repo.root)) == [*theirs, "ours ran as pre-commit"]
        assert not any(it.still_calls for it in uninstall(repo))
        assert sorted(said_by(repo.root)) == theirs
        assert "tipstaff watch" not in hook.read_text() and "command -v" not in hook.read_text()


def test_a_call_that_a_person_changed_stays_working_and_is_named(repo):
    install(repo)
    hook = repo.root / HOOK
    hook.write_text(hook.read_text().replace(CALL, f"{CALL} --strict"))
    said = repo.run("hooks", "uninstall", expect=0).out
    line = hook.read_text().splitlines().index(f"{CALL} --strict || exit") + 1
    assert "removed" not in said and f"take the call out of {HOOK}, line {line}" in said
    assert said_by(repo.root) == ["ours ran as pre-commit"]


@pytest.mark.parametrize("name", ["pre-commit", "pre-push"])
@pytest.mark.parametrize(
    "edit",
    [
        ("removes it.\n", "removes it.\necho added\n"),
        ("# End of", "echo added\n# End of"),
        (" || exit", " && echo added || exit"),
        (" || exit\n", " || exit\necho added\n"),
    ],
)
def test_what_a_person_adds_between_our_marks_in_huskys_script_stays(name, edit):
    edited = husky.with_call("echo theirs\n", name).replace(*edit)
    rest = husky.without_call(edited, name)
    done = subprocess.run(["sh", "-ec", rest], input="a b", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "added\ntheirs\n") and "tipstaff watch" not in rest
    assert husky.with_call(edited, name).count("echo added") == 1


def test_a_lefthook_command_that_a_person_added_to_stays_and_is_named(repo):
    file = repo.write("lefthook.yml", "")
    install(repo)
    file.write_text(file.read_text().replace("run: ", "run: ./mine && ", 1))
    install(repo)
    said = repo.run("hooks", "uninstall", expect=0).out
    assert "./mine && " in file.read_text() and "pre-push" not in file.read_text()
    assert "removed" not in said and "take the call out of lefthook.yml, line 4" in said


def test_other_worktrees_that_track_the_call_go_on_working_and_are_named_with_a_step(repo, tmp_path):
    repo.git("config", "core.hooksPath", ".husky")
    install(repo)
    repo.commit()
    repo.git("worktree", "add", "--quiet", other := tmp_path / "other")

    said = repo.run("hooks", "uninstall", expect=0).out

    assert "removed" not in said and f"{other}/.husky/pre-commit: still calls tipstaff" in said
    assert said_by(other) == ["ours ran as pre-commit"]
    assert not read_wiring(Repo.discover(str(repo.root)))
    assert "still calls" not in repo.run(*said.rpartition(": tipstaff ")[2].split(), expect=0).out
    assert said_by(other) == [] and "tipstaff" not in (repo.root / ".git/config").read_text()

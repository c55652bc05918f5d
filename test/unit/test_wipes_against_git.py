"""Real git runs each command line. All that vanishes must have been saved, and no more without cause."""

import os
import random
import re
import shutil

import pytest

from support.wiping import run_and_compare, shell

SEEDS = int(os.environ.get("WIPE_SEEDS", "25"))
WORLD = r"""
set -e
put() { for f; do mkdir -p "$(dirname -- "$f")"; echo "$f $((++n))" > "$f"; done; }
commit() { put "$@"; git add -f -- "$@"; git commit -qm "$n"; }
git init -q --bare origin.git; git init -q repo; cd repo
printf '.env\n*.log\nbuild/\nnode_modules/\n.worktrees/\n' > .gitignore; git add .gitignore
commit a.txt b.txt both.txt src/c.py src/d.py gone.txt
git remote add origin ../origin.git; git branch merged
git checkout -qb pushed; commit pushed.txt
git checkout -qb rival main; commit new.txt .env build/kept.o notes
git checkout -qb unignoring main; echo node_modules/ > .gitignore; git commit -qam unignore
git push -q origin main pushed rival unignoring
git checkout -qb spare main; commit spare.txt
git checkout -q main; commit local.txt
git worktree add -q ../side -b side; git worktree add -q ../tidy -b tidy
git worktree add -q --detach .worktrees/loose
(cd ../side; put a.txt fresh.txt .env); (cd .worktrees/loose; commit loose.txt)
n=100; put a.txt; git stash -q; put b.txt stashed.txt; git stash -qu
git checkout -qb topic; commit topic.txt
put a.txt b.txt both.txt src/c.py added.txt; git add b.txt both.txt added.txt; put both.txt; rm gone.txt
put new.txt notes/todo.md src/new.py $'odd "\n\xe9 name' .env src/run.log build/{kept,out}.o node_modules/x.js
ln -s nowhere link
git config alias.nuke '!git reset --hard && git clean -fd'; git config alias.co checkout
git config alias.st status; git config alias.undo 'co --'
git init -q ../other; cd ../other; commit o.txt; put o.txt
"""

EXACT = """
git reset --hard
git reset --har -q HEAD~1
git reset --hard origin/rival
git reset --hard && git clean -fdx
git reset
git reset -- both.txt
git reset both.txt
git reset --soft HEAD~1
git reset -q main
git checkout a.txt
git checkout -- '*.py'
git checkout -- sr?
git checkout .
git checkout HEAD -- b.txt both.txt
git checkout rival -- new.txt .env
git checkout -f rival
git checkout -qf
git checkout -B spare
git switch --discard-changes main
git switch -fC topic main
git switch --force-create=spare
git restore a.txt
git restore --staged both.txt
git restore -SW .
git restore --source rival notes
git restore --sou=HEAD --work --sta src
git clean -f
git clean -fd
git clean -xdf
git clean -fX
git clean -fdX -e '!.env'
git clean -fdx -e .env --exclude=notes
git clean -f notes src
git clean -fx build/out.o
git clean -ffdx
git clean -n --no-dry-run --force
git -c clean.requireForce=false clean -d
git stash drop
git stash drop -q stash@{1}
git stash clear
git update-ref -d refs/stash
git branch -D spare
git branch -df spare merged
git branch --delete --force spare
git branch -f spare main
git branch -M merged spare
git update-ref -d refs/heads/spare
git worktree add -B spare ../again
git worktree remove --force ../side
git worktree remove -f side
git worktree remove .worktrees/loose
rm -rf ../side; git worktree prune
rm -r .worktrees; git worktree prune
git rm -f a.txt both.txt
git rm -f --cached both.txt
git mv -f src/d.py new.txt
git read-tree --reset -u HEAD
git checkout-index -f -a
git -C .worktrees/loose checkout -q merged
cd src && git checkout .
cd src; git clean -fdx
cd build && git clean -fdx
cd notes && git clean -fd
cd src && git checkout -- ../a.txt
cd src && git restore :/
cd src && cd "$(git rev-parse --show-toplevel)" && git checkout a.txt
cd missing; git checkout a.txt
(cd ../side && git status); git checkout a.txt
pushd ../side; popd; git checkout a.txt
cd ../side && cd - && git checkout a.txt
git -C ../other reset --hard
git -C .. -C side -c color.ui=never clean -fdx
git --git-dir=../other/.git --work-tree=../other checkout -f && git checkout -f
env -C ../other LANG=C /usr/bin/git checkout .
W=../side; git -C "$W" reset --hard
for d in ../other ../side; do (cd $d && git checkout .); done
for d in ../s*e/; do git -C "$d" clean -f; done
F="a.txt src"; git checkout -- $F
bash -c 'cd ../side && git reset --hard' 2>&1 | tail -1
echo 'git checkout a.txt' | sh
echo "undone: `git checkout a.txt`"
timeout 60 "git" reset \\--hard
git nuke
git undo a.txt
git -c alias.x='reset --hard' x
git config alias.y 'clean -f' && git y
""".strip().split("\n")

BROAD = [
    *"""
git commit -qam wip && git reset --keep HEAD~1
git diff --name-only | xargs git checkout --
git ls-files -m | xargs -I{} sh -c 'git restore {}'
git diff | git apply -R
git checkout -- $(git diff --name-only)
git checkout -- src/{c,d}.py
echo a.txt | git restore --pathspec-from-file=-
find . -name '*.py' -exec git checkout -- {} \\;
git branch --format='%(refname:short)' | grep sp | xargs git branch -D
git worktree list | cut -d' ' -f1 | while read w; do git worktree remove --force $w; done
for w in $(ls -d ../si*); do git -C $w reset --hard; done
false && cd ../tidy; git reset --hard
if false; then true; cd ../tidy; fi; git reset --hard
wipe() { git reset --hard; }; cd ../side; wipe
g() { git "$@"; }; g clean -fdx
$(which git) reset --hard
git add -A && git reset --hard
git add -f .env && git reset --hard
git reset -q && git checkout .
git restore --staged b.txt && git restore b.txt
git reset -q && git clean -fd
git restore -s main b.txt && git reset -q
rm b.txt; git restore --staged b.txt
git reset -q rival && git checkout .env
git worktree remove -f ../tidy; cd ../tidy; git checkout a.txt
git stash -u && git stash drop
git stash --all; git stash clear
git reflog expire --expire=now --all && git gc -q --prune=now
git stash drop && git stash drop
git reset --hard && git stash pop && git reset --hard
git checkout -f spare && git reset --hard main
git checkout -f main && git reset --hard origin/main
git commit -qam wip && git reset --hard HEAD~1
git add -A && git commit -qm wip && git checkout main && git branch -D topic
git checkout -f unignoring && git clean -fd
rm .gitignore && git clean -fd
mv new.txt src/d.py && git checkout src/d.py
git push -q origin :pushed && git branch -D pushed
git branch -D pushed && git push -q origin :pushed
git branch copy spare && git branch -D spare copy
git fetch -q && git reset --hard origin/rival
git worktree remove --force ../side && git branch -D side
""".strip().split("\n"),
    "cat <<EOF\nnever run `git reset --hard`\nEOF",
    "bash <<'EOF'\ncd ../side\ngit clean -fdx\nEOF",
    "git reset \\\n  --hard\n)",
    f": {'x' * 70_000}\ngit reset --hard",
]

HARMLESS = """
git status && git st && git log -1
git commit -qm 'Undo git reset --hard; git clean -fdx'
echo git reset --hard; grep 'git clean -fdx' a.txt
git checkout -b another
git checkout main
git switch -c another
git checkout src/d.py gone.txt
git checkout nonesuch
git reset --hard nonesuch
git reset --soft HEAD
git reset b.txt
git restore --staged b.txt added.txt
git restore b.txt
git clean -ndx
git clean -fdx --dry
git clean -dx
git clean -fdx node_modules
git reset --hard -h
git stash && git stash pop --index
git stash drop 7
git reflog --all; git reflog expire -n --expire=now --all
git branch -D merged pushed
git branch -d spare
git branch -D topic
git branch -m spare renamed
git branch -f spare spare
git worktree remove ../tidy
git -C ../tidy reset --hard HEAD~1
cd ../tidy && git reset --hard && git clean -fdx
cd missing && git reset --hard
cd $(mktemp -d -p ..) && git init -q && git reset --hard
git merge --abort
git rm --cached src/d.py
rm -rf node_modules "$SCRATCH_OF_NOBODY"
""".strip().split("\n")


@pytest.fixture
def world(tmp_path_factory):
    """Worktrees know each other by absolute paths, so each test gets a fresh copy in the same place."""
    top, pristine = (tmp_path_factory.getbasetemp() / it for it in ("wipes", "wipes-pristine"))
    shutil.rmtree(top, ignore_errors=True)
    if pristine.exists():
        shutil.copytree(pristine, top, symlinks=True)
    else:
        top.mkdir()
        built = shell(f"export GIT_TEMPLATE_DIR=\n{WORLD}", top)
        assert not built.returncode, built.stderr
        shutil.copytree(top, pristine, symlinks=True)
    return top


def run(world, line, before=""):
    assert not shell(before, world / "repo").returncode
    return run_and_compare(line, world / "repo", world)


@pytest.mark.parametrize("line", EXACT)
def test_just_what_vanishes_is_saved(world, line):
    outcome = run(world, line)
    assert outcome.vanished
    assert (outcome.missed, outcome.needless) == ({}, [])


@pytest.mark.parametrize("line", BROAD, ids=lambda it: it[:80])
def test_nothing_is_missed_where_the_line_alone_cannot_tell(world, line):
    outcome = run(world, line)
    assert outcome.vanished
    assert not outcome.missed


@pytest.mark.parametrize("line", HARMLESS)
def test_a_harmless_line_saves_nothing(world, line):
    outcome = run(world, line)
    assert (outcome.saves, outcome.vanished) == ([], set())


CONFLICT = "git reset -q --hard; git clean -fdq; echo ours > spare.txt; git add .; git commit -qm ours"
BARE = "git -C ../origin.git worktree add -q ../checkout pushed; date > ../checkout/a.txt"
SUBMODULE = (
    "git -c protocol.file.allow=always submodule add -q ../other sub; git commit -qm sub; date > sub/o.txt"
)


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
def test_an_abort_saves_a_resolution_that_was_made_by_hand(world, verb):
    outcome = run(world, f"git {verb} --abort", f"{CONFLICT}; git {verb} spare; echo mine > spare.txt")
    assert outcome.vanished
    assert not outcome.missed
    assert [it.reason for it in outcome.saves] == [f"git {verb} --abort"]


def test_an_abort_does_not_save_the_markers_that_git_wrote(world):
    assert not run(world, "git merge --abort", f"{CONFLICT}; ! git merge spare").saves


@pytest.mark.parametrize(
    ("before", "line"),
    [
        (SUBMODULE, "git submodule foreach --recursive 'git reset --hard'"),
        (SUBMODULE, "git submodule foreach git checkout -- ."),
        (SUBMODULE, "git submodule deinit -f sub"),
        (SUBMODULE, "git submodule update --force"),
        (SUBMODULE, "git reset --hard --recurse-submodules"),
        (f"{SUBMODULE}; git config submodule.recurse true", "git reset --hard"),
        (SUBMODULE, "git rm -f sub"),
        ("git reset -q --hard; git clean -fdq", "git checkout rival"),
        (
            "git reset -q --hard; git clean -fdxq; echo build >> .gitignore; date > build",
            "git switch rival",
        ),
        ("echo new.txt >> .gitignore", "git checkout .gitignore && git clean -f"),
        ("rm -r src; echo file > src", "git checkout ."),
        ("rm a.txt; mkdir a.txt; echo inner > a.txt/inner", "git reset --hard"),
        ("git rm -q --cached src/d.py; echo edit > src/d.py", "git reset --hard"),
        ("git reset -q --hard; date > a.txt; git add a.txt", "git reset --merge"),
        ("git reset -q --hard", "git reset --keep HEAD~1"),
        ("git init -q inner; date > inner/f", "git clean -ffd"),
        (BARE, "cd ../origin.git && git worktree remove -f ../checkout"),
        (BARE, "cd ../origin.git && rm -rf ../check*"),
        (
            "git remote remove origin; git branch -f main spare; git branch -D spare",
            "echo main | xargs git branch -D",
        ),
        ("git add -N new.txt", "git reset --hard"),
        ("git update-index --assume-unchanged a.txt", "git checkout HEAD -- a.txt"),
        ("git checkout -q --orphan root", "git reset --hard"),
        ("git config clean.requireForce false", "git clean"),
        ("echo key > ../tidy/.env", "git worktree remove ../tidy"),
        ("git checkout -qf spare; git checkout -q topic", "git branch -D @{-1}"),
        ("git checkout -qf spare; git checkout -q topic", "git checkout - && git reset --hard main"),
        ("git -C ../origin.git branch -D pushed", "git fetch -qp && git branch -D pushed"),
    ],
)
def test_nothing_is_missed_in_a_rarer_state(world, before, line):
    outcome = run(world, line, before)
    assert outcome.vanished
    assert not outcome.missed


def test_one_line_makes_one_save_for_each_worktree_or_branch(world):
    line = "git reset --hard && git clean -fdx; git branch -D spare; git -C ../other restore ."
    here, other, spare = run(world, line).saves
    assert (here.reason, here.branch) == ("git reset --hard, git clean", "topic")
    assert {"a.txt", "new.txt", ".env"} <= {*here.paths}
    assert (spare.reason, spare.branch, spare.worktree) == ("git branch -D", "spare", None)
    assert (other.reason, other.repository) == ("git restore", str(world / "other/.git"))


PATHS = ["a.txt", "b.txt", "src/c.py", "src/new.py", "new.txt", "notes/todo.md", ".env", "build/kept.o"]
REVISIONS = ["HEAD", "HEAD~1", "main", "spare", "rival", "unignoring", "topic", "origin/main"]
BRANCHES = ["spare", "topic", "pushed", "side", "rival"]
STEPS = [
    *(
        "git add -A",
        "git add -f {path}",
        "git commit -qam work",
        "git stash",
        "git stash -u",
        "git stash pop",
    ),
    *("git checkout {revision}", "git rm --cached {path}", "git push -qf origin {branch}", "git fetch -q"),
    *("git merge spare", "git checkout -b made {revision}", "git stash -a", "git stash apply"),
    *("git checkout -", "git worktree add ../more {branch}", "git branch -m {branch} renamed"),
    *("cd src", "cd ../side", "git reset", "git mv {path} moved.txt"),
]
WIPES = [
    *(
        "git reset --hard {revision}",
        "git reset {revision}",
        "git reset --keep {revision}",
        "git reset --hard",
    ),
    *("git reset --merge {revision}", "git reset --soft {revision}", "git checkout -f {revision}"),
    *("git checkout {revision} -- {path}", "git checkout {path}", "git checkout .", "git restore -S {path}"),
    *(
        "git restore -s {revision} .",
        "git clean -fd",
        "git clean -fdx",
        "git clean -fX",
        "git clean -f {path}",
    ),
    *("git stash drop", "git stash clear", "git branch -D {branch}", "git checkout -B {branch} {revision}"),
    *("git rm -f {path}", "git worktree remove --force side", "git switch --discard-changes {branch}"),
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_missed_in_a_random_mix_of_states_and_commands(world, seed):
    chance = random.Random(seed)

    def some(templates, least, most):
        names = {"path": PATHS, "revision": REVISIONS, "branch": BRANCHES}
        picked = chance.choices(templates, k=chance.randint(least, most))
        return [it.format(**{key: chance.choice(each) for key, each in names.items()}) for it in picked]

    edits = [f"echo {number} of {seed} > {{path}}" for number in range(8)]
    before = "; ".join([*some([*STEPS, *edits, "rm {path}"], 0, 6), "true"])
    commands = [*some([*STEPS, *WIPES], 0, 3), *some(WIPES, 1, 1)]
    line = chance.choice([" && ", "; "]).join(commands)
    # These are no wipes, though `add` and `commit -a` replace a staged version, and `pop` drops a stash.
    if re.search("git (?:add|commit|stash pop)", line):
        before += "".join(f"; git -C {world / it} add -u" for it in ("repo", "side"))
    before += "".join(f"; git -C {world / it} update-index --clear-resolve-undo" for it in ("repo", "side"))
    shell(before, world / "repo")
    popped = shell("git rev-list --objects $(git stash list --format=%H) --not --branches", world / "repo")
    stashed = popped.stdout.decode(errors="replace") if "git stash pop" in line else ""
    missed = run(world, line).missed
    assert not {name for it, name in missed.items() if it not in stashed}, f"{before}\n{line}"

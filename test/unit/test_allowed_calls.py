"""What a stopped agent may run, as far as that does not depend on its repository."""

import subprocess
import sys

import pytest

from tipstaff.adapters.agents.hook_registry import hooks_of
from tipstaff.guard.allowed_commands import is_allowed
from tipstaff.guard.allowed_git import Surroundings
from tipstaff.sessions.reading_programs import only_reads


def bash(command):
    return is_allowed(command, Surroundings(folder="/nowhere", trunk="main"))


def table(text):
    """One command a line. `⏎` is a line break within one."""
    lines = [line.replace("⏎", "\n") for line in text.strip().splitlines()]
    return pytest.mark.parametrize("command", lines)


@table(r"""
git status
git --version
# look first⏎git -C sub --no-pager diff | head -20
git grep -n -e todo -- '*.py' | sort | uniq -c | sort -rn
git log --oneline @{u}..HEAD; git show HEAD@{1}:a.py
git diff $(git merge-base HEAD main)..HEAD --stat --output-indicator-new=+
base=$(git merge-base HEAD main) && git log "$base"..
git -c core.pager=cat -c color.ui=false log -3
GIT_PAGER=cat LC_ALL=C git log
export PAGER=cat; env TZ=UTC git log
git branch; git branch -avv; git branch --list 'a*'; git branch -r --contains HEAD; git branch --merged
git tag; git tag -l 'v*'; git remote -v; git remote get-url origin; git worktree list; git stash list
git config user.name; git config --get-regexp '^remote'; git config --list --show-origin
git reflog -5; git symbolic-ref --short HEAD; git ls-remote --heads origin; git submodule status
bash -lc 'git status'
/bin/sh -c "cd sub && /usr/bin/git diff"
set -euo pipefail⏎cd sub || exit 1⏎ls
(cd sub && ls); { pwd; date +%F; } 2>&1
for f in *.py src/{a,b}.py; do echo "== ${f%.py}"; sed -n 1,5p "$f"; done
for n in 1 20; do sed -n "$n,$((n + 5))p" a.py; done
git diff --name-only | while IFS= read -r f; do git log -1 "$f"; done
if [ -n "$(git status --porcelain)" ]; then echo dirty; elif [[ -d a && $x == b* ]]; then :; else ls; fi
! git diff --quiet &>/dev/null && echo "changed: $?" >&2
cat notes.md 2>/dev/null || ls
cat <<EOF⏎On "$(git branch --show-current)" in $PWD⏎EOF
diff <(git show HEAD:a) a; wc -l < a; grep x <<< "$y"; echo `pwd`
sed -n '10,40p' a.py; sed -ne '/a/,/b/{p;}' -e '$p' a; sed -E 's|a/(b)|\1|g; 5q' a
awk -F: 'NR>=3 && /a|b/ {print $1 " > " $2}' a | sort -t$'\t' -k2
rg -n --pretty todo; find . -name '*.py' -exec grep -l x {} +; find . -type f | xargs -I{} wc -l {}
git ls-files -z | xargs -0 rg todo
timeout 5 git log; time ls; command -v git; which git; rtk git diff
jq . a.json; tree -L 2; printf '%s\n' a; stat a; uniq a
gh pr view 3 --json state; gh api repos/a/b/pulls --jq length; gh api graphql -f query='{viewer{login}}'
bd show t-1
git log -n $N "origin/${BASE:-main}"; find "$TMPDIR" -name a; git clean -nd; awk '/filesystem/' a; less a
""")
def test_reading_is_allowed(command):
    assert only_reads(command) and bash(command)


@table(r"""
cd . && git add -A && git commit -m 'Save; $(this) `too`' 2>&1
git commit -m "$(cat <<'EOF'⏎Save the work⏎⏎It's $(not) run; really.⏎EOF⏎)"
git commit -m "$(cat <<EOF⏎Save it, in "$PWD" at $(date)⏎EOF⏎)" && git status
git commit -F - <<EOF⏎It's saved⏎EOF
git commit -F - <<'EOF' && git log -1 --format='%h'⏎Save `this`⏎EOF
cat <<-EOF | git commit --file=-⏎	Save⏎	EOF
printf 'Save\n' > /tmp/commit.msg; git commit -F /tmp/commit.msg
git -c user.name='A B' -c user.email=a@b.example -c commit.gpgsign=false commit -am 'a > b'
GIT_AUTHOR_NAME=a GIT_EDITOR=true git commit --amend --no-edit --no-verify
git config user.email a@b.example
message=$'Save\n\nIt\'s partial'; git commit -m "$message"
git diff --cached --quiet || git commit -m "Save $(git diff --cached --name-only | wc -l) files"
git add $(git diff --name-only) && git restore --staged .env && git reset -q HEAD a && git reset -- b
git diff HEAD > /tmp/work.patch; git bundle create /tmp/work.bundle HEAD
git stash store -m Saved $(git stash create) && git branch -u origin/task
GIT_ASKPASS=true GIT_SSH_COMMAND='ssh -o BatchMode=yes' git -c credential.helper= fetch
git branch saved-$(date +%Y%m%d) && git tag -a saved -m Saved && git fetch origin main
.venv/bin/tipstaff tasks show t-1
""")
def test_saving_is_allowed(command):
    assert bash(command) and not only_reads(command)


@table(r"""
make test
git status; make
git status⏎make
git status & make
git status | sh
./cat a
$EDITOR a
tipstaff-not
echo 'open
sleep 600
bd update t-1 --status open
echo x > file
echo x >> /tmp/repo/a.txt
echo x > /tmp/../a.txt
echo x > /tmp/$name.txt
echo x >& file
echo x | tee file
{ echo x; } > file
cat <> file
cat > a.py <<'EOF'⏎x⏎EOF
git commit -m "$(make)"
git commit -m "it's `make` isn't"
git commit -m "$(cat <<'EOF'⏎x⏎EOF⏎make⏎cat <<'EOF'⏎EOF⏎)"
git commit -F - <<EOF⏎Run `make`⏎EOF
git commit -F - <<EOF⏎Say "it's $(make)"⏎EOF
cat <(make)
ls > >(make)
x=$(make)
for f in $(make); do ls; done
for f in a; do make; done
if make; then ls; fi
if ls; then ls; else make; fi
while ls; do make; done
[[ -n $(make) ]]
ls() { make; }; ls
bash -lc 'git status; make'
bash -c "ls $x"
bash script.sh
bash -O extglob -c ls
eval ls
env -S make ls
timeout 5 make
rtk test make
ls | xargs rm
cat a | xargs sed -n p
ls | xargs -I{} sh -c 'cat {}'
sed -i s/deferred/open/ .beads/issues.jsonl
sed -n 1p -i .beads/issues.jsonl
sed -ni 1p a
sed --in-pl 1d a
sed -n 'w b' a
sed 's/a/b/w b' a
sed 's/a/make/e' a
sed -e p -e '1e make' a
sed -f script a
sed -n -e "$(cat b)p" a
sed -n p $(cat options)
awk '{print > "b"}' a
awk '/"/ {print ";" | "sh"}' a
awk 'BEGIN {system("make")}'
awk -i inplace 1 a
sort -o a a
sort -ro a a
sort --out=a a
sort {-o,a} a
uniq a b
uniq *
find .claude -delete
find . -exec rm {} +
find . -exec ls {} \; -delete
find . $(echo -delete)
for x in -delete; do find . $x; done
x=-print; for n in 1 2; do find . $x; x=-delete; done
echo -delete; find . $_
find . ${x:--delete}
x=a-delete; find . ${x#a}
CI=-delete bash -c 'find . $CI'
rg --pre make x
fd -x rm
date -s tomorrow
printf -v PATH .
gh pr merge 3
gh api repos/a/b/merges -f base=main
gh api -X DELETE repos/a/b/git/refs/heads/c
gh api graphql -f query='mutation {a}'
git diff --output=a.py
git log --output a.py
git stash show --output=a.py
git grep -Omake x
git grep --open=make x
git ls-remote --upload-pack=make .
git fetch --upload-pack=make .
git config core.hooksPath x
git config core.hooksPath x --get
git config --unset core.hooksPath
git config --global user.name a
git -c alias.x=!make x
git -c core.pager=make log
git -c core.fsmonitor=make status
git -c core.hooksPath=. commit
git -c diff.external=make diff
git -c include.path=a status
git -c "$x" status
git --exec-path=. status
git --git-dir=../main/.git commit
GIT_PAGER=make git log
GIT_EXTERNAL_DIFF=make git diff
GIT_CONFIG_COUNT=1 git status
env GIT_DIR=../main/.git git commit
export GIT_SSH_COMMAND=make; git fetch
PATH=.; ls
for PATH in .; do ls; done
read PATH; ls
set -a
git pull
git merge main
git rebase main
git apply a.patch
git clean -fd
git clean -d
git bundle create a.py HEAD
git branch -u origin/main
git rm a
git checkout .
git checkout -- a
git restore a
git restore --staged --worktree a
git restore -SW a
git reset --hard
git reset --har HEAD
git reset HEAD~1
git reflog expire --all
git remote remove origin
git worktree remove a
git submodule update
git submodule foreach make
git bisect run make
""")
def test_working_and_editing_are_not(command):
    assert not bash(command) and not only_reads(command)


@pytest.mark.parametrize("opening", ["( ", "echo $(", "for x in a; do y=$x; ", "bash -c ", "find -exec "])
def test_a_script_that_nests_without_end_is_refused(opening):
    closing = {"( ": " )", "ec": ")", "fo": "; done"}.get(opening[:2], "")
    assert not bash(opening * 1500 + "ls" + closing * 1500)


def test_most_lines_are_settled_without_the_parser():
    script = """
import sys
from tipstaff.sessions.reading_programs import only_reads
assert not only_reads("npm test -- 'a b' | tail") and "tipstaff.sessions.shell" not in sys.modules
assert only_reads("git status --short") and "tree_sitter" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "words",
    [
        "doctor --json",
        "-C sub context",
        "act",
        "act log",
        "act status --json",
        "guard",
        "ledger export",
        "knowledge note 'tipstaff act undo is not for me'",
        "knowledge list words",
        "sessions show abc",
        "policy show",
        "trust --help",
        "--version",
    ],
)
def test_tipstaff_may_read_and_keep_a_note(words):
    assert bash(f"tipstaff {words}")


@pytest.mark.parametrize(
    "words",
    [
        "act undo a-1",
        "-C . act undo a-1",
        "act --json undo a-1",
        "act --apply",
        "act --metrics-file .beads/issues.jsonl",
        "act $VERB a-1",
        "act {undo,a-1}",
        "ledger record task.state task=t-1 state=running",
        "ledger import events.jsonl",
        "waive --all --reason x --until 2030-01-01",
        "waive --all --reason --help",
        "trust",
        "init",
        "hooks uninstall --claude",
        "guard --claude",
        "knowledge promote k-1",
        "judge verdict --attempt a",
        "rules new mine",
        "mcp",
        "--install-completion",
        "a-command-of-a-later-release",
    ],
)
def test_tipstaff_may_not_lift_waive_trust_record_uninstall_or_edit(words):
    assert not bash(f"tipstaff {words}")


@pytest.mark.parametrize(
    ("agent", "harmless", "others"),
    [
        (
            "claude",
            "Read Grep ToolSearch StructuredOutput SendMessage TaskUpdate ExitWorktree mcp__tipstaff__doctor",
            "Edit Write Task Agent Bash EnterWorktree CronCreate mcp__tipstaff__record_verdict",
        ),
        ("codex", "view_image update_plan", "apply_patch spawn_agent Bash"),
        ("gemini", "read_file glob mcp_tipstaff_doctor", "replace write_file invoke_agent run_shell_command"),
    ],
)
def test_other_tools_are_told_by_name(agent, harmless, others):
    names = [*harmless.split(), *others.split(), None]
    assert [it for it in names if hooks_of(agent).event({"tool_name": it}).harmless] == harmless.split()

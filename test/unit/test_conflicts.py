"""Whether branches conflict with their base and with each other, held against a real `git merge`."""

import os
import random
import shutil
import tracemalloc

import msgspec
import pytest

from support.branches import RECENT, branch, commit, land, numbered, revert, start
from support.merges import change, collisions, git_merges, merges
from support.sandbox import Sandbox
from tipstaff.errors import Skip
from tipstaff.git.conflicts import collisions as collision_finder, merge_settings
from tipstaff.git.conflicts.ancestry import Ancestry
from tipstaff.git.conflicts.scratch import Scratch
from tipstaff.records import branch_conflicts as collisions_record
from tipstaff.records.branches import load_branches

APP = numbered()
DOC = "".join(f"paragraph {number} of the guide\n" for number in range(30))
ONE, TWO, FAR = numbered(l5="one"), numbered(l5="two"), numbered(l25="far")
FOLDER = {"d/doc": DOC, "d/app": APP}
MOVED_FOLDER = {"d/doc": None, "d/app": None, "e/doc": DOC, "e/app": APP}


def attributes(line, path=".gitattributes"):
    return {path: f"{line}\n", "d/a": APP}


# The start, what the trunk does, what the branch does, and the files in conflict.
KINDS = {
    "the same lines": ({"a": APP}, {"a": ONE}, {"a": TWO}, "a"),
    "neighbouring lines": ({"a": APP}, {"a": ONE}, {"a": numbered(l6="six")}, "a"),
    "other lines": ({"a": APP}, {"a": ONE}, {"a": FAR}, ""),
    "union": (attributes("a merge=union"), {"d/a": ONE}, {"d/a": TWO}, ""),
    "nested attributes": (attributes("a merge=union", "d/.gitattributes"), {"d/a": ONE}, {"d/a": TWO}, ""),
    "another folder's": (attributes("a merge=union", "e/.gitattributes"), {"d/a": ONE}, {"d/a": TWO}, "d/a"),
    "-merge": (attributes("a -merge"), {"d/a": ONE}, {"d/a": FAR}, "d/a"),
    "binary": (attributes("a binary"), {"d/a": ONE}, {"d/a": FAR}, "d/a"),
    "a driver that is not set up": (attributes("a merge=x"), {"d/a": ONE}, {"d/a": TWO}, "d/a"),
    "binary content": ({"a": "\0" + APP}, {"a": "\0" + ONE}, {"a": "\0" + FAR}, "a"),
    "add/add": ({}, {"a": ONE}, {"a": FAR}, "a"),
    "add/add of two modes": ({}, {"a": "#!\n"}, {"a": ""}, "a"),
    "a mode and an edit": ({"a": APP}, {"a": "#!\n" + APP}, {"a": FAR}, ""),
    "edit/delete": ({"a": APP}, {"a": None, "b": DOC}, {"a": ONE}, "a"),
    "delete/delete": ({"a": APP}, {"a": None, "b": DOC}, {"a": None, "c": "c"}, ""),
    "rename and edit": ({"a": APP}, {"a": None, "b": FAR}, {"a": ONE}, ""),
    "rename and the same lines": ({"a": APP}, {"a": None, "b": TWO}, {"a": ONE}, "b"),
    "rename and union": (attributes("b merge=union"), {"d/a": None, "d/b": TWO}, {"d/a": ONE}, ""),
    "two renames": ({"a": APP}, {"a": None, "b": APP}, {"a": None, "c": APP, "x": "x"}, "a b c"),
    "two renames out of a folder": (
        FOLDER,
        {"d/app": None, "b": FAR},
        {"d/app": None, "c": ONE},
        "b c d/app",
    ),
    "the same rename": ({"a": APP}, {"a": None, "b": ONE}, {"a": None, "b": FAR}, ""),
    "rename/delete": ({"a": APP}, {"a": None, "b": APP}, {"a": None}, "b"),
    "folder/file": ({}, {"a/b": APP}, {"a": DOC}, "a"),
    "a new file in a renamed folder": (FOLDER, MOVED_FOLDER, {"d/new": "new"}, "e/new"),
    "a new file in a removed folder": (FOLDER, dict.fromkeys(FOLDER), {"d/new": "new"}, ""),
    "an edit in a removed folder": (FOLDER, dict.fromkeys(FOLDER), {"d/app": ONE}, "d/app"),
    "two links": ({"a": "->x"}, {"a": "->y"}, {"a": "->z"}, "a"),
    "a link and an edit": ({"a": APP}, {"a": "->y"}, {"a": ONE}, "a"),
    "an odd name": ({'é\n"a': APP}, {'é\n"a': ONE}, {'é\n"a': TWO}, 'é\n"a'),
}


def fork(repo, old, **sides):
    change(repo, {"keep": "keep\n", **old})
    repo.commit("Start", RECENT)
    for name, files in sides.items():
        repo.git("switch", "--quiet", "--create", name, "main")
        change(repo, files)
        repo.commit(f"Work on {name}", RECENT)
    repo.git("switch", "--quiet", "main")


def worktree(repo, name):
    repo.git("worktree", "add", "--quiet", "-b", name, f"../{name}")
    return Sandbox(repo.root.with_name(name))


def answer(repo, name="work"):
    merge = merges(repo)[name]
    return merge.merges, merge.conflicts


def snapshot(repo):
    files = (file for file in (repo.root / ".git").rglob("*") if "tipstaff-cache" not in str(file))
    return {file: file.stat().st_mtime_ns for file in files}


@pytest.fixture
def commands(monkeypatch):
    """The git commands that run in the scratch repository."""
    ran, run = [], Scratch.git
    monkeypatch.setattr(
        Scratch, "git", lambda self, *words, **more: ran.append(words[0]) or run(self, *words, **more)
    )
    return ran


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_conflict_is_as_git_has_it_committed_or_not(repo, kind):
    old, ours, theirs, expected = KINDS[kind]
    files = expected.split(" ") if expected else []
    fork(repo, old, first=ours, work=theirs)
    change(worktree(repo, "editing"), theirs)
    assert collisions(repo) == ({("first", "work"): files, ("editing", "first"): files} if files else {})
    land(repo, "first", "fast-forward")
    assert answer(repo) == git_merges(repo, "work") == ("conflict" if files else "clean", tuple(files))


@pytest.mark.parametrize("kind", KINDS)
def test_an_old_git_may_not_know_but_is_never_wrong(repo, kind, monkeypatch, commands):
    monkeypatch.setattr(merge_settings, "_FIRST_WITH_MERGE_TREE", (99, 0))
    old, ours, theirs, expected = KINDS[kind]
    fork(repo, old, first=ours, work=theirs)
    land(repo, "first", "fast-forward")
    is_unusual = any(word in kind for word in ("rename", "link", "folder/file", "two modes"))
    known = ("conflict", (expected,)) if expected else ("clean", ())
    assert answer(repo) == ((None, ()) if is_unusual else known)
    assert "merge-tree" not in commands


def test_a_folder_that_was_split_is_a_conflict_in_no_file(repo):
    fork(repo, FOLDER, first={**dict.fromkeys(FOLDER), "e/doc": DOC, "f/app": APP}, work={"d/new": "new"})
    land(repo, "first")
    assert git_merges(repo, "work") == ("conflict", ())
    assert answer(repo) == ("conflict", ("d",))


def test_the_attributes_are_the_bases_and_the_clones_whatever_is_checked_out(repo):
    fork(repo, {"a": APP}, work={"a": TWO}, other={"a": numbered(l5="three")})
    commit(repo, {"a": ONE})
    repo.git("switch", "--quiet", "work")
    assert (answer(repo)[0], len(collisions(repo))) == ("conflict", 1)
    repo.git("switch", "--quiet", "main")
    commit(repo, {".gitattributes": "a merge=union\n"})
    repo.git("switch", "--quiet", "work")
    assert (answer(repo)[0], collisions(repo)) == ("clean", {})
    repo.write(".git/info/attributes", "a -merge\n")
    assert (answer(repo)[0], len(collisions(repo))) == ("conflict", 1)


def test_a_setting_that_changes_the_merge_is_followed(repo):
    fork(repo, FOLDER, first=MOVED_FOLDER, work={"d/new": "new"})
    land(repo, "first")
    assert answer(repo)[0] == "conflict"
    repo.git("config", "merge.directoryRenames", "true")
    assert answer(repo) == git_merges(repo, "work") == ("clean", ())


@pytest.mark.parametrize("where", ["--local", "--global", "environment"])
@pytest.mark.parametrize("moved", [{}, {"b": None, "c": DOC}], ids=["edits", "with a rename"])
def test_no_driver_runs_and_what_only_it_could_decide_is_not_known(repo, tmp_path, monkeypatch, where, moved):
    old = {".gitattributes": "a merge=own\n", "a": APP, "b": DOC}
    fork(repo, old, first={"a": ONE, **moved}, work={"a": TWO, "b": DOC + "more\n"})
    settings = {"merge.own.driver": f"touch {tmp_path}/ran"}
    if where == "environment":
        monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'{}={}'".format(*settings.popitem()))
    else:
        monkeypatch.setenv(
            "GIT_CONFIG_GLOBAL", str(shutil.copy(os.path.expanduser("~/.gitconfig"), tmp_path))
        )
        repo.git("config", where, *settings.popitem())
    with pytest.raises(Skip, match="cannot tell whether first and work conflict"):
        collisions(repo)
    land(repo, "first", "fast-forward")
    assert answer(repo) == (None, ())
    assert not (tmp_path / "ran").exists()


def test_a_file_that_a_filter_would_change_raises_no_alarm(repo, tmp_path, monkeypatch):
    fork(repo, {".gitattributes": "a filter=own\n", "a": APP}, work={"a": ONE})
    worktree(repo, "editing").write("a", APP.upper())
    repo.git("config", "filter.own.clean", f"touch {tmp_path}/ran; tr A-Z a-z")
    editing = [
        msgspec.structs.replace(it, uncommitted=("a",) * (it.name == "editing"))
        for it in load_branches(repo.context())
    ]
    monkeypatch.setattr(collisions_record, "load_branches", lambda _: editing)
    (tmp_path / "ran").unlink(missing_ok=True)
    with pytest.raises(Skip):
        collisions(repo)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("how", ["a eol=crlf", "autocrlf", "committed with CRLF"])
def test_uncommitted_line_endings_are_compared_as_git_would_stage_them(repo, how):
    def stored(text):
        return text.replace("\n", "\r\n") if "committed" in how else text

    fork(repo, {"a": stored(APP), ".gitattributes": how if "eol" in how else ""}, work={"a": stored(ONE)})
    if "eol" not in how:
        repo.git("config", "core.autocrlf", "true")
    editing = worktree(repo, "editing")
    editing.write("a", FAR.replace("\n", "\r\n"))
    assert collisions(repo) == {}
    editing.write("a", TWO.replace("\n", "\r\n"))
    assert collisions(repo) == {("editing", "work"): ["a"]}


@pytest.mark.parametrize("moved", [{}, {"a": None, "b": APP}], ids=["alone", "with a rename"])
def test_a_submodule_conflicts_only_if_its_commits_have_parted(repo, moved):
    module = Sandbox(repo.root / "module")
    first, second, third = (module.commit(str(number)) for number in range(3))
    module.git("switch", "--quiet", "--detach", first)
    aside = module.commit("aside")
    module.git("switch", "--quiet", "--detach", first)
    fork(repo, {"a": APP})
    for name, at in (("forward", third), ("aside", aside), ("main", second)):
        repo.git("switch", "--quiet", "--force-create", name, "main")
        module.git("switch", "--quiet", "--detach", at)
        change(repo, moved if name == "main" else {"a": ONE})
        repo.commit(name, RECENT)
    assert answer(repo, "forward") == git_merges(repo, "forward") == ("clean", ())
    assert answer(repo, "aside") == git_merges(repo, "aside") == ("conflict", ("module",))
    shutil.rmtree(repo.root / "module/.git")
    commit(repo, {"later": "work"})
    assert answer(repo, "forward") == (None, ())


@pytest.mark.parametrize(("line", "expected"), [("l5", "clean"), ("l25", "conflict")])
def test_several_merge_bases_are_merged_first(repo, line, expected):
    fork(repo, {"a": APP}, work={"a": ONE})
    before = commit(repo, {"a": FAR})
    land(repo, "work", "merge")
    commit(repo, {"a": numbered(l5="one", l25="trunk")})
    repo.git("switch", "--quiet", "work")
    repo.git("merge", "--quiet", "--no-edit", before)
    commit(repo, {"a": numbered(**{"l5": "one", "l25": "far", line: "work"})})
    repo.git("switch", "--quiet", "main")
    assert len(repo.git("merge-base", "--all", "main", "work").split()) == 2
    assert answer(repo) == git_merges(repo, "work")
    assert answer(repo)[0] == expected


@pytest.mark.parametrize("packed", [False, True])
def test_nothing_in_the_repository_is_written_or_touched(repo, packed):
    both = numbered(l5="one", l25="far")
    fork(
        repo,
        {"a": APP, "b": DOC},
        first={"a": ONE, "b": None, "c": DOC},
        work={"a": FAR, "b": DOC + "x"},
        z={"z": both},
    )
    worktree(repo, "editing").write("a", FAR)
    commit(repo, {"a": ONE, "later": "work"})
    if packed:
        repo.git("gc", "--quiet")
    (repo.root / ".git/tipstaff-cache").mkdir()
    for file in (repo.root / ".git/objects").rglob("*"):
        os.utime(file, (1, 1))
    before = snapshot(repo)
    assert (collisions(repo), answer(repo)) == ({}, ("clean", ()))
    assert snapshot(repo) == before


@pytest.mark.parametrize("option", ["--filter=blob:none", "--depth=1"])
def test_what_a_clone_lacks_is_not_known(repo, option):
    fork(repo, {"a": APP}, work={"a": FAR})
    commit(repo, {"a": ONE})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", option, "--no-single-branch", f"file://{repo.root}", "../clone")
    merge = merges(Sandbox(repo.root.with_name("clone")))["work"]
    assert (merge.merges, merge.behind) == (None, None if "depth" in option else 1)


def test_a_conflict_with_the_trunk_is_not_one_with_a_later_branch(repo):
    fork(repo, {"a": APP}, early={"a": TWO})
    commit(repo, {"a": ONE})
    branch(repo, "late", {"a": numbered(l5="one", l25="far")})
    branch(repo, "before", {"a": numbered(l5="one", l15="mid")})
    assert git_merges(repo, "early", "late")[0] == "conflict"
    assert collisions(repo) == {}
    branch(repo, "rival", {"a": numbered(l5="three")})
    assert collisions(repo) == {("early", "rival"): ["a"]}


def test_nor_is_it_if_the_later_branch_edits_another_line_of_the_trunks(repo):
    fork(repo, {"a": APP}, early={"a": TWO})
    commit(repo, {"a": "top\n" + numbered(l5="one", l25="far")})
    branch(repo, "late", {"a": "top\n" + numbered(l5="one", l25="farther")})
    assert git_merges(repo, "early", "late")[0] == "conflict"
    assert collisions(repo) == {}


@pytest.mark.parametrize(
    ("line", "attribute", "collides", "merges"),
    [(1001, "", True, True), (1005, "", False, True), (3000, "", False, False), (3000, "-merge", True, True)],
)
def test_a_large_file_is_merged_only_for_near_edits(repo, commands, line, attribute, collides, merges):
    def large(top="", edited=None):
        return top + "".join(f"line {it}{' edited' * (it == edited)}\n" for it in range(5000))

    fork(repo, {"a": large(), ".gitattributes": f"a {attribute}\n"}, early={"a": large(edited=1000)})
    commit(repo, {"a": large("top\n" * 50)})
    branch(repo, "late", {"a": large("top\n" * 50, line)})
    commands.clear()
    assert collisions(repo) == ({("early", "late"): ["a"]} if collides else {})
    assert ("merge-tree" in commands) == merges


def test_where_the_trunks_copies_have_diverged_it_is_merged_with_the_remotes(repo):
    fork(repo, {"a": APP}, work={"a": TWO})
    repo.git("remote", "add", "origin", ".")
    repo.git("update-ref", "refs/remotes/origin/main", commit(repo, {"a": ONE}))
    repo.git("reset", "--quiet", "--hard", "HEAD~")
    commit(repo, {"unpushed": "work"})
    assert answer(repo) == ("conflict", ("a",))


def test_work_that_was_taken_out_or_is_for_another_base_does_not_collide(repo, monkeypatch):
    fork(repo, {"a": APP}, first={"a": ONE}, work={"a": TWO})
    apart = [msgspec.structs.replace(it, base=it.name) for it in load_branches(repo.context())]
    with monkeypatch.context() as patch:
        patch.setattr(collisions_record, "load_branches", lambda _: apart)
        assert collisions(repo) == {}
    assert len(collisions(repo)) == 1
    land(repo, "first")
    revert(repo)
    assert collisions(repo) == {}
    repo.git("worktree", "add", "--quiet", "../first", "first")
    repo.write("../first/other", "work")
    assert collisions(repo) == {}
    repo.write("../first/a", numbered(l5="again"))
    assert collisions(repo) == {("first", "work"): ["a"]}


def test_large_files_are_read_once_and_in_pieces(repo, monkeypatch):
    read, digest = [], collision_finder.hashlib.file_digest
    monkeypatch.setattr(
        collision_finder.hashlib, "file_digest", lambda file, new: read.append(file.name) or digest(file, new)
    )

    def large(tree, name, ending):
        with open(tree.root / name, "wb") as file:
            file.seek(40 << 20)
            file.write(ending)

    start(repo)
    one, other = worktree(repo, "one"), worktree(repo, "other")
    large(one, "data", b"x"), large(other, "data", b"x"), large(one, "alone", b"x")
    tracemalloc.start()
    assert collisions(repo) == {}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 << 20
    one.write("app.py", ONE)
    assert (collisions(repo), len(read)) == ({}, 2)
    large(other, "data", b"y")
    assert (collisions(repo), len(read)) == ({("one", "other"): ["data"]}, 3)
    other.commit("Keep it", RECENT)
    assert collisions(repo) == {("one", "other"): ["data"]}
    large(one, "data", b"y")
    assert collisions(repo) == {}


def test_an_edit_to_a_text_that_is_too_large_to_merge_raises_no_alarm(repo, monkeypatch):
    monkeypatch.setattr(collision_finder, "_LARGEST_MERGED", 100)
    fork(repo, {"a": APP}, work={"a": ONE})
    worktree(repo, "editing").write("a", FAR)
    with pytest.raises(Skip):
        collisions(repo)


def test_a_commit_on_the_trunk_costs_a_merge_only_where_it_touched(repo, commands):
    fork(repo, {"a": APP, "b": DOC, "c": "c"}, first={"a": ONE}, work={"a": TWO, "b": None, "c": "cc"})
    commit(repo, {"a": FAR, "b": None})
    assert (answer(repo)[0], len(collisions(repo))) == ("clean", 1)
    commands.clear()
    assert (answer(repo)[0], len(collisions(repo)), commands) == ("clean", 1, [])
    commit(repo, {"new": "file"})
    assert (answer(repo)[0], len(collisions(repo))) == ("clean", 1)
    assert "merge-tree" not in commands
    commit(repo, {"moved": DOC})
    assert answer(repo) == git_merges(repo, "work") == ("conflict", ("moved",))


def random_step(repo, chance):
    files = sorted(set(repo.git("ls-files").split()) - {".gitattributes"})
    path, new = chance.choice(files), chance.choice(["", "d/", "e/", "d/f/"]) + chance.choice("uvw")
    text = (repo.root / path).read_text()
    match chance.choice(["edit"] * 7 + ["add", "add", "remove", "rename", "rename", "mode", "folder"]):
        case "edit":
            lines = text.splitlines(keepends=True)
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = chance.choices(
                ["}\n", "\n", "x\n", f"{chance.random()}\n"], k=2
            )
            repo.write(path, "".join(lines))
        case "add":
            repo.write(new, chance.choice([APP, DOC, ONE]))
        case "remove" if len(files) > 2:
            repo.git("rm", "--quiet", path)
        case "rename" if new not in files:
            change(repo, {path: None, new: text})
        case "mode":
            (repo.root / path).chmod(0o755)
        case "folder" if (repo.root / "d").is_dir() and not (repo.root / "g").exists():
            repo.git("mv", "d", "g")
    repo.commit(f"Step {chance.random()}", RECENT)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "6"))))
def test_random_histories_merge_as_git_merges_them(repo, seed):
    chance = random.Random(seed)
    names = ["main", "b1", "b2", "b3", "b4"]
    texts = {
        name: "".join(f"{name} {n}\n}}\n\n" for n in range(6)) for name in ("a", "log", "d/b", "d/c", "e/x")
    }
    fork(repo, {**texts, ".gitattributes": "log merge=union\nx -merge\n"})
    for name in names[1:]:
        repo.git("branch", name)
    earlier = [repo.git("rev-parse", "HEAD")]
    for step in range(1, 25):
        repo.git("switch", "--quiet", chance.choice(["main", *names]))
        if chance.random() < 0.25:
            try:
                repo.git("merge", "--quiet", "--no-ff", "--no-edit", "-Xours", chance.choice(earlier[-6:]))
            except AssertionError:
                repo.git("reset", "--quiet", "--hard")
        else:
            random_step(repo, chance)
        earlier.append(repo.git("rev-parse", "HEAD"))
        if step % 8:
            continue
        repo.git("switch", "--quiet", "main")
        found = merges(repo)
        for it in load_branches(repo.context()):
            assert found[it.name].behind == int(repo.git("rev-list", "--count", f"{it.name}..main"))
            if it.remainder:
                verdict, files = git_merges(repo, it.name)
                assert found[it.name].merges == verdict
                assert found[it.name].conflicts == files or not files
    for (one, other), files in collisions(repo).items():
        verdict, unmerged = git_merges(repo, other, one)
        assert verdict == "conflict"
        assert set(files) <= set(unmerged) or not unmerged
    ancestry = Ancestry(str(repo.root / ".git"), earlier)
    for pair in (chance.sample(earlier, 2) for _ in range(10)):
        assert set(ancestry.merge_bases(*pair)) == set(repo.git("merge-base", "--all", *pair).split())

"""Which later commits take a landing out again, and which build on it."""

import pytest

from support.branches import branch, commit, land, numbered, revert, start
from support.listing import LATER, listed, states
from support.merges import collisions
from support.pulls import PAGE, RETRY, SCHEMA, TRY, push
from support.sandbox import Sandbox

HUNKS = {"app.py": numbered(l5="five", l15="fifteen")}
ONE_HUNK = {"app.py": numbered(l5="five", l25="later")}
"""It restores one of those two, and edits another line."""
PROSE = "def total(prices):\n    return sum(price for price in prices if price)\n"


@pytest.fixture
def repo(repo):
    return start(repo)


def others(count):
    return {f"other{number}.txt": f"{number}\n" for number in range(count)}


def landed(repo, *commits, how="squash"):
    branch(repo, "work", *commits)
    return land(repo, "work", how)


def taken_out_by(repo):
    """The commit that did it, or None if the work still stands."""
    work = listed(repo, now=LATER)["work"]
    assert work.state == ("reverted" if work.reverted_by else "landed")
    return work.reverted_by or None


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("message", [None, "Fix the build"])
def test_a_revert_is_followed_through_a_rename(repo, how, message):
    arrival = landed(repo, TRY, how=how)
    commit(repo, {"app.py": None, "src/app.py": numbered(l5="first try", l25="later")})
    assert taken_out_by(repo) is None
    revert(repo, arrival, message)
    assert taken_out_by(repo) == repo.git("rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("message", "files", "undoes"),
    [
        ("Go back\n\nThis reverts commit {arrival}.", RETRY, True),
        ("Go back\n\nThis reverts commit {arrival:.8}.", RETRY, True),
        ("Go back\n\nThis reverts commit {tip}.", RETRY, True),
        ('Revert "Land it"', RETRY, True),
        ('Revert "Work on work, step 1"', RETRY, True),
        ('Revert "Something else"', RETRY, False),
        ("Go back\n\nThis reverts commit {arrival}.", PAGE, False),
    ],
)
def test_a_commit_that_names_it_as_reverted_counts_if_it_touches_its_files(repo, message, files, undoes):
    arrival = landed(repo, TRY, how="merge" if "step" in message or "tip" in message else "squash")
    later = commit(repo, files, message.format(arrival=arrival, tip=repo.git("rev-parse", "work")))
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize("message", ["This reverts commit {first}.", 'Revert "Work on work, step 1"'])
def test_it_may_name_a_commit_that_was_squashed_away(repo, message):
    landed(repo, TRY, PAGE)
    later = commit(repo, RETRY, message.format(first=repo.git("rev-parse", "work~")))
    assert taken_out_by(repo) == later


@pytest.mark.parametrize(
    ("work", "later", "undoes"),
    [
        (numbered(l5="a\nb\nc"), numbered(l5="a\nc"), True),
        (numbered(l5="a\nb\nc"), numbered(l5="a\nd\nc"), False),
        (numbered(l5="a\nb\nc"), numbered(l5="a\nb\nc").replace("line 25\n", ""), False),
        (numbered().replace("line 5\nline 6\n", ""), numbered().replace("line 5\n", ""), True),
        (numbered().replace("line 5\nline 6\n", ""), numbered(l6="line 25").replace("line 5\n", ""), False),
    ],
    ids=["drops its line", "rewrites its line", "drops another line", "returns a line", "adds another line"],
)
def test_a_commit_that_only_undoes_some_of_its_lines_counts(repo, work, later, undoes):
    landed(repo, {"app.py": work})
    last = commit(repo, {"app.py": later}, "Tidy up")
    assert taken_out_by(repo) == (last if undoes else None)


@pytest.mark.parametrize(
    ("lost", "undoes"),
    [
        ({"app.py": numbered()}, True),
        ({"page.html": None, "schema.sql": None}, False),
        ({"page.html": None, "schema.sql": None, "notes": None}, True),
    ],
    ids=["an edited file", "half of its files", "most of its files"],
)
def test_a_large_commit_counts_if_it_restores_an_edited_file_or_most_files(repo, lost, undoes):
    landed(repo, TRY | PAGE | SCHEMA | {"notes": "notes\n"})
    later = commit(repo, lost | others(20), "Rework everything")
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize("loss", ["hunk", "file", "mode"])
@pytest.mark.parametrize(
    ("files", "subject", "undoes"),
    [(5, "Fix the build", True), (6, "Fix the build", False), (6, "Roll back the experiment", True)],
)
def test_one_loss_counts_in_a_commit_of_five_files_or_in_a_revert(repo, loss, files, subject, undoes):
    repo.git("switch", "--quiet", "--create", "work")
    (repo.root / "lib.py").chmod(0o755)
    commit(repo, HUNKS | PAGE | {"lib.py": numbered(l1="# lib", l9="nine")})
    repo.git("switch", "--quiet", "main")
    land(repo, "work")
    if loss == "mode":
        (repo.root / "lib.py").chmod(0o644)
    lost = {"hunk": {"app.py": numbered(l5="five")}, "file": {"page.html": None}, "mode": {}}[loss]
    later = commit(repo, lost | others(files - 1), subject)
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize(("files", "undoes"), [(10, True), (11, False)])
def test_two_losses_count_in_a_commit_of_ten_files(repo, files, undoes):
    landed(repo, HUNKS | PAGE | SCHEMA)
    later = commit(
        repo, {"app.py": numbered(l5="five"), "page.html": None} | others(files - 2), "Fix the build"
    )
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize(("hunks", "undoes"), [(4, True), (5, False)])
def test_one_loss_counts_among_five_hunks_of_one_file(repo, hunks, undoes):
    landed(repo, HUNKS)
    elsewhere = {f"l{number}": "regenerated" for number in range(19, 19 + 2 * hunks, 2)}
    later = commit(repo, {"app.py": numbered(l5="five", **elsewhere)}, "Regenerate")
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize(("lines", "undoes"), [(50, True), (51, False)])
def test_to_drop_less_than_a_fiftieth_is_to_tidy_it(repo, lines, undoes):
    text = [f"step({number})\n" for number in range(lines)]
    landed(repo, {"new.py": "".join(text)})
    later = commit(repo, {"new.py": "".join(text[1:])}, "Drop a debugging line")
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize("note", [".changeset/tax.md", "changelog.d/12.fix", "CHANGELOG.md", "uv.lock"])
@pytest.mark.parametrize("code", [TRY, {}])
def test_a_release_that_uses_up_its_note_takes_nothing_out(repo, note, code):
    landed(repo, code | {note: "Fix the tax\n"})
    later = commit(repo, {note: None, "VERSION": "2\n"}, "Release")
    assert taken_out_by(repo) == (None if code else later)


def test_to_drop_its_import_is_to_tidy_it(repo):
    landed(repo, {"app.py": "import math\n" + TRY["app.py"]})
    commit(repo, TRY, "Drop unused imports")
    assert taken_out_by(repo) is None


def test_the_lines_of_a_file_that_it_only_moved_are_not_its_work(repo):
    landed(repo, {"app.py": None, "src/app.py": numbered()})
    commit(repo, {"src/app.py": numbered().replace("line 5\nline 6\n", "")}, "Tidy up")
    assert taken_out_by(repo) is None


def test_a_rename_that_is_undone_and_made_again_has_landed(repo):
    moved, back = {"app.py": None, "src/app.py": numbered()}, {"app.py": numbered(), "src/app.py": None}
    landed(repo, moved)
    assert commit(repo, back | PAGE, "Fix the build") == taken_out_by(repo)
    commit(repo, moved | SCHEMA, "Move it after all")
    assert taken_out_by(repo) is None


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("work", ["five", "inserted\nline 5"])
def test_a_commit_that_restores_it_may_edit_the_next_line_too(repo, how, work):
    landed(repo, {"app.py": numbered(l5=work)}, how=how)
    beside = {"l6" if work == "five" else "l5": "other work"}
    later = commit(repo, {"app.py": numbered(**beside)}, "Write back a stale copy")
    assert taken_out_by(repo) == later


def test_it_may_have_been_tweaked_before_it_is_restored(repo):
    landed(repo, TRY, how="merge")
    commit(repo, {"app.py": numbered(l5="tweaked", l25="later")})
    assert taken_out_by(repo) is None
    assert commit(repo, {"app.py": numbered(l25="later")}, "Go back") == taken_out_by(repo)


def test_a_merge_that_settles_a_conflict_by_dropping_it_takes_it_out(repo):
    branch(repo, "work", TRY | PAGE)
    commit(repo, RETRY)
    repo.git("merge", "--quiet", "--no-edit", "--strategy-option=ours", "work")
    assert taken_out_by(repo) == repo.git("rev-parse", "HEAD")


@pytest.mark.parametrize("has_reflog", [True, False])
def test_a_second_merge_does_not_bring_back_what_was_reverted(repo, has_reflog):
    first = landed(repo, PAGE, how="merge")
    revert(repo, first)
    undone = repo.git("rev-parse", "HEAD")
    push(repo, "work", TRY)
    if not has_reflog:
        (repo.root / ".git/logs/refs/heads/work").unlink()
    assert listed(repo)["work"].reason == f"a part landed as {first[:8]}, and {undone[:8]} reverted it"
    land(repo, "work", "merge")
    assert taken_out_by(repo) == undone


def test_a_follow_up_that_landed_can_be_taken_out_by_itself(repo):
    landed(repo, TRY | PAGE)
    push(repo, "work", {"page.html": None})
    commit(repo, {"page.html": None}, "Land the follow-up")
    assert taken_out_by(repo) is None
    assert commit(repo, PAGE | SCHEMA, "Fix the build") == taken_out_by(repo)


def test_merging_the_trunk_in_after_a_revert_is_no_new_work(repo):
    landed(repo, TRY), revert(repo)
    repo.git("switch", "--quiet", "work")
    repo.git("merge", "--quiet", "--no-edit", "main")
    repo.git("switch", "--quiet", "main")
    assert taken_out_by(repo) == repo.git("rev-parse", "HEAD")


@pytest.mark.parametrize(("moved", "undoes"), [(PROSE, False), ("def other(things):\n    pass\n", True)])
def test_to_move_its_text_to_another_file_is_to_build_on_it(repo, moved, undoes):
    landed(repo, {"app.py": numbered() + PROSE})
    later = commit(repo, {"app.py": numbered(), "lib.py": numbered(l1="# lib") + moved}, "Tidy up")
    assert taken_out_by(repo) == (later if undoes else None)


@pytest.mark.parametrize("message", [None, "Fix the build"])
@pytest.mark.parametrize("beside", [{}, {"l25": "later"}])
def test_work_that_is_put_back_has_landed_again(repo, message, beside):
    landed(repo, TRY)
    revert(repo, message=message)
    assert taken_out_by(repo)
    commit(repo, {"app.py": numbered(l5="first try", **beside)} | PAGE, "Try it once more")
    assert taken_out_by(repo) is None


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("dropped", [ONE_HUNK, {"page.html": None}])
def test_a_branch_of_which_its_carrier_dropped_a_part_was_taken_out(repo, how, dropped):
    branch(repo, "work", HUNKS | PAGE)
    branch(repo, "outer", SCHEMA | dropped, base="work")
    arrival = land(repo, "outer", how)
    assert taken_out_by(repo) == arrival
    assert states(repo)["outer"] == "landed"


def test_a_carrier_that_drops_less_than_a_quarter_has_reworked_it(repo):
    branch(repo, "work", HUNKS | PAGE | {"notes": "notes\n"})
    branch(repo, "outer", SCHEMA | ONE_HUNK, base="work")
    land(repo, "outer")
    assert taken_out_by(repo) is None


@pytest.mark.parametrize("later", [numbered(), numbered(l5="second")], ids=["whole", "in part"])
def test_a_branch_goes_out_with_the_one_that_carried_and_reworked_it(repo, later):
    branch(repo, "work", TRY)
    branch(repo, "outer", {"app.py": numbered(l5="second\ntry")}, base="work")
    land(repo, "outer")
    undone = commit(repo, {"app.py": later}, "Fix the build")
    assert taken_out_by(repo) == undone


def test_a_squash_of_two_branches_can_be_reverted_for_one(repo):
    branch(repo, "work", TRY), branch(repo, "other", PAGE)
    commit(repo, TRY | PAGE, "Land both"), commit(repo, RETRY, "Rework it")
    commit(repo, {"page.html": None}, 'Revert "Land both"')
    assert states(repo, now=LATER) == {"work": "landed", "other": "reverted"}


def test_it_is_active_until_it_is_idle_and_does_not_collide(repo):
    landed(repo, TRY)
    undone = commit(repo, {"app.py": numbered()}, "Fix the build")
    branch(repo, "retry", RETRY)
    early, late = (listed(repo, now=f"2026-06-07T{it}Z")["work"] for it in ("11:59:59", "12:00:00"))
    assert (early.state, late.state) == ("active", "reverted")
    assert early.reason == late.reason and f"was taken out: {undone[:8]}" in late.reason
    assert collisions(repo) == {}


def test_new_work_on_it_can_be_stranded(repo):
    landed(repo, TRY), revert(repo)
    repo.git("worktree", "add", "--quiet", "../tree", "work")
    draft = repo.write("../tree/draft.txt", "draft")
    assert states(repo, now=LATER) == {"work": "stranded"}
    draft.unlink()
    repo.git("worktree", "remove", "../tree")
    push(repo, "work", PAGE)
    work = listed(repo, now=LATER)["work"]
    assert (work.state, work.files) == ("stranded", ("app.py", "page.html"))


@pytest.mark.parametrize(
    ("files", "message", "state"),
    [
        (RETRY, 'Revert "Land it"', "reverted"),
        ({"app.py": numbered()}, "Tidy up", "reverted"),
        ({"app.py": numbered()} | PAGE, "Tidy up", "unknown"),
        (RETRY, "Roll back the experiment", "unknown"),
        (RETRY, "Tidy up", "landed"),
    ],
)
def test_without_pygit2_a_revert_counts_by_name_or_as_an_exact_inverse(tmp_path, files, message, state):
    repo = start(Sandbox(tmp_path / "long", "--object-format=sha256"))
    landed(repo, TRY, how="merge")
    commit(repo, files, message)
    assert states(repo, now=LATER) == {"work": state}

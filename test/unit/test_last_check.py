"""The last check by itself, and as the guard of a close when the search through history is wrong."""

import pytest

from support.branches import branch, commit, land, numbered, start
from support.pulls import PAGE, RETRY, SCHEMA, TRY, before_the_close, merge, pull, withheld
from support.sandbox import Sandbox
from tipstaff.act import closing
from tipstaff.errors import Unavailable
from tipstaff.git import last_check
from tipstaff.model.branches import Landing
from tipstaff.model.landing import Comparison, Relation
from tipstaff.records.pull_comparer import Comparer


@pytest.fixture(params=["git", "pygit2"])
def shop(request, repo, monkeypatch):
    if request.param == "pygit2":
        monkeypatch.setattr(last_check, "_has_merge_tree", lambda: False)
    return start(repo)


def adds(repo, *names):
    return last_check.would_add(str(repo.root / ".git"), *repo.git("rev-parse", *names).split())


def test_only_a_clean_merge_that_changes_something_adds(shop):
    branch(shop, "work", TRY), branch(shop, "rival", RETRY | PAGE), branch(shop, "removes", {"NEWS": None})
    assert adds(shop, "work", "main") and adds(shop, "removes", "main")
    land(shop, "work")
    assert not adds(shop, "work", "main") and not adds(shop, "rival", "main")


def test_what_it_has_from_the_base_is_not_its_own(shop):
    branch(shop, "behind", TRY)
    commit(shop, SCHEMA)
    branch(shop, "same", TRY), branch(shop, "more", TRY | PAGE)
    commit(shop, {"later": "work\n"})
    assert adds(shop, "same", "behind") and not adds(shop, "same", "behind", "main")
    assert adds(shop, "more", "behind", "main") and not adds(shop, "behind", "same", "main")


def test_it_writes_nothing_and_runs_no_driver(shop, monkeypatch):
    commit(shop, {".gitattributes": "* merge=ours\n"})
    branch(shop, "work", TRY), commit(shop, {"app.py": numbered(l25="other")})
    driver = f"touch {shop.root}/ran"
    shop.write(".git/info/attributes", "* merge=ours\n")
    shop.git("config", "merge.ours.driver", driver)
    shop.git("config", "--file", shop.root / "settings", "merge.ours.driver", driver)
    shop.git("config", "--file", shop.root / "settings", "merge.default", "ours")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(shop.root / "settings"))
    before = set(shop.root.rglob("*"))
    assert adds(shop, "work", "main")
    assert set(shop.root.rglob("*")) == before


def test_a_union_is_a_clean_merge(shop):
    commit(shop, {".gitattributes": "NEWS merge=union\n"})
    branch(shop, "work", {"NEWS": "first\nours\n"}), commit(shop, {"NEWS": "first\ntheirs\n"})
    assert adds(shop, "work", "main")


@pytest.mark.parametrize("missing", ["work:lib", "work:app.py", "work^{tree}"])
def test_a_missing_object_gives_no_answer(shop, missing):
    branch(shop, "work", TRY | {"lib/new.py": "new\n"})
    commit(shop, {"app.py": numbered(l25="other"), "lib/other.py": "other\n"})
    name = shop.git("rev-parse", missing)
    (shop.root / ".git/objects" / name[:2] / name[2:]).unlink()
    with pytest.raises(Unavailable):
        adds(shop, "work", "main")


def test_unrelated_histories_give_no_answer(shop):
    shop.git("switch", "--quiet", "--orphan", "apart")
    commit(shop, TRY)
    with pytest.raises(Unavailable):
        adds(shop, "apart", "main")


def test_a_shallow_clone_is_checked(shop, tmp_path):
    commit(shop, PAGE)
    shop.git("clone", "--quiet", "--depth=1", f"file://{shop.root}", tmp_path / "shallow")
    branch(shallow := Sandbox(tmp_path / "shallow"), "work", TRY)
    commit(shallow, SCHEMA)
    assert adds(shallow, "work", "main")


def test_sha256_is_checked(tmp_path):
    branch(repo := start(Sandbox(tmp_path / "long", "--object-format=sha256")), "work", TRY)
    assert adds(repo, "work", "main")


@pytest.fixture
def fleet(fleet):
    fleet.task("t-1")
    return start(fleet)


def let_the_search_say(monkeypatch, state, kind="other"):
    def compare(self, pull, others):
        return Comparison(Landing(state), {other.number: Relation(kind) for other in others})

    monkeypatch.setattr(Comparer, "compare", compare)


@pytest.mark.parametrize("apply", [False, True])
def test_a_squash_that_was_partly_taken_back_stays_whatever_the_search_says(fleet, monkeypatch, apply):
    land(fleet, pull(fleet, 1, TRY | PAGE))
    commit(fleet, {"app.py": numbered()}, "Fix the build")
    let_the_search_say(monkeypatch, "landed")
    assert fleet.cycle(0, apply=apply) == ["withheld close_pr #1"]
    assert fleet.outcome.actions[0].obstacle == "merging it would still change main"
    fleet.add("task.state", 5, task="t-1", state="cancelled")
    assert fleet.cycle(0) == ["done close_pr #1"]


def test_it_is_made_again_just_before_the_close(fleet, monkeypatch):
    land(fleet, pull(fleet, 1, TRY | PAGE))
    let_the_search_say(monkeypatch, "landed")
    before_the_close(monkeypatch, lambda: commit(fleet, {"app.py": numbered()}, "Fix the build"))
    assert withheld(fleet) == "merging it would still change main"


@pytest.mark.parametrize("kind", ["contained", "rival"])
def test_other_work_stays_whatever_the_search_says(fleet, monkeypatch, kind):
    pull(fleet, 1, PAGE), pull(fleet, 2, TRY)
    let_the_search_say(monkeypatch, "unlanded", kind)
    assert withheld(fleet) == "merging it would still change #2"


def test_once_the_successor_has_merged_the_base_is_what_is_kept(fleet, monkeypatch):
    pull(fleet, 1, TRY), pull(fleet, 2, RETRY), merge(fleet, 2)
    commit(fleet, {"app.py": numbered()}, "Fix the build")
    let_the_search_say(monkeypatch, "unlanded", "rival")
    assert withheld(fleet) == "merging it would still change main"


def test_a_rule_of_ones_own_gets_it_for_one_that_no_task_owns(fleet, monkeypatch):
    branch(fleet, "nobodys", PAGE)
    fleet.add("pr.opened", 5, number=1, title="Work", branch="nobodys")
    fleet.own_rule("t-1", ("close_pr", "#1"))
    let_the_search_say(monkeypatch, "landed")
    assert withheld(fleet) == "merging it would still change main"


@pytest.mark.parametrize("newer", [RETRY, TRY | PAGE])
@pytest.mark.parametrize("updated", [1, 2])
def test_a_retry_is_closed_whichever_of_the_two_is_behind_the_base(fleet, newer, updated):
    pull(fleet, 1, TRY), pull(fleet, 2, newer)
    commit(fleet, SCHEMA)
    fleet.git("rebase", "--quiet", "main", f"agent/t-1/{updated}")
    fleet.git("switch", "--quiet", "main")
    assert fleet.cycle(0) == ["done close_pr #1"]


def test_a_check_that_cannot_run_withholds_the_close(fleet, monkeypatch):
    def fail(*_):
        raise Unavailable("the disk is full")

    pull(fleet, 1, TRY), pull(fleet, 2, RETRY)
    monkeypatch.setattr(closing, "would_add", fail)
    assert withheld(fleet) == "it could not be merged into #2 as a last check: the disk is full"


def test_a_head_that_cannot_be_had_withholds_it_whatever_the_search_says(fleet, monkeypatch):
    pull(fleet, 1, TRY, head="1" * 40)
    fleet.own_rule("t-1", ("close_pr", "#1"))
    monkeypatch.setattr(closing, "compare_pulls", lambda *_: {1: Comparison(Landing("landed"))})
    assert "last check: this clone lacks the last commit" in withheld(fleet)

"""Which branch is the trunk, and that every command goes by the same one."""

import pytest

from support.sandbox import Sandbox
from tipstaff.act.trusted_config import TrustedConfig
from tipstaff.errors import BadInput, Unavailable
from tipstaff.records.attribution import traces_of
from tipstaff.records.judged_branch import checked_out_branch
from tipstaff.workspace.trunk import find_trunk, load_trunk
from tipstaff.workspace.trunk_policy import trunk_policy


def limits(number, trunk=""):
    """A policy whose number shows whether act and the guard go by it."""
    return f"trunk: '{trunk}'\nact: {{max_actions_per_hour: {number}}}\nbudgets: {{day_usd: {number}}}\n"


def branch(repo, name, policy=None, start="main"):
    repo.git("switch", "--quiet", "--create", name, start)
    if policy:
        repo.policy(policy)
    return repo.commit(name)


@pytest.fixture
def clone_of(tmp_path):
    def clone(repo, *options):
        repo.git("switch", "--quiet", "main")
        repo.git("clone", "--quiet", *options, f"file://{repo.root}", tmp_path / "clone")
        return Sandbox(tmp_path / "clone")

    return clone


def authority(repo, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(repo.root)
        return TrustedConfig(**{"offline": True} | options)


def agreed(repo):
    """The trunk and the number of its policy, which must be the same for all who ask."""
    act, guard = authority(repo), trunk_policy(repo.context())
    act.require_sound()
    name = load_trunk(repo.context()).name
    assert name == act.copies.name == guard.name == traces_of(repo.context()).trunk
    assert act.policy["act.max_actions_per_hour"] == guard.policy["act.max_actions_per_hour"]
    return name, act.policy["act.max_actions_per_hour"]


def test_with_no_setting_and_no_remote_it_is_the_first_usual_name(repo):
    repo.git("switch", "--quiet", "--create", "main/topic")
    commit = repo.commit()
    found = load_trunk(repo.context())
    assert (found.name, found.tips) == (None, [])
    for name in ("trunk", "master"):
        repo.git("branch", name)
        found = load_trunk(repo.context())
        assert (found.name, found.tips) == (name, [commit])


def test_its_commit_is_the_remotes_only_where_that_is_ahead(repo, clone_of):
    first = repo.commit()
    clone = clone_of(repo)
    ahead = repo.commit("theirs")
    clone.git("fetch", "--quiet")
    found = load_trunk(clone.context())
    assert (found.name, found.tips) == ("main", [first, ahead])
    assert find_trunk(clone.context()).newest(clone.context().repo) == ahead
    diverged = clone.commit("ours")
    assert find_trunk(clone.context()).newest(clone.context().repo) == diverged


@pytest.mark.parametrize("remote", ["origin", "up/stream"])
@pytest.mark.parametrize(("develops", "number"), [(None, 1), (limits(2), 2), (limits(2, "work"), 2)])
def test_the_default_branchs_setting_outranks_the_remotes_head(
    repo, clone_of, ref_format, remote, develops, number
):
    start = repo.commit()
    repo.policy(limits(1, "develop"))
    repo.commit()
    tip = branch(repo, "develop", develops, start)
    branch(repo, "work", limits(9, "work"), "develop")
    clone = clone_of(repo, "--origin", remote, *ref_format)
    for place in (["main"], ["work"], ["--detach", start], ["develop"]):
        clone.git("switch", "--quiet", *place)
        assert agreed(clone) == ("develop", number)
        assert load_trunk(clone.context()).tips == [tip]


def test_a_trunk_with_waivers_alone_keeps_them_under_the_policy_that_named_it(repo):
    start = repo.commit()
    repo.policy(limits(1, "develop"))
    repo.commit()
    branch(repo, "develop", start=start)
    repo.write(".ai/repo/waivers.yaml", "waivers: []")
    repo.commit()
    branch(repo, "work", limits(9), "develop")
    assert agreed(repo) == ("develop", 1)
    assert authority(repo).context().configuration.exists(".ai/repo/waivers.yaml")


def test_an_off_switch_in_either_copy_of_that_policy_holds(repo, clone_of):
    branch_point = repo.commit()
    repo.git("branch", "develop", branch_point)
    repo.policy(limits(1, "develop"))
    repo.commit()
    clone = clone_of(repo)
    clone.policy("trunk: develop\nact: {enabled: false}")
    clone.commit()
    repo.policy(limits(2, "develop"))
    repo.commit()
    assert "this clone's main" in authority(clone, offline=False).switched_off().message


@pytest.mark.parametrize("mains", [None, limits(1)])
@pytest.mark.parametrize("named", ["work", "other"])
def test_a_work_branch_cannot_depose_the_default_branch_and_is_told_so(repo, clone_of, mains, named):
    if mains:
        repo.policy(mains)
    repo.commit()
    branch(repo, "other")
    branch(repo, "work", limits(9, named))
    clone = clone_of(repo)
    clone.git("switch", "--quiet", "work")
    assert agreed(clone) == ("main", 1 if mains else 9)
    (note,) = clone.doctor("--offline", expect=0).of("trunk_setting_unused")
    assert f"`trunk: {named}`, but the trunk is main" in note["message"]


def test_an_edit_on_the_default_branch_counts_at_once_only_if_it_has_no_policy_yet(repo, clone_of):
    repo.commit()
    branch(repo, "develop")
    clone = clone_of(repo)
    clone.policy(limits(1, "develop"))
    assert agreed(clone) == ("develop", 1)
    clone.commit()
    clone.policy(limits(1, "main"))
    assert agreed(clone) == ("develop", 1)


def test_the_remotes_copy_of_the_setting_decides_unless_only_this_one_changed(repo, clone_of):
    repo.policy(limits(1))
    repo.commit()
    branch(repo, "lenient", limits(9))
    clone = clone_of(repo)
    clone.policy(limits(1, "lenient"))
    clone.commit()
    assert agreed(clone) == ("lenient", 9)
    repo.policy(limits(2))
    repo.commit()
    act = authority(clone, offline=False)
    assert (act.copies.name, act.policy["act.max_actions_per_hour"]) == ("main", 2)
    assert load_trunk(clone.context()).name == trunk_policy(clone.context()).name == "main"


def test_a_local_copy_that_shares_no_history_with_the_remotes_does_not_decide(repo, clone_of):
    repo.policy(limits(1))
    repo.commit()
    clone = clone_of(repo)
    clone.git("switch", "--quiet", "--orphan", "lenient")
    clone.policy(limits(9, "lenient"))
    clone.commit()
    clone.git("branch", "--force", "main")
    act = authority(clone)
    assert (act.copies.name, act.policy["act.max_actions_per_hour"]) == ("main", 1)


def test_an_empty_setting_that_is_committed_outranks_an_edit(repo):
    repo.policy(limits(1))
    repo.commit()
    repo.git("branch", "lenient")
    repo.policy(limits(1, "lenient"))
    assert agreed(repo) == ("main", 1)
    repo.git("switch", "--quiet", "--create", "work")
    assert agreed(repo) == ("main", 1)


def test_act_fetches_a_trunk_that_has_just_been_named_and_keeps_it_for_the_cycle(repo, clone_of):
    repo.commit()
    clone = clone_of(repo)
    repo.policy(limits(1, "develop"))
    repo.commit()
    branch(repo, "develop", limits(2))
    repo.git("switch", "--quiet", "main")
    act = authority(clone, offline=False)
    act.require_sound()
    assert act.policy["act.max_actions_per_hour"] == 2
    clone.git("update-ref", "refs/remotes/origin/main", "main")
    assert load_trunk(act.context()).name == "develop"


def test_act_stops_if_the_branch_that_names_the_trunk_has_gone_from_the_remote(repo, clone_of):
    repo.policy(limits(1, "develop"))
    repo.commit()
    repo.git("branch", "develop")
    clone = clone_of(repo)
    repo.git("branch", "--move", "stable")
    with pytest.raises(Unavailable, match="no longer has the default branch main"):
        authority(clone, offline=False).require_sound()


def test_a_policy_with_a_mistake_still_names_the_trunk(repo):
    repo.commit()
    repo.git("branch", "develop")
    repo.policy("trunk: develop # ours\nact: [")
    repo.commit()
    assert load_trunk(repo.context()).name == trunk_policy(repo.context()).name == "develop"
    assert "not valid YAML" in trunk_policy(repo.context()).fault


@pytest.mark.parametrize("keeps_the_old", [True, False])
@pytest.mark.parametrize(("renamed", "setting"), [("master", ""), ("trunk", ""), ("stable", "stable")])
def test_a_head_that_dangles_is_passed_over(repo, clone_of, ref_format, renamed, setting, keeps_the_old):
    repo.policy(limits(1, setting))
    repo.commit()
    clone = clone_of(repo, *ref_format)
    repo.git("branch", "--move", renamed)
    clone.git("config", "remote.origin.followRemoteHEAD", "never")
    clone.git("fetch", "--quiet", "--prune")
    clone.git("switch", "--quiet", "--create", "work")
    if not keeps_the_old:
        clone.git("branch", "--delete", "--force", "main")
    assert clone.git("symbolic-ref", "refs/remotes/origin/HEAD") == "refs/remotes/origin/main"
    assert agreed(clone) == (renamed, 1)


def test_of_several_remotes_it_is_on_the_one_that_it_follows(repo, clone_of):
    first = repo.commit()
    clone = clone_of(repo, "--origin", "upstream")
    clone.git("remote", "add", "--fetch", "fork", repo.root)
    clone.git("switch", "--quiet", "--create", "work", "fork/main")
    ahead = repo.commit()
    clone.git("fetch", "--quiet", "upstream")
    found = load_trunk(clone.context())
    assert (found.name, found.tips) == ("main", [first, ahead])


@pytest.mark.parametrize("name", ["devlop", "dev*", "HEAD", "a\\0b"])
def test_a_setting_that_names_no_branch_is_said_by_all_and_lifts_no_limit(repo, clone_of, name):
    repo.policy(limits(1).replace("''", f'"{name}"'))
    repo.commit()
    branch(repo, "develop", limits(9))
    clone = clone_of(repo)
    clone.git("switch", "--quiet", "develop")
    said = "which is no branch here" + ("; did you mean develop?" if name == "devlop" else "")
    assert load_trunk(clone.context()).tips == []
    assert said in clone.run("branches", expect=10).err
    assert said in clone.doctor("--offline", expect=10).of("source_failed")[0]["message"]
    assert said in clone.run("act", "--offline", expect=10).err
    with pytest.raises(BadInput, match="which is no branch here"):
        checked_out_branch(clone.context(), "")
    guard = trunk_policy(clone.context())
    assert (guard.name, guard.policy["budgets.day_usd"]) == ("main", 1) and said in guard.fault


@pytest.mark.parametrize("options", [["--single-branch"], ["--depth=1", "--no-single-branch"]])
def test_a_clone_of_some_branches_does_not_fail_for_lack_of_the_trunk(repo, clone_of, options):
    repo.policy(limits(1, "develop"))
    repo.commit()
    clone = clone_of(repo, *options)
    repo.git("branch", "develop")
    (note,) = (it for it in clone.doctor("--offline", expect=0).rows if it["kind"] == "trunk_setting_unused")
    assert not trunk_policy(clone.context()).fault
    clone.git(*note["fix"].partition(": git ")[2].split())
    assert agreed(clone) == ("develop", 1)


def test_a_partial_clone_that_lacks_the_policy_still_has_a_trunk(repo, clone_of):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.policy(limits(1, "develop"))
    repo.commit()
    repo.git("branch", "develop")
    clone = clone_of(repo, "--filter=blob:none", "--no-checkout")
    assert load_trunk(clone.context()).name == "main"
    with pytest.raises(Unavailable, match="does not have the trunk's"):
        authority(clone)
    assert authority(clone, offline=False, fetch=False).copies.name == "develop"


def test_the_operators_policy_outranks_the_repositorys(repo, tmp_path):
    repo.policy(limits(1, "develop"))
    repo.commit()
    repo.git("branch", "develop")
    repo.git("branch", "stable")
    assert trunk_policy(repo.context()).name == "develop"
    for named in ("stable", ""):
        (file := tmp_path / "operator.yaml").write_text(limits(3, named))
        context = repo.context(policy_file=str(file))
        assert load_trunk(context).name == trunk_policy(context).name == (named or "develop")
        assert authority(repo, policy_file=str(file)).copies.name == (named or "develop")


def test_where_nothing_else_says_a_branch_may_name_itself_but_not_to_the_guard(repo):
    start = repo.commit()
    branch(repo, "develop", limits(1, "develop") + "sources: {beads: {enabled: false}}")
    for place in (["develop"], ["--detach", start]):
        repo.git("switch", "--quiet", *place)
        assert load_trunk(repo.context()).name == authority(repo).copies.name == "develop"
        assert trunk_policy(repo.context()).name == "main"
    repo.git("branch", "--delete", "main")
    assert agreed(repo) == ("develop", 1)
    assert trunk_policy(repo.context()).policy["sources.beads.enabled"] == "auto"
    branch(repo, "work", limits(9, "develop"), "develop")
    assert agreed(repo) == ("develop", 1)


def test_the_guard_sees_the_setting_change_on_another_remote(repo, clone_of, monkeypatch):
    monkeypatch.setattr("tipstaff.workspace.stamps._CLOCK_TICK_NS", 0)
    repo.policy(limits(1, "develop"))
    repo.commit()
    repo.git("branch", "develop")
    clone = clone_of(repo, "--origin", "upstream")
    assert trunk_policy(clone.context()).name == "develop"
    repo.policy(limits(1))
    repo.commit()
    clone.git("fetch", "--quiet")
    assert trunk_policy(clone.context()).name == "main"

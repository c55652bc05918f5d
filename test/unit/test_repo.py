from support.sandbox import Sandbox
from tipstaff.git.repo import Repo
from tipstaff.system.environment import _LOCAL_VARIABLES


def test_the_trunk_is_origins_head_else_the_policys_else_the_usual(repo):
    found = Repo.discover(str(repo.root))
    assert found.trunk() is None
    repo.git("switch", "--quiet", "--create", "main/topic")
    repo.commit()
    assert found.trunk() is None
    repo.git("branch", "master")
    assert (found.trunk(), found.trunk("stable")) == ("master", "stable")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/develop")
    assert found.trunk("stable") == "develop"


def test_the_trunks_commit_is_origins_only_where_that_is_ahead(repo, tmp_path):
    repo.commit("first")
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Sandbox(tmp_path / "clone")
    ahead = repo.commit("theirs")
    clone.git("fetch", "--quiet")
    assert Repo.discover(str(clone.root)).trunk_commit() == ahead
    diverged = clone.commit("ours")
    assert Repo.discover(str(clone.root)).trunk_commit() == diverged


def test_every_variable_that_ties_git_to_a_repository_is_dropped(repo):
    settings = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
    assert set(repo.git("rev-parse", "--local-env-vars").split()) - settings <= _LOCAL_VARIABLES

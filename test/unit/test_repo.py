from tipstaff.system.environment import _LOCAL_VARIABLES


def test_every_variable_that_ties_git_to_a_repository_is_dropped(repo):
    settings = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
    assert set(repo.git("rev-parse", "--local-env-vars").split()) - settings <= _LOCAL_VARIABLES

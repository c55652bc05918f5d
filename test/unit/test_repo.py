import os

from tipstaff.git.repo import Repo
from tipstaff.system.environment import _LOCAL_VARIABLES


def test_every_variable_that_ties_git_to_a_repository_is_dropped(repo):
    settings = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
    assert set(repo.git("rev-parse", "--local-env-vars").split()) - settings <= _LOCAL_VARIABLES


def test_git_is_given_and_may_answer_more_than_a_pipe_holds(repo):
    git, content = Repo.discover(str(repo.root)), os.urandom(1 << 20)
    blob = git.output("hash-object", "-w", "--stdin", stdin=content).decode().strip()
    assert list(git.blobs([blob])) == [content]


def test_without_git_the_message_says_so(repo):
    assert "git program is not on PATH" in repo.run("doctor", expect=12, env={"PATH": "/nowhere"}).err

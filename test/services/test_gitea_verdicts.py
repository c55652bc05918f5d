"""A judge's verdicts together with the checks of a real Gitea."""

from support.gitea import Hosted, running_gitea
from support.verdicts import Laptop


def test_rejections_of_commits_that_gitea_checked_are_a_loop(tmp_path, monkeypatch):
    laptop = Laptop(tmp_path / "repo")
    with running_gitea() as gitea:
        hosted = Hosted(gitea, "verdicts")
        laptop.git("remote", "add", "origin", hosted.remote)
        for name, value in gitea.environment.items():
            monkeypatch.setenv(name, value)
        number = hosted.open("Work", "search")
        for state in ("success", "failure", "success"):
            hosted.push_to(number)
            hosted.check(number, state)
            head = hosted.pull(number)["head"]["sha"]
            laptop.judged(branch="search", commit=head, attempt=head)
        laptop.judged(branch="search", commit="a" * 40, attempt="never pushed")
        assert laptop.said() == ["search 2"]

"""Finished pull requests that have waited for days on a real Gitea: each gets one finding, with its step."""

from datetime import UTC, datetime, timedelta

from support.gitea import Hosted, running_gitea
from support.trackers import card


def findings(repo, days):
    run = repo.doctor(now=(datetime.now(UTC) + timedelta(days)).isoformat(), expect=0)
    return {(row["kind"], row["subject"]): row for row in run.rows if row["level"] not in ("OK", "SKIP")}


def test_each_is_told_to_merge_rebase_or_mend_and_none_to_start_again(repo, monkeypatch):
    with running_gitea() as gitea:
        hosted = Hosted(gitea, "shop")
        for name, value in gitea.environment.items():
            monkeypatch.setenv(name, value)
        green, conflicting, red, _, declined = (
            hosted.open(f"Work {n}", f"claude/task-{n}", file=f"work-{n}") for n in range(1, 6)
        )
        for number, state in ((green, "success"), (conflicting, "success"), (red, "failure")):
            hosted.check(number, state)
        hosted.check(4, "pending")
        hosted.review(green, "APPROVED")
        hosted.push("main", file="work-2")
        hosted.call("PATCH", f"/pulls/{declined}", state="closed")
        hosted.push("claude/task-6", new=True)
        repo.git("remote", "add", "origin", hosted.remote)
        hosted.git(repo.root, "fetch", "origin")
        repo.git("reset", "--quiet", "--hard", "origin/main")
        repo.write("backlog/config.yml", "project_name: shop\n")
        for n, status in enumerate(["In Progress"] * 4 + ["Done"] * 2, 1):
            repo.write(f"backlog/tasks/task-{n} - Work.md", card(f"task-{n}", status, title=f"Work {n}"))
        repo.commit("Track the work")

        assert set(findings(repo, 2)) == {("conflicts_with_base", "claude/task-2")}
        found = findings(repo, 4)
        assert set(found) == {
            ("ready_to_land", "#1"),
            ("ready_to_land", "claude/task-6"),
            *(("abandoned_claim", f"task-{n}") for n in (2, 3, 4)),
        }
        said = {subject: f"{row['message']} {row['fix']}" for (_, subject), row in found.items()}
        assert said["#1"].startswith("is approved, passes its checks, merges cleanly into main")
        assert "tea pulls merge" in said["#1"]
        assert "#2 conflicts with main in work-2.txt: rebase it" in said["task-2"]
        assert "#3 fails its checks: mend it" in said["task-3"]
        assert "#4 waits for its checks" in said["task-4"]
        assert "it has no pull request" in said["claude/task-6"]
        assert not any("To Do" in it or "hand it back" in it for it in said.values())

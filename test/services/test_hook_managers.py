"""Real commits and pushes through real husky, pre-commit, prek and lefthook."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.checkout import installer_settings, published_copy
from support.pack import BROKEN_RECORD, RECORDS, record
from support.sandbox import PROJECT, TIPSTAFF, Sandbox, tool

LOCAL_HOOK = """\
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - {id: w, name: local hook, entry: %s, language: system, pass_filenames: false, always_run: true}
"""


@pytest.fixture(autouse=True)
def project(home, repo, tmp_path, monkeypatch):
    """It has old debt, which its remote has too."""
    monkeypatch.setenv("PATH", f"{Path(TIPSTAFF).parent}:{os.environ['PATH']}")
    repo.git("init", "--quiet", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", tmp_path / "origin.git")
    repo.write(f"{RECORDS}/old.md", BROKEN_RECORD)
    repo.commit()
    repo.git("push", "--quiet", "--set-upstream", "origin", "main")


def shell(repo, command, expect=0):
    done = subprocess.run(
        command,
        shell=True,
        cwd=repo.root,
        env=os.environ | installer_settings(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


def documented(marker):
    blocks = re.findall(r"```yaml\n(.*?)```", (PROJECT / "docs/hooks.md").read_text(), re.DOTALL)
    return next(block for block in blocks if marker in block)


def assert_judges_what_comes_in(repo):
    path = f"{RECORDS}/new.md"
    repo.write(path, record("new"))
    repo.git("add", "--all")
    repo.write(path, BROKEN_RECORD)
    shell(repo, "git commit -m sound")
    shell(repo, "git push")
    assert "new.md:2" in shell(repo, "git commit -am drift", expect=1)
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit()
    assert "new.md:2" in shell(repo, "git push origin side", expect=1)
    repo.git("switch", "--quiet", "main")
    repo.write("notes.txt", "harmless")
    repo.commit()
    assert "new.md:2" in shell(repo, "git push origin side", expect=1)
    shell(repo, "git push")
    repo.doctor("--rule", "hook-wiring", expect=0)


def test_pre_commit_installs_the_shipped_hook(repo, tmp_path):
    source = published_copy(tmp_path / "source")
    configuration = documented("id: tipstaff").replace("URL", str(source.root))
    repo.write(".pre-commit-config.yaml", configuration.replace("COMMIT", source.git("rev-parse", "HEAD")))
    shell(repo, "pre-commit install")
    assert_judges_what_comes_in(repo)


def test_prek(repo):
    repo.write(".pre-commit-config.yaml", LOCAL_HOOK % "tipstaff watch")
    shell(repo, "prek install")
    assert_judges_what_comes_in(repo)


def test_lefthook(repo):
    repo.write("lefthook.yml", documented("use_stdin"))
    shell(repo, "lefthook install")
    assert_judges_what_comes_in(repo)


@pytest.mark.parametrize("order", ["pt", "tp", "ptp", "tpt"])
def test_our_hooks_and_pre_commits_both_run_once_in_any_order_of_installing(repo, order):
    repo.write(".pre-commit-config.yaml", LOCAL_HOOK % "echo")
    for step in order:
        shell(repo, {"p": "pre-commit install", "t": "tipstaff hooks install"}[step])
    assert_judges_what_comes_in(repo)
    assert shell(repo, "git commit --allow-empty -m both").count("local hook") == 1
    shell(repo, "tipstaff hooks uninstall")
    repo.write(f"{RECORDS}/new.md", BROKEN_RECORD)
    assert shell(repo, "git commit -am unwatched").count("local hook") == 1


@pytest.fixture
def husky(repo):
    """A project that uses it. `npm install` runs it, as in any such project."""
    repo.write("package.json", json.dumps({"scripts": {"prepare": tool("husky")}}))
    repo.write(".husky/pre-commit", "echo theirs ran\nexit 0\n")
    repo.write(".husky/pre-push", "read -r ref rest\necho theirs got $ref\n")
    repo.commit()
    return "npm install --offline --no-audit --no-fund --no-package-lock"


def assert_doctor_agrees_with_git(repo, blocks):
    repo.write(f"{RECORDS}/new.md", BROKEN_RECORD)
    repo.git("add", RECORDS)
    shell(repo, "git commit -m drift", expect=int(blocks))
    repo.git("rm", "--quiet", "--force", f"{RECORDS}/new.md")
    repo.commit()
    found = repo.doctor("--rule", "hook-wiring", expect=0 if blocks else 10)
    assert len(found.of("hook_not_reached")) == (not blocks)
    return found.of("hook_not_reached")


def assert_found_and_mended(repo):
    (finding,) = assert_doctor_agrees_with_git(repo, blocks=False)
    shell(repo, finding["fix"])
    assert_doctor_agrees_with_git(repo, blocks=True)


@pytest.mark.parametrize("order", ["htht", "th"])
def test_husky_keeps_our_call_and_runs_its_own_scripts(repo, husky, order):
    before = repo.git("rev-parse", "HEAD")
    for step in order:
        shell(repo, {"h": husky, "t": "tipstaff hooks install"}[step])
    shell(repo, husky)
    assert_judges_what_comes_in(repo)
    said = shell(repo, "git commit --allow-empty -m both && git push")
    assert "theirs ran" in said and "theirs got refs/heads/main" in said
    shell(repo, "tipstaff hooks uninstall")
    assert not repo.git("diff", before, "--", ".husky")
    assert repo.doctor("--rule", "hook-wiring", expect=0).rows[0]["level"] == "SKIP"


def test_husky_in_a_new_worktree_and_a_new_clone(repo, husky, tmp_path):
    shell(repo, f"{husky} && tipstaff hooks install")
    repo.commit()
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    assert Sandbox(tmp_path / "clone").doctor("--rule", "hook-wiring", expect=0).rows[0]["level"] == "SKIP"
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    linked = Sandbox(tmp_path / "linked")
    assert "hook_not_reached" in linked.run("context", expect=0).out
    assert_found_and_mended(linked)
    shell(linked, husky)
    assert_doctor_agrees_with_git(linked, blocks=True)
    repo.git("add", "--force", ".husky/_")
    repo.commit()
    repo.git("worktree", "add", "--quiet", tmp_path / "with-launchers")
    assert_doctor_agrees_with_git(Sandbox(tmp_path / "with-launchers"), blocks=True)


LEFTHOOK = "# Ours.\npre-commit:\n    commands:\n        own:\n            run: echo theirs ran\n"


@pytest.mark.parametrize("order", ["ltl", "tlt"])
def test_lefthook_keeps_our_call(repo, order):
    repo.write("lefthook.yml", LEFTHOOK)
    for step in order:
        shell(repo, {"l": "lefthook install", "t": "tipstaff hooks install"}[step])
    assert_judges_what_comes_in(repo)
    shell(repo, "tipstaff hooks uninstall")
    assert (repo.root / "lefthook.yml").read_text() == LEFTHOOK
    assert repo.doctor("--rule", "hook-wiring", expect=0).rows[0]["level"] == "SKIP"


@pytest.mark.parametrize(
    ("path", "content", "arrival"),
    [
        ("lefthook.yml", LEFTHOOK, "lefthook install"),
        (".pre-commit-config.yaml", LOCAL_HOOK % "echo", "pre-commit install --overwrite"),
        (".pre-commit-config.yaml", LOCAL_HOOK % "echo", "prek install --overwrite"),
        (".husky/pre-commit", "echo theirs\n", None),
    ],
    ids=["lefthook", "pre-commit", "prek", "husky"],
)
def test_a_manager_that_comes_later_displaces_us_and_doctor_says_so(repo, path, content, arrival):
    shell(repo, "tipstaff hooks install")
    repo.write(path, content)
    repo.commit()
    shell(repo, arrival or tool("husky"))
    assert_found_and_mended(repo)
    shell(repo, (arrival or tool("husky")).removesuffix(" --overwrite"))
    assert_doctor_agrees_with_git(repo, blocks=True)


def test_one_manager_displaces_another_that_called_us(repo):
    repo.write(".pre-commit-config.yaml", LOCAL_HOOK % "tipstaff watch")
    repo.commit()
    shell(repo, f"pre-commit install && {tool('husky')}")
    assert_doctor_agrees_with_git(repo, blocks=False)
    for name in ("pre-commit", "pre-push"):
        repo.write(f".husky/{name}", f"pre-commit run --hook-stage {name}\n")
    assert_doctor_agrees_with_git(repo, blocks=True)

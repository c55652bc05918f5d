"""The throwaway checkout: it merges as the user's would, and can change nothing of theirs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.branches import branch, commit
from support.sandbox import Sandbox
from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.verify.throwaway import throwaway


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def opened(repo, **options):
    return throwaway(Repo.discover(str(repo.root)), **options)


def diverge(repo, ours, theirs):
    """Commits these files on main and on `work`, and gives the two commits."""
    work = branch(repo, "work", theirs)
    return commit(repo, ours), work


def merged_file(repo, main, work, path):
    with opened(repo) as place:
        place.check_out(main)
        assert place.merge(work, "work") == ()
        return Path(place.folder, path).read_bytes()


def snapshot(repo):
    return {it: it.read_bytes() for it in repo.root.rglob("*") if it.is_file()}


def test_nothing_done_there_reaches_the_user_or_the_next_checkout(repo, temporary):
    repo.write("a", "a")
    repo.commit()
    main, work = diverge(repo, {"b": "b"}, {"c": "c"})
    before = snapshot(repo)
    with opened(repo) as place:
        place.check_out(main)
        place.merge(work, "work")
        merge, inside = place.head(), Sandbox(place.folder)
        inside.git("config", "core.hooksPath", ".husky")
        inside.git("branch", "-D", "work")
        inside.write("a", "changed")
        inside.git("stash")
        inside.git("gc", "--quiet", "--prune=now")
        inside.write("cache/deep/file", "").parent.chmod(0o500)
        assert repo.git("worktree", "list").count("\n") == 0

        place.check_out(merge)
        assert sorted(os.listdir(place.folder)) == [".git", "a", "b", "c"]
        assert ".husky" not in inside.git("config", "--list")
    assert snapshot(repo) == before
    assert not list(temporary.iterdir())


def test_a_merge_needs_no_name_and_neither_signs_nor_runs_a_hook(repo, home, tmp_path):
    repo.commit()
    main, work = diverge(repo, {"b": "b"}, {"c": "c"})
    for name in ("post-checkout", "post-merge", "pre-merge-commit", "reference-transaction"):
        (home / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1\n")
        (home / name).chmod(0o755)
    (home / ".gitconfig").write_text(
        f"[core]\nhooksPath = {home}\n[commit]\ngpgSign\n[user]\nuseConfigOnly\n"
        "[merge]\nff = only\nverifySignatures\n[gpg]\nprogram = false\n"
    )
    assert merged_file(repo, main, work, "c") == b"c"
    assert not (tmp_path / "ran").exists()


def test_the_clones_drivers_attributes_and_line_endings_apply(repo):
    repo.write("lock", "0\n")
    repo.commit()
    main, work = diverge(repo, {"lock": "1\n"}, {"lock": "2\n"})
    with opened(repo) as place:
        place.check_out(main)
        assert place.merge(work, "work") == ("lock",)
    repo.write(".git/info/attributes", "lock merge=both.sides\n")
    repo.git("config", "merge.both.sides.driver", 'cat "%B" >> "%A" # \\')
    repo.git("config", "core.autocrlf", "true")
    assert merged_file(repo, main, work, "lock") == b"1\r\n2\r\n"


def test_a_file_in_a_folders_way_is_named_as_it_was_committed(repo):
    repo.commit()
    main, work = diverge(repo, {"x/y": "1"}, {"x": "2"})
    with opened(repo) as place:
        place.check_out(main)
        assert place.merge(work, "work") == ("x",)


def test_tags_and_remotes_are_there_but_no_token(repo):
    commit = repo.commit()
    repo.git("tag", "-am", "one", "v1.0")
    repo.git("remote", "add", "origin", "https://example.invalid/a.git")
    repo.git("remote", "add", "other", "https://me:dummy-token@example.invalid/b.git")
    repo.git("config", "http.extraHeader", "Authorization: dummy-token")
    repo.git("update-ref", "refs/remotes/origin/main", commit)
    with opened(repo) as place:
        place.check_out(commit)
        inside = Sandbox(place.folder)
        assert inside.git("describe", "origin/main") == "v1.0"
        assert inside.git("remote", "get-url", "origin") == "https://example.invalid/a.git"
        assert "dummy-token" not in inside.git("config", "--list") + str(place.variables())


def test_a_sparse_checkout_with_long_ids_is_tested_whole(tmp_path):
    repo = Sandbox(tmp_path / "repo", "--object-format=sha256")
    repo.write("far/a", "a")
    repo.commit()
    main, work = diverge(repo, {"b": "b"}, {"c": "c"})
    repo.git("sparse-checkout", "set", "near")
    assert merged_file(repo, main, work, "far/a") == b"a"


def clone(repo, folder, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", *options, f"file://{repo.root}", folder)
    return Sandbox(folder)


def test_a_partial_clone_fetches_what_it_lacks_and_keeps_none_of_it(repo, tmp_path):
    repo.commit()
    main, work = diverge(repo, {"b": "b"}, {"c": "c"})
    partial = clone(repo, tmp_path / "partial", "--filter=blob:none")
    before = snapshot(partial)
    assert merged_file(partial, main, work, "c") == b"c"
    assert snapshot(partial) == before

    repo.root.rename(tmp_path / "gone")
    with opened(partial) as place, pytest.raises(Unavailable):
        place.check_out(work)
    with pytest.raises(Unavailable):
        merged_file(partial, main, work, "c")


def test_a_shallow_clone_merges_only_with_the_common_commit(repo, tmp_path):
    repo.commit()
    repo.commit()
    main, work = diverge(repo, {"b": "b"}, {"c": "c"})
    assert (
        merged_file(clone(repo, tmp_path / "2", "--depth=2", "--no-single-branch"), main, work, "c") == b"c"
    )
    with pytest.raises(Unavailable) as raised:
        merged_file(clone(repo, tmp_path / "1", "--depth=1", "--no-single-branch"), main, work, "c")
    assert raised.value.fix == "git fetch --unshallow"


@pytest.mark.parametrize("is_fetched", [True, False])
def test_a_submodule_is_at_the_merged_commit(repo, tmp_path, is_fetched):
    library = Sandbox(tmp_path / "library")
    library.write("version", "1")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    main = repo.commit()
    library.write("version", "2")
    repo.git("checkout", "-qb", "work")
    repo.git("update-index", "--cacheinfo", f"160000,{library.commit()},lib")
    repo.git("commit", "-qm", "update")
    if is_fetched:
        repo.git("-C", "lib", "fetch")
        library.root.rename(tmp_path / "gone")
    assert merged_file(repo, main, repo.git("rev-parse", "work"), "lib/version") == b"2"
    assert (repo.root / "lib/version").read_text() == "1"


def test_files_are_put_over_a_commit_and_never_through_a_link(repo, tmp_path):
    repo.write("folder/a", "a")
    repo.write("old", "")
    (repo.root / "out").symlink_to(tmp_path)
    with opened(repo) as place:
        place.check_out(repo.commit())
        place.put("old", None)
        place.put("folder", b"now a file", "100755")
        place.put("new/link", b"../folder", "120000")
        assert Path(place.folder, "new/link").read_text() == "now a file"
        assert os.access(f"{place.folder}/folder", os.X_OK)
        assert not Path(place.folder, "old").exists()
        with pytest.raises(Unavailable):
            place.put("out/file", b"")
    assert not (tmp_path / "file").exists()


def test_what_a_power_cut_left_is_swept_and_what_is_in_use_is_not(repo, temporary):
    commit = repo.commit()
    with opened(repo) as first:
        first.check_out(commit)
        left = temporary / "tipstaff-checkout-0123456789ab"
        (left / "in").mkdir(parents=True)
        with opened(repo):
            assert not left.exists()
            assert first.head() == commit


def test_paths_into_the_users_checkout_lead_to_the_throwaway(repo, monkeypatch):
    for path in ("bin/tool", "src/a.py", ".venv/bin/python"):
        repo.write(path, "")
    repo.write(".gitignore", ".venv\n")
    commit, root, path = repo.commit(), repo.root, os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{root}/bin:{root}/.venv/bin:{path}")
    monkeypatch.setenv("PYTHONPATH", f"/elsewhere:{root}/src")
    monkeypatch.setenv("PROJECT_ROOT", str(root))
    monkeypatch.setenv("VIRTUAL_ENV", f"{root}/.venv")
    with opened(repo) as place:
        place.check_out(commit)
        here = place.folder
        assert place.variables() == {
            "PATH": f"{here}/bin:{here}/.venv/bin:{root}/.venv/bin:{path}",
            "PYTHONPATH": f"/elsewhere:{here}/src",
            "PROJECT_ROOT": here,
        }


@pytest.mark.parametrize("how", ["on PATH", "by a finder", "in the command", "in the checkout"])
def test_an_editable_install_gives_the_tested_files(repo, tmp_path, monkeypatch, how):
    repo.write("src/shop/__init__.py", "print('tested')")
    commit = repo.commit()
    repo.write("src/shop/__init__.py", "print('the checkout')")
    venv = repo.root / ".venv" if how == "in the checkout" else tmp_path / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    if how == "by a finder":
        (packages / "__editable___shop_finder.py").write_text(f"MAPPING = {{'shop': '{repo.root}/src/shop'}}")
    else:
        (packages / "shop.pth").write_text(f"{repo.root}/src\n")
    if how in ("on PATH", "by a finder"):
        monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
    with opened(repo) as place:
        place.check_out(commit)
        command = [f"{venv}/bin/python", "-c", "import shop"]
        variables = place.variables(command if how == "in the command" else ())
        assert subprocess.check_output(command, env=os.environ | variables) == b"tested\n"


def test_an_editable_install_made_there_is_pointed_back(repo):
    with opened(repo) as place:
        pointer = repo.write(".venv/lib/python3.11/site-packages/shop.pth", f"{place.folder}/src\n")
    assert pointer.read_text() == f"{repo.root}/src\n"

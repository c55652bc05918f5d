"""`prune` and `restore` give back every byte, mode and link, also when killed or when the disk is full.

Each fault is tried at a few steps. `EVERY_STEP=1` tries all of them, and `SEEDS="7 12"` runs other seeds.
"""

import os
import random
import stat
import subprocess
from contextlib import contextmanager, suppress

import pytest

from support.preload import import_everything
from support.random_worktrees import FATES, KINDS, World, run_command
from support.saved import collect_garbage, snapshot
from tipstaff.tidy.walking import folders_above

GIVEN_SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "").split()]
SEEDS, FAULTY_SEEDS = GIVEN_SEEDS or range(6), GIVEN_SEEDS or range(3)
PRUNED_SEEDS = [seed for seed in FAULTY_SEEDS if FATES[seed % len(FATES)] != "wiped"]
SAMPLES = {"killed": 2, "full": 1, "full once": 1}
"""At how many steps each fault is tried."""
EVERY_STEP = bool(os.environ.get("EVERY_STEP"))
RESTORING = ["restore", "work"]
PAGE = 4096


@pytest.fixture(scope="module", autouse=True)
def _quick_forks():
    import_everything()


def new_world(tmp_path, seed):
    return World(tmp_path / "disk/world", seed)


def steps_to_try(world, arguments, tmp_path, fault):
    """Counts the steps of an undisturbed run, and yields some with the world put back each time."""
    world.keep_copy(tmp_path / "copy")
    steps = range(1, run_command(world, arguments)[2] + 1)
    chosen = steps if EVERY_STEP else random.Random(f"{world.fate} {fault}").sample(steps, SAMPLES[fault])
    for step in chosen:
        world.put_back()
        yield step
    print(f"{arguments[0]}, {world.fate}, {fault}: {len(chosen)} of {len(steps)} steps")


def disturbed(world, arguments, fault="", step=0):
    code, said, _ = run_command(world, arguments, fault, step)
    assert code in ((-9, 0) if fault == "killed" else (0, 12)), (step, said)
    return code


def check_restores(world, step=None):
    code, said, _ = run_command(world, RESTORING)
    assert code == 0, (step, said)
    check_is_back(world, step)


def check_is_back(world, step=None):
    assert world.state() == world.expected, step
    assert world.repo.git("status", "--short") == "", step
    assert not list(world.folder.rglob(".pruning-*")), step


def check_nothing_is_lost(world, step):
    """Whatever a disturbed `prune` left, either command leads on from there."""
    if step % 2 and run_command(world, ["restore", "--json"])[1]:
        check_restores(world, step)
    code, said, _ = run_command(world, world.pruning)
    is_gone_already = world.fate == "named" and code == 2
    assert (code == 0 or is_gone_already) and not world.tree.root.exists(), (step, said)
    collect_garbage(world.repo)
    check_restores(world, step)


def check_is_whole_and_private(world, step):
    """Each file so far is a whole saved or committed one, and no more open than it was."""
    expected = world.expected[0]
    found = snapshot(world.tree.root) if world.tree.root.exists() else {}
    committed = (b"start\n", b"work\n", b"committed\n")
    for path, (kind, mode, content) in found.items():
        if path.startswith("gone") or (path == "shared/both.txt" and content in committed):
            continue
        assert path in expected and (kind, content) == expected[path][::2], (step, path)
        for it in (path, *folders_above(path)):
            assert not found[it][1] & ~expected[it][1] & (stat.S_IRGRP | stat.S_IROTH), (step, it, mode)
    assert not (world.repo.root / ".git/tipstaff/saved").stat().st_mode & 0o077


@pytest.mark.parametrize("seed", SEEDS)
def test_everything_comes_back(tmp_path, seed):
    world = new_world(tmp_path, seed)
    world.lose()
    check_restores(world)
    assert "already in place" in run_command(world, RESTORING)[1]
    check_is_back(world)
    secret = world.tree.git("hash-object", ".env")
    assert secret not in world.repo.git("cat-file", "--batch-check", "--batch-all-objects")


def test_the_seeds_make_every_kind_of_file(tmp_path):
    worlds = [World(tmp_path / str(seed), seed) for seed in range(3)]
    assert set().union(*(it.kinds for it in worlds)) == {*KINDS, "repository"}
    found = [(path, *it) for world in worlds for path, it in world.expected[0].items()]
    assert any(kind == "folder" and not mode & 0o200 for _, kind, mode, _ in found)
    assert any(not path.isprintable() for path, *_ in found)


@pytest.mark.parametrize("fault", SAMPLES)
@pytest.mark.parametrize("seed", PRUNED_SEEDS)
def test_a_disturbed_prune_loses_nothing(tmp_path, seed, fault):
    world = new_world(tmp_path, seed)
    for step in steps_to_try(world, world.pruning, tmp_path, fault):
        disturbed(world, world.pruning, fault, step)
        check_nothing_is_lost(world, step)


@pytest.mark.parametrize("fault", SAMPLES)
@pytest.mark.parametrize("seed", FAULTY_SEEDS)
def test_a_disturbed_restore_is_finished_by_the_next(tmp_path, seed, fault):
    world = new_world(tmp_path, seed)
    world.lose()
    for step in steps_to_try(world, RESTORING, tmp_path, fault):
        if disturbed(world, RESTORING, fault, step) == 0:
            check_is_back(world, step)
        check_is_whole_and_private(world, step)
        check_restores(world, step)
        assert not (world.repo.root / ".git/tipstaff/saved/restoring/scratch").exists()


@contextmanager
def small_disk(folder):
    folder.mkdir(parents=True)
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], capture_output=True
    ).returncode:
        pytest.skip("mounting is not allowed here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, free_pages):
    with open(disk / "filler", "wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(64 * PAGE))
        filler.truncate(filler.tell() - free_pages * PAGE)
    yield
    (disk / "filler").unlink()


@pytest.mark.parametrize("seed", GIVEN_SEEDS or (1, 2))
def test_on_a_disk_that_is_really_full(tmp_path, seed):
    with small_disk(tmp_path / "disk") as disk:
        world = new_world(tmp_path, seed)
        for arguments in ([] if world.fate == "wiped" else [world.pruning]) + [RESTORING]:
            if arguments == RESTORING:
                world.lose()
            world.keep_copy(tmp_path / f"before {arguments[0]}")
            failures = 0
            for pages in range(2000) if EVERY_STEP else (0, 4, 16):
                with filled(disk, pages):
                    code = disturbed(world, arguments, step=pages)
                if arguments == RESTORING:
                    check_is_whole_and_private(world, pages)
                    check_restores(world, pages)
                else:
                    check_nothing_is_lost(world, pages)
                world.put_back()
                if code == 0:
                    break
                failures += 1
            assert failures
            print(f"{arguments[0]}, {world.fate}, really full: {failures} sizes")


def test_a_worktree_on_another_file_system(tmp_path):
    world = new_world(tmp_path, 1)
    world.lose()
    with small_disk(tmp_path / "other") as disk:
        arguments = [*RESTORING, "--to", str(disk / "tree")]
        for step in range(40, 2000, 1 if EVERY_STEP else 25):
            if (code := disturbed(world, arguments, "killed", step)) == 0:
                break
        assert code == 0 and snapshot(disk / "tree") == world.expected[0]

"""A cache never changes an answer."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from support.pack import BROKEN_RECORD, RECORDS, add_rule, record
from support.sandbox import NOW, PROJECT
from tipstaff.errors import ParseError
from tipstaff.git.trees import Folder
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.parsed_files import parse_files


@pytest.fixture
def busy(repo, monkeypatch):
    """A repository with something in each of the engine's caches."""
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    repo.policy("knowledge: {candidates_max_files: 1, candidate_max_age_minutes: 99999}\n")
    add_rule(repo, "mine", 'yield Finding(kind="odd", subject="it", message="is odd")')
    repo.write(".ai/repo/waivers.yaml", "waivers:\n- {fingerprint: abcd, reason: old, until: 2099-01-01}\n")
    for name in ("one", "two"):
        repo.write(f"{RECORDS}/{name}.md", record(name))
    repo.write(f"{RECORDS}/bad.md", BROKEN_RECORD)
    repo.commit(at=NOW)
    return repo


def folder(repo):
    return repo.root / ".git/tipstaff-cache"


def answer(repo):
    run = repo.doctor()
    return run.code, run.out, run.err


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (".ai/repo/policy.yaml", "files: 1", "files: 9"),
        (".ai/repo/rules/mine.md", "blocking", "advisory"),
        (".ai/repo/validators/mine.py", "is odd", "is off"),
        (".ai/repo/waivers.yaml", "abcd", "dcba"),
        (f"{RECORDS}/one.md", "id: one", "id: eno"),
    ],
)
def test_an_edit_that_keeps_size_and_timestamp_is_seen(busy, path, old, new):
    before = answer(busy)
    file = busy.root / path
    status = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size
    warm = answer(busy)
    shutil.rmtree(folder(busy))
    assert before != warm == answer(busy)


def flip_a_bit(content):
    place = random.Random(0).randrange(len(content) // 2, len(content))
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize("damage", [bytes, lambda c: b"", lambda c: c[:-3], lambda c: c + b"x", flip_a_bit])
def test_a_warm_or_damaged_cache_gives_the_cold_answer(busy, damage):
    cold = answer(busy)
    files = [file for file in folder(busy).rglob("*") if file.is_file()]
    assert len(files) >= 5
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    assert answer(busy) == cold


def test_a_cache_that_cannot_be_written_gives_the_same_answer(busy):
    # Permissions do not stop root, but a folder in a file's place, or the reverse, does.
    cold = answer(busy)
    for file in [file for file in folder(busy).iterdir() if file.is_file()]:
        file.unlink()
        file.mkdir()
    folder(busy).chmod(0o555)
    assert answer(busy) == cold
    folder(busy).chmod(0o755)
    shutil.rmtree(folder(busy))
    folder(busy).write_text("")
    assert answer(busy) == cold


def test_an_upgrade_that_keeps_the_version_number_drops_the_cache(busy, tmp_path):
    copy = tmp_path / "installed"
    for name in ("tipstaff", "rules", "validators"):
        shutil.copytree(PROJECT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PROJECT / "policy.yaml", copy)

    def title():
        command = [sys.executable, "-B", "-m", "tipstaff", "-C", busy.root, "rules", "show", "mine"]
        return subprocess.run(command, cwd=copy, capture_output=True, text=True).stdout.splitlines()[0]

    assert title() == "project.mine@1: It holds"
    parser = copy / "tipstaff/engine/rule_file.py"
    parser.write_text(parser.read_text().replace('title=fields["title"]', 'title=fields["class"]'))
    assert title() == "project.mine@1: blocking"


def test_a_value_is_computed_once_for_a_key(tmp_path):
    values = iter([1, 2])
    cache = Cache(str(tmp_path))
    assert [cache.memo("count", key, int, lambda: next(values)) for key in "aabb"] == [1, 1, 2, 2]


def test_many_new_files_are_parsed_on_every_core_as_they_are_one_by_one(tmp_path):
    def parse(content):
        if content.endswith(b"7"):
            raise ParseError("ends in 7", 3)
        # The cache cannot hold half a character.
        return "\udc80" if content == b"11" else content.decode()

    paths = [str(number) for number in range(500)]
    for path in paths:
        (tmp_path / path).write_text(str(int(path) % 450))

    def parsed(cache, paths):
        found = parse_files(cache, "numbers", Folder(str(tmp_path)), paths, str, parse)
        return [(path, it if isinstance(it, str) else it.message) for path, it in found.items()]

    cache = Cache(str(tmp_path / "cache"))
    one_by_one = [row for path in paths for row in parsed(Cache(None), [path])]
    assert one_by_one[456:458] == [("456", "6"), ("457", "457:3: ends in 7")]
    assert parsed(cache, paths) == parsed(cache, paths) == one_by_one

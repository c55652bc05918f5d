"""Partial clones, paths that are not UTF-8, full outputs and huge files."""

import io
import os
import subprocess
import tracemalloc

import pytest

from support.fleet import Fleet
from support.sandbox import TIPSTAFF
from tipstaff.engine.incoming import check_commit
from tipstaff.errors import ParseError
from tipstaff.formats.jsonl import numbered_lines
from tipstaff.git.trees import Index


def peak_bytes(step):
    tracemalloc.start()
    try:
        step()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_in_a_sparse_partial_clone_the_hook_fetches_nothing_and_act_gets_its_policy(fleet, monkeypatch):
    fleet.configure(max_actions_per_hour=1)
    fleet.write(".beads/issues.jsonl", '{"id": "web-1", "status": "open"}')
    fleet.commit()
    fleet.git("config", "uploadpack.allowFilter", "true")
    fleet.git("clone", "--quiet", "--filter=blob:none", "--sparse", f"file://{fleet.root}", "../sparse")
    clone = Fleet(fleet.root.with_name("sparse"))
    monkeypatch.chdir(clone.root)
    clone.write(".ai/repo/knowledge/candidates/new.md", "no front matter")
    objects = clone.git("count-objects", "-v")
    result = check_commit(clone.context("watch"), ())
    assert (result.exit_code, clone.git("count-objects", "-v")) == (0, objects)
    assert {"configuration_not_fetched", "source_skipped"} <= {finding.kind for finding in result.findings}
    clone.git("add", "--sparse", ".ai")
    assert check_commit(clone.context("watch"), ()).exit_code == 11
    clone.burning("t-1", tokens=400_000)
    clone.burning("t-2")
    assert clone.cycle(15) == ["done stop_task t-1", "deferred stop_task t-2"]


def test_act_works_where_the_path_is_not_utf8(tmp_path, monkeypatch):
    odd = Fleet(tmp_path / os.fsdecode(b"caf\xe9"))
    monkeypatch.chdir(odd.root)
    monkeypatch.setenv("TIPSTAFF_TRUST", "1")
    odd.configure(commands={"stop_task": ["true"]})
    odd.burning("t-1")
    assert odd.cycle(0) == ["done stop_task t-1"]
    assert odd.undo(odd.audit()[0].id) == ["done start_task t-1"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_output_does_not_end_the_cycle(fleet):
    fleet.burning("t-1")
    fleet.burning("t-2")
    fleet.save()
    with open("/dev/full", "w") as full:
        assert subprocess.run([TIPSTAFF, "act", "--apply"], stdout=full, stderr=full).returncode == 12
    assert set(fleet.states().values()) == {"stopped"}


def test_a_staged_file_is_refused_by_its_size_before_it_is_read(repo):
    repo.write("big.md", bytes(8 << 20))
    repo.git("add", "big.md")
    index = Index(repo.context().repo)

    def read():
        with pytest.raises(ParseError, match="larger than the limit of 1 MB"):
            index.read("big.md", 1 << 20)

    assert peak_bytes(read) < 1 << 20


def test_one_line_of_utf16_takes_no_more_memory_than_it_needs():
    lines = []
    assert peak_bytes(lambda: lines.extend(numbered_lines(io.BytesIO("{}".encode("utf-16"))))) < 1 << 20
    assert lines == [(1, b"{}")]

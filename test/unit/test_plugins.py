import sys

import pytest

from support.plugin import CROWDED, write_plugin
from tipstaff.engine.check import check
from tipstaff.errors import Refused
from tipstaff.views.approval import approvals

CODE, RULE = "tipstaff_board/__init__.py", "tipstaff_board/rules/crowded-board.md"


@pytest.fixture
def edit(repo, tmp_path, monkeypatch):
    """Installs the manual's plug-in, and gives a way to change its files."""
    site = write_plugin(tmp_path / "site")
    (about := site / "tipstaff_board-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: tipstaff-board\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[tipstaff]\nboard = tipstaff_board:PLUGIN\n")
    monkeypatch.syspath_prepend(site)
    repo.write("BOARD", CROWDED)

    def replace(name, old, new):
        assert old in (site / name).read_text()
        (site / name).write_text((site / name).read_text().replace(old, new))

    yield replace
    sys.modules.pop("tipstaff_board", None)


def troubles(context):
    return [it for it in check(context).findings if it.level in ("ERROR", "FAIL", "DRIFT", "WARN")]


def test_its_source_record_rule_and_keys_work(repo, edit):
    assert [(it.rule, it.subject) for it in troubles(repo.context())] == [("board.crowded-board@1", "board")]
    repo.policy("sources: {board: {most_doing: 3}}")
    assert troubles(repo.context()) == []
    repo.policy("sources: {board: {most_dong: 3}}")
    assert "did you mean most_doing?" in troubles(repo.context())[0].message


@pytest.mark.parametrize(("reach", "read"), [("tree", True), ("local", False)])
def test_watch_reads_only_a_source_in_the_tree(repo, edit, reach, read):
    edit(CODE, '"tree", detect', f'"{reach}", detect')
    repo.write("BOARD", "nonsense\n")
    assert bool(troubles(repo.context("watch"))) is read


def test_a_source_on_the_network_is_skipped_offline(repo, edit):
    edit(CODE, '"tree", detect', '"network", detect')
    findings = check(repo.context(offline=True)).findings
    assert [it.subject for it in findings if it.kind == "source_skipped"] == ["board"]


def test_only_a_declared_key_can_be_trusted(repo, edit):
    edit(CODE, 'Setting("BOARD")', 'Setting("BOARD", needs_trust=True)')
    repo.policy("sources: {board: {path: OTHER}}")
    context = repo.context()
    with pytest.raises(Refused):
        context.trusted("sources.board.path")
    context.trust.grant((it.name, it.value) for it in approvals(context, "work tree"))
    assert repo.context().trusted("sources.board.path") == "OTHER"
    with pytest.raises(LookupError):
        context.trusted("sources.board.most_doing")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (CODE, "import os", "import a_package_that_is_not_there"),
        (CODE, "import os", "raise SystemExit(0)"),
        (CODE, "import os", "not Python at all"),
        (CODE, "PLUGIN =", "OTHER ="),
        (CODE, "PLUGIN =", "PLUGIN = 3; OTHER ="),
        (CODE, 'SourceSpec("board"', 'SourceSpec("beads"'),
        (CODE, '"tree"', '"everywhere"'),
        (CODE, "Setting(2)", "2"),
        (CODE, "Setting(2)", "Setting(object())"),
        (CODE, '{"doing": doing}', '{"work": doing}'),
        (CODE, "os.path.dirname(__file__)", "'nowhere'"),
        (CODE, "    path = context", "    1 / 0\n    path = context"),
        (CODE, "        return reading", "        return 3"),
        (RULE, "class: advisory", "class: [unclosed"),
        (RULE, "board.crowded-board", "tipstaff.rule-wiring"),
        (RULE, "class: advisory", "class: advisory\ndepends_on: [nothing]"),
    ],
)
def test_a_broken_plugin_is_one_error_that_names_it(repo, edit, name, old, new):
    edit(name, old, new)
    repo.policy("sources: {board: {most_doing: 9}}\nrules: {crowded-board: {class: blocking}}")
    (error,) = troubles(repo.context())
    assert error.level == "ERROR"
    assert "the plug-in board" in error.message

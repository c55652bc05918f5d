"""What holds of every verb, and of the files around them."""

import ast
from pathlib import Path

import pytest

from tipstaff import act
from tipstaff.act.verbs import VERBS
from tipstaff.model import finding

ACT = Path(act.__file__).parent


def nodes(kind):
    for path in ACT.rglob("*.py"):
        found = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, kind)]
        yield from ((path.relative_to(ACT), node) for node in found)


def test_a_rule_can_name_every_verb_but_those_on_projects():
    assert VERBS.keys() - {"pause_project", "activate_project"} == set(finding.VERB_NAMES)


@pytest.mark.parametrize("name", sorted(VERBS.keys() - {"redeploy"}))
def test_a_verbs_reverse_is_reversed_by_it(name):
    assert VERBS[VERBS[name].reverse].reverse == name


def test_only_the_verbs_spell_their_names():
    assert {path.parts[0] for path, node in nodes(ast.Constant) if node.value in VERBS} == {"verbs"}


def test_only_the_executor_calls_a_verbs_change_or_a_command():
    def callers(name):
        calls = nodes(ast.Call)
        return {str(path) for path, node in calls if ast.unparse(node.func).rpartition(".")[2] == name}

    assert callers("change") == callers("run_command") == {"executor.py"}
    assert callers("change_source") == {"executor.py", "recovery.py"}

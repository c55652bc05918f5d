"""docs/writing-a-rule.md, docs/records.md and docs/policy.md say what the code does."""

import ast
import json
import re
from typing import get_args, get_type_hints

import pytest
from msgspec import Struct

import tipstaff.api
from support.pack import REGISTRY
from support.sandbox import PROJECT
from tipstaff.workspace.policy import VARIABLES
from tipstaff.workspace.trust import guarded_keys

RULE_PAGE = (PROJECT / "docs/writing-a-rule.md").read_text()
FIELD_TABLES, NAME_TABLE = (PROJECT / "docs/records.md").read_text().split("## The names in")
POLICY_PAGE = (PROJECT / "docs/policy.md").read_text()


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


def test_the_example_rule_finds_unowned_work(repo):
    repo.write(".ai/repo/rules/owned-work.md", block(RULE_PAGE, "markdown"))
    repo.write(".ai/repo/validators/owned_work.py", block(RULE_PAGE, "python"))
    repo.policy(block(POLICY_PAGE, "yaml"))
    running = {"status": "in_progress", "updated_at": "2026-06-01T09:00:00Z"}
    rows = [running | {"id": "bd-1"}, running | {"id": "bd-2", "assignee": "ada"}]
    repo.write(".beads/issues.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    (finding,) = repo.doctor(expect=0, env={"TIPSTAFF_TRUST": "1"}).of("unowned_work")
    assert (finding["subject"], finding["message"]) == ("bd-1", "running for 3 h with no owner")


def rows_of(page):
    """Gives the names in the first two cells of each row. An empty first cell continues the row above."""
    names = {}
    for first, second in re.findall(r"(?m)^\| (?:`([\w.]+)` )?\| ([^|]*)\|", page):
        names.setdefault(first or next(reversed(names)), []).extend(re.findall(r"`([\w.]+)`", second))
    return names


def types_within(hint, found):
    if isinstance(hint, type) and issubclass(hint, Struct) and hint not in found:
        found.append(hint)
        for field in get_type_hints(hint).values():
            types_within(field, found)
    for argument in get_args(hint):
        types_within(argument, found)
    return found


def type_of(record):
    """Gives what a record's loader returns. Its module may import that type only for mypy."""
    return get_type_hints(REGISTRY.records[record].load, localns=vars(tipstaff.api)).get("return")


def test_every_record_is_listed_with_its_type():
    listed = rows_of(RULE_PAGE.partition("### Records")[2].partition("###")[0])
    assert listed.keys() == REGISTRY.records.keys()
    for record in listed.keys() - {"now", "policy"}:
        (dotted,) = listed[record]
        kind = (get_args(type_of(record)) or [type_of(record)])[-1]
        assert f"tipstaff.model.{dotted}" == f"{kind.__module__}.{kind.__name__}"


def test_every_type_within_a_record_has_its_fields_listed():
    found = []
    for record in REGISTRY.records:
        types_within(type_of(record), found)
    assert tipstaff.api.Step in found
    assert {kind.__name__ for kind in found} - rows_of(FIELD_TABLES).keys() == set()


@pytest.mark.parametrize(("name", "listed"), rows_of(FIELD_TABLES).items())
def test_the_listed_fields_are_those_of_the_type(name, listed):
    kind = getattr(tipstaff.api, name)
    inherited = getattr(kind.__base__, "__struct_fields__", ())
    fields = {field for field in kind.__struct_fields__ if field[0] != "_" and field not in inherited}
    assert fields - set(listed) == set()
    assert [field for field in listed if not hasattr(kind, field)] == []


def test_the_listed_names_are_those_of_the_api():
    imports = ast.parse((PROJECT / "tipstaff/api.py").read_text()).body
    imported = {
        node.module.removeprefix("tipstaff."): [it.asname or it.name for it in node.names]
        for node in imports
        if isinstance(node, ast.ImportFrom)
    }
    assert rows_of(NAME_TABLE) == imported
    assert sorted(tipstaff.api.__all__) == sorted(name for names in imported.values() for name in names)


def test_every_variable_and_guarded_key_is_listed():
    rows = [f"| `{name.removeprefix('MAC_JUDGEMENT_')}` | `{key}` |" for name, key in VARIABLES.items()]
    assert [row for row in rows if row not in POLICY_PAGE] == []
    assert [
        key for key in guarded_keys(REGISTRY) if f"`{key}`" not in POLICY_PAGE.partition("## Trust")[2]
    ] == []

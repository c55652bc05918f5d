"""Writes the first version of a repository's policy, or of one of its rules. Never overwrites a byte."""

import keyword
import os
import re
from contextlib import suppress
from typing import Any

from tipstaff.engine.policy_edit import with_proposal
from tipstaff.engine.rule_set import load_rules
from tipstaff.errors import BadInput, Unavailable
from tipstaff.formats.files import read_bytes, write_atomically
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder
from tipstaff.verify.proposal_parts import Proposal
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_POLICY, OWN_RULES, OWN_VALIDATORS
from tipstaff.workspace.policy import read_policy_file

_CASES = "test/cases"
_NAME = r"(?:(?P<space>[a-z][a-z0-9-]{0,39})\.)?(?P<name>[a-z][a-z0-9-]{0,79})"
_NAMES_IN_THE_TEMPLATE = ("command",)


def create_policy(context: Context) -> None:
    shipped = context.shipped_policy
    _create(context.repo, {OWN_POLICY: _render("policy.yaml", shipped["knowledge"] | shipped["judgement"])})


def add_proposal(repo: Repo, path: str, proposal: Proposal) -> bool:
    """Adds a test command to a policy, and says whether that could be done."""
    with suppress(BadInput, Unavailable):
        if edited := with_proposal(read_policy_file(Folder(repo.root), path), proposal):
            write_atomically(repo.path_to_write(path), edited)
            return True
    return False


def create_rule(context: Context, wanted: str) -> dict[str, str]:
    """Writes a new rule's three files. Gives its `id`, and the paths of `rule`, `validator` and `case`."""
    parts = re.fullmatch(_NAME, re.sub("[_ ]", "-", wanted.lower()))
    if not parts:
        raise BadInput(
            f"{wanted!r} cannot name a rule: use letters, digits and hyphens, such as no-leftovers"
        )
    name, function = parts["name"], parts["name"].replace("-", "_")
    if keyword.iskeyword(function) or function in _NAMES_IN_THE_TEMPLATE:
        raise BadInput(f"{name} cannot name the validator's function: choose a longer name")
    if taken := next((rule for rule in load_rules(context).rules if rule.answers_to(name)), None):
        raise BadInput(f"{taken.id} already has that name ({taken.path})", fix="choose another")
    numbers = (re.match(r"[0-9]+", os.path.basename(path)) for path in context.tree.files(_CASES))
    number = max((int(found[0]) for found in numbers if found), default=0) + 1
    made = {
        "id": f"{parts['space'] or 'project'}.{name}",
        "rule": f"{OWN_RULES}/project/{name}.md",
        "validator": f"{OWN_VALIDATORS}/project/{function}.py",
        "case": f"{_CASES}/{number:03}_{function}.bats",
    }
    values = made | {"name": name, "function": function}
    templates = {"rule": "rule.md", "validator": "validator.py", "case": "case.bats"}
    _create(context.repo, {made[part]: _render(template, values) for part, template in templates.items()})
    return made


def _render(template: str, values: dict[str, Any]) -> str:
    text = read_bytes(os.path.join(os.path.dirname(__file__), "templates", f"{template}.in")).decode()
    return re.sub(r"%\{(\w+)\}", lambda slot: str(values[slot[1]]), text)


def _create(repo: Repo, texts: dict[str, str]) -> None:
    if existing := next((path for path in texts if os.path.lexists(repo.path(path))), None):
        raise BadInput(f"{existing} already exists; nothing was written")
    for path, text in [(repo.path_to_write(path), text) for path, text in texts.items()]:
        write_atomically(path, text.encode())

"""Texts for a repository's own rules, validators and knowledge records."""

from tipstaff.engine.plugins import load_registry
from tipstaff.workspace.cache import Cache

RECORDS = ".ai/repo/knowledge/candidates"
BROKEN_RECORD = "---\nid: [unclosed\n---\n"


def rule(name, rule_class="blocking", commands="doctor, watch"):
    return (
        f"---\nid: project.{name}\nversion: 1\ntitle: It holds\nstatus: active\nclass: {rule_class}\n"
        f"x-tipstaff:\n  validator: {name}\n  enforced_by: [{commands}]\n---\nWhy.\n"
    )


def add_rule(repo, name, *statements, needs="", **rule_options):
    repo.write(f".ai/repo/rules/{name}.md", rule(name, **rule_options))
    body = "".join(f"    {statement}\n" for statement in statements)
    repo.write(f".ai/repo/validators/{name}.py", f"from tipstaff.api import *\ndef {name}({needs}):\n{body}")


def record(name, status="candidate"):
    return (
        f"---\nschema: knowledge/v1\nid: {name}\nkind: knowledge\ntitle: A fact\ndescription: It is so.\n"
        f"date: 2026-05-30\nclass: fact\nstatus: {status}\nepistemics: observed\n---\n"
    )


REGISTRY = load_registry(Cache(None))

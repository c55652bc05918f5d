"""Reads one rule file."""

from tipstaff.errors import ParseError
from tipstaff.formats.shape import COUNT, TEXT, TEXTS, Problem, Shape, conform, list_of, one_of, section
from tipstaff.formats.yaml import parse_front_matter
from tipstaff.model.finding import VERB_NAMES
from tipstaff.model.rule import COMMANDS, Rule

_NAME = TEXT | {"pattern": r"^[A-Za-z_][A-Za-z0-9_]*$", "description": "the name of a Python function"}
_BLOCK: dict[str, Shape] = {
    "validator": _NAME,
    "category": TEXT,
    "enforced_by": list_of(one_of(*COMMANDS)),
    "exit_code": COUNT,
    "may": list_of(one_of(*VERB_NAMES)),
    "claims": TEXTS,
    "tests": TEXTS,
    "policy_key": TEXT,
    "reviewed_because": TEXT,
}
RULE_SHAPE = section(
    {
        "id": TEXT | {"pattern": r"^[^\s@]+$", "description": "a name without spaces or @"},
        "version": COUNT,
        "kind": one_of("rule"),
        "title": TEXT,
        "description": TEXT,
        "statement": TEXT,
        "status": one_of("active", "deprecated"),
        "class": one_of("blocking", "advisory"),
        "depends_on": list_of(TEXT | {"pattern": r"^[^\s@]+(@[0-9]+)?$", "description": "id@version"}),
        "tags": TEXTS,
        "x-tipstaff": section(_BLOCK),
        # majordomus has commands and keys that we lack.
        "x-majordomus": {"type": "object", "properties": _BLOCK | {"enforced_by": TEXTS, "validator": TEXT}},
    },
    required=("id", "version", "title", "status", "class"),
    shared=True,
)


def parse_rule(content: bytes) -> Rule | None:
    """Parses a rule's file. Gives None for one of majordomus's context documents."""
    document = parse_front_matter(content)
    if document is None:
        raise ParseError("a rule starts with front matter between two `---` lines")
    if document.data.get("kind") == "context":
        return None
    problems: list[Problem] = []
    fields = conform(document.data, RULE_SHAPE, problems)
    if problems:
        raise ParseError("; ".join(p.cause for p in problems), document.line_of(problems[0].key))
    block_name = next((name for name in ("x-tipstaff", "x-majordomus") if name in fields), "")
    block = fields.get(block_name, {})
    commands = tuple(block.get("enforced_by", ("doctor",)))
    return Rule(
        id=fields["id"],
        version=fields["version"],
        title=fields["title"],
        description=fields.get("description", ""),
        statement=fields.get("statement", ""),
        deprecated=fields["status"] == "deprecated",
        blocking=fields["class"] == "blocking",
        declared_blocking=fields["class"] == "blocking",
        depends_on=tuple(fields.get("depends_on", ())),
        tags=tuple(fields.get("tags", ())),
        body=document.body,
        block=block_name,
        validator=block.get("validator", ""),
        category=block.get("category", "project"),
        enforced_by=commands,
        declared_commands=commands,
        may=tuple(block.get("may", ())),
        tests=tuple(block.get("tests", ())),
        declared_exit_code=block.get("exit_code"),
        lines=document.lines,
    )

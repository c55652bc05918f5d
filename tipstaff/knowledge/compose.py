"""The text of new records, in the plain YAML that majordomus reads."""

import re
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from tipstaff.model.wording import printable, shortened

_LONGEST_LINE = 500
# What any YAML reader takes for text: it has a digit, or a mark, after its first letter.
_NEEDS_NO_QUOTES = re.compile(r"[a-z]+[-:/][\w./-]*\w", re.ASCII)


class Draft(Struct, kw_only=True):
    """A candidate that is not written yet."""

    id: str
    record_class: str
    statement: str
    description: str
    epistemics: str
    happened_at: datetime
    tag: str
    about: str = ""
    references: list[str] = []
    evidence: list[str] = []
    """Lines for the body."""


def candidate_text(draft: Draft) -> str:
    title = one_line(draft.statement)
    header = [
        "schema: knowledge/v1",
        f"id: {draft.id}",
        "kind: knowledge",
        f"class: {draft.record_class}",
        f"title: {quoted(title)}",
        f"description: {quoted(draft.description)}",
        "status: candidate",
        f"epistemics: {draft.epistemics}",
        f"date: {draft.happened_at.date().isoformat()}",
        *listing("tags", ["derived", draft.tag], plain=True),
        *([f"about: {quoted(draft.about)}"] if draft.about else []),
    ]
    if draft.references:
        header += ["provenance:", "  origin: extracted"]
        header += [f"  {line}" for line in listing("derived_from", draft.references)]
    body = [f"# {title}", prose(draft.description)]
    if prose(draft.statement) != prose(title):
        body.append(prose(draft.statement))
    if draft.evidence:
        body += ["# Evidence", "\n".join(f"- {one_line(item)}" for item in draft.evidence)]
    return document(header, "\n" + "\n\n".join(body) + "\n")


def document(header: list[str], body: str) -> str:
    return "\n".join(["---", *header, "---", body])


def listing(key: str, items: Iterable[str], plain: bool = False) -> list[str]:
    lines = [f"  - {item if plain else scalar(item)}" for item in dict.fromkeys(items)]
    return [f"{key}:", *lines] if lines else [f"{key}: []"]


def scalar(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else quoted(text)


def quoted(text: str) -> str:
    escaped = one_line(text).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def one_line(text: str) -> str:
    return shortened(printable(" ".join(text.split())), _LONGEST_LINE)


def printable_lines(text: str) -> str:
    """Spells out the control characters in someone's text, and keeps its lines."""
    return "\n".join(printable(line.expandtabs(4).rstrip()) for line in text.strip().splitlines())


def prose(text: str) -> str:
    """Escapes someone's text for a record's body, where it must not open a section of its own."""
    return re.sub(r"(?m)^(?=#+( |$))", r"\\", printable_lines(text))

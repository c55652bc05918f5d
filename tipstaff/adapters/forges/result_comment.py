"""The text of the one comment that holds a pull request's results, in a section for each command."""

import re
from collections.abc import Iterable

from msgspec import Struct

from tipstaff.adapters.forges.plain_text import as_code_block
from tipstaff.model.posts import Post

MARKER = "<!-- tipstaff: results -->"
_HEADER = re.compile(r"(?m)^<!-- (tipstaff/\w+) ([0-9a-f]+) (\S+) -->$")
_LONGEST_DETAILS = 8000
"""Characters. Every one may be spelt out as ten, and GitHub takes 65,536 for both sections."""
_LONGEST_BLOCK = 30_000


class Section(Struct, frozen=True):
    context: str
    commit: str
    began: str
    """When its run began, in a form that sorts as text."""
    text: str


def section_of(post: Post, began: str) -> Section:
    text = f"**{post.context}** on {post.commit}: {post.summary}"
    if details := "\n".join(post.details):
        room = _LONGEST_DETAILS
        while len(block := as_code_block(_cut(details, room))) > _LONGEST_BLOCK:
            room //= 2
        text += f"\n\n{block}"
    return Section(post.context, post.commit, began, text)


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}\n(cut short)"


def sections_in(body: str) -> list[Section]:
    # An edit in the browser changes the line endings.
    _, *parts = _HEADER.split(body.replace("\r\n", "\n"))
    rows = (parts[at : at + 4] for at in range(0, len(parts), 4))
    return [Section(context, commit, began, text.strip()) for context, commit, began, text in rows]


def newest_sections(sections: Iterable[Section], head: str) -> list[Section]:
    """Keeps one for each command: that about the pull request's head, and then the one begun last."""
    ordered = sorted(sections, key=lambda section: (section.commit == head, section.began))
    newest = {section.context: section for section in ordered}
    # The tests come before the judge.
    return [newest[context] for context in sorted(newest, reverse=True)]


def comment_body(sections: Iterable[Section]) -> str:
    parts = (f"<!-- {it.context} {it.commit} {it.began} -->\n\n{it.text}" for it in sections)
    return "\n\n".join([MARKER, *parts])

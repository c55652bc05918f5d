"""The one test for a revert by its words. `landing/losses.py` goes by what a commit does to files."""

import re

from msgspec import Struct

_NAMED = r"(?i)\breverts?(?: commit)? ([0-9a-f]{7,64})\b"
# As git, Conventional Commits and GitHub's branch for a revert put it.
_FORM = r'(?i)\s*revert(?:\s+"(.*)"|\s+"|(?:\(.*?\))?!?: *(.*)|\(|-\d+-)'
_WORDS = r"(?i)\b(revert|roll(ed|ing)? ?(it )?back|back(ed|ing)? ?(it )?out\b|undo)"
_NUMBER = r"( \(#\d+\))+$"


class Revert(Struct, frozen=True):
    """What a message says that it takes back."""

    is_sure: bool
    """False if it only has a word for reverting, as "Add an undo button" does."""
    subject: str = ""
    """The one that it quotes, without a forge's number."""
    commits: tuple[str, ...] = ()
    """The ids that it names, which may be short."""
    leads: bool = False
    """Whether the subject begins with the word, as "Revert the tracker" does."""
    repeats: bool = False
    """Whether it has a tool's form, which repeats the title or the branch of the work that it takes back."""


def read_revert(subject: str, body: str = "") -> Revert | None:
    """Reads a commit's message, a title or a branch's name. None if it says nothing of a revert."""
    text = f"{subject}\n{body}"
    lowered = text.lower()
    # Every subject of a long history comes through here.
    if "revert" not in lowered and "back" not in lowered and "undo" not in lowered:
        return None
    commits = tuple(re.findall(_NAMED, text))
    if form := re.match(_FORM, subject):
        return Revert(True, plain_subject(form[1] or form[2] or ""), commits, leads=True, repeats=True)
    if commits or re.search(_WORDS, subject):
        return Revert(bool(commits), "", commits, leads=lowered.startswith("revert"))
    return None


def plain_subject(subject: str) -> str:
    """Drops the number that a forge adds to a squash."""
    return re.sub(_NUMBER, "", subject) if subject.endswith(")") else subject

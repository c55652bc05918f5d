"""Who owns a pull request: its title, its branch and its `Task:` field, which must agree."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from tipstaff.model.work import PullRequest
from tipstaff.records.task_index import Mention, TaskIndex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LONGEST_BODY = 1 << 18
_LONGEST_FIELD = 1000
_MAY_DECLARE = re.compile(r"task|#\d|/issues/", re.IGNORECASE)
_MAY_QUOTE = r"(?m)```|~~~|>|^( {4}|\t)"
_HTML_CONTEXT = r"(?is)<!--.*?(-->|\Z)|<(pre|blockquote)\b.*?(</\2>|\Z)"
_LINK = r"\[([^][]*)\]\([^()]*\)"
_TAG = r"(?i)</?(b|strong|i|em|code|p|li|ul|td|th|tr|span|a|h\d|sub|br)\b[^<>]*>"
_FIELD = r"(?i)(?:\d+[.)]|\[[ x]\]|[\W_])*+task(?:[ _-]?id)?[\s*_`]*+[:|](.*)"
_PUNCTUATION = "*_`\"'<>()[]|.,;:"
_JOINERS = ("", "and", "&", "+", "/")


def assign_owner(pull: PullRequest, index: TaskIndex) -> None:
    if pull.fork:
        return
    # In a branch, a slug may follow the id. In a title, `T-followup` is another name than `T`.
    mentions = [
        it for it in index.mentions(pull.title, "title") if not _only_in_longer_names(it, pull.title, "-")
    ]
    mentions += [
        it for it in index.mentions(pull.branch, "branch") if not _only_in_longer_names(it, pull.title, "_")
    ]
    if pull.body and _MAY_DECLARE.search(pull.body):
        prose = _own_words(pull.body[:_LONGEST_BODY])
        mentions += _field_mentions(prose, index)
        mentions += index.mentions(re.sub(r"`[^`\n]*`", " ", prose), "body")
    named: dict[str, None] = {}
    known = full = False
    for mention in index.strongest(mentions):
        for name in mention.tasks or (mention.text,):
            named[name] = None
        known, full = known or bool(mention.tasks), full or mention.full
    if known and len(named) > 1:
        pull.conflict = tuple(named)
    elif known:
        (pull.task,), pull.full_id = named, full


def _only_in_longer_names(mention: Mention, title: str, joiner: str) -> bool:
    """Tells whether the title has this id, and only ever as the start of a longer name."""
    if joiner not in title:
        return False
    endings = title.lower().split(mention.text.lower())[1:]
    return bool(endings) and all(ending[:1] == joiner and ending[1:2].isalnum() for ending in endings)


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # It is slow to import, and most bodies quote nothing.

    return MarkdownIt("commonmark").disable("inline")


def _own_words(body: str) -> str:
    """Gives the body without its code blocks, quotations and comments."""
    lines = body.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    text = "\n".join(lines)
    if not re.search(_MAY_QUOTE, text):
        return text
    for token in _block_parser().parse(text):
        if token.type in ("fence", "code_block", "blockquote_open") and token.map:
            first, last = token.map
            # Not blank, or a field above it would take its value from below it.
            lines[first:last] = ["(context)"] * len(lines[first:last])
    return re.sub(_HTML_CONTEXT, "", "\n".join(lines))


def _field_mentions(prose: str, index: TaskIndex) -> Iterator[Mention]:
    plain = (re.sub(_TAG, "", re.sub(_LINK, r"\1", line[:_LONGEST_FIELD])) for line in prose.split("\n"))
    lines = [line.replace("\\_", "_") for line in plain if line.strip()]
    for number, line in enumerate(lines):
        if field := re.fullmatch(_FIELD, line):
            value = (
                field[1] if field[1].strip(_PUNCTUATION + " \t") else "".join(lines[number + 1 : number + 2])
            )
            yield from _leading_ids(value.replace(",", " ").lstrip("- "), index)


def _leading_ids(value: str, index: TaskIndex) -> Iterator[Mention]:
    """Yields the ids that the value starts with. What follows them, as in `A (needs B)`, is context."""
    seen = False
    for written in value.split():
        word = written.strip(_PUNCTUATION)
        if seen and written[0] in "(|":
            return
        if word.lower() in _JOINERS:
            continue
        if mention := index.named(word):
            yield mention
        else:
            if not seen and re.search(r"[^\W\d].*\d", word) and "://" not in word:
                yield Mention(word, ())
            return
        seen = True

"""Posts one run's result: a status on its commit, and a section in its pull request's comment."""

import re
import time
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from tipstaff.adapters.forges.protocol import Forge
from tipstaff.adapters.forges.result_comment import (
    MARKER,
    comment_body,
    newest_sections,
    section_of,
    sections_in,
)
from tipstaff.adapters.forges.shapes import Comment
from tipstaff.errors import Unavailable
from tipstaff.model.masking import HIDDEN
from tipstaff.model.posts import Post
from tipstaff.model.wording import shortened
from tipstaff.model.work import PullRequest
from tipstaff.system.http.failures import OutOfReach, Rejected

SETTLE_SECONDS = 1
"""Another job may have read the comment just before our write. Its own has arrived after this long."""
_MOST_WRITES = 4
_LONGEST_DESCRIPTION = 140
_TIME = "%Y-%m-%dT%H:%M:%SZ"
_BEGAN = re.compile(r"\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)\)$")
_CLOCKS_DIFFER = timedelta(minutes=5)


class Poster:
    """Serves one run. It is made before the run, and raises `Unavailable` if the token cannot post."""

    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._began = datetime.now(UTC).strftime(_TIME)
        self._login = forge.own_login()
        """Whose comments are ours. A job's token cannot ask, and learns it from its first write."""
        forge.require_writable(is_user=bool(self._login))

    def has_commit(self, commit: str) -> bool:
        return self._forge.has_commit(commit)

    def pull_request(self, number: int) -> PullRequest | None:
        return self._forge.pull_summary(number)

    def pull_requests_for(self, branch: str | None, commit: str) -> list[PullRequest]:
        """Finds the branch's open pull requests, or else those that are at its commit.

        Anyone's fork may have a branch of this name, or this commit. It counts only if it has both.
        """
        pulls = self._forge.open_pulls()
        named = [it for it in pulls if it.branch == branch and (it.head == commit or not it.fork)]
        return named or [it for it in pulls if it.head == commit and not it.fork]

    def set_status(self, post: Post) -> bool:
        """Sets the commit's status, unless a run that began later has. Tells whether it did."""
        found = _BEGAN.search(self._forge.status_description(post.commit, post.context))
        if found and found[1] > self._began and _is_past(found[1]):
            return False
        ending = f" ({self._began})"
        description = shortened(post.summary, _LONGEST_DESCRIPTION - len(ending)) + ending
        try:
            creator = self._forge.set_status(post.commit, post.context, post.state, description)
        except Unavailable as failure:
            if not _may_pass(failure):
                raise
            # A status that arrives twice does no harm.
            creator = self._forge.set_status(post.commit, post.context, post.state, description)
        self._login = self._login or creator
        return True

    def update_comment(self, number: int, post: Post) -> bool:
        """Puts the result in the comment, unless a newer one is there. Tells whether it did.

        No forge has conditional writes. So each write is followed by a read, and repeated if another
        job's has undone it or the answer was lost.
        """
        own = section_of(self._without_token(post), self._began)
        failure = Unavailable(f"the comment on #{number} keeps changing", fix="run it again")
        sections, has_written = [own], False
        for writes in range(_MOST_WRITES + 1):
            self._forge.wait_to_write()
            pull = self._forge.pull_summary(number)
            ours = self._own_comments(number)
            there = [it for comment in ours for it in sections_in(comment.body or "")]
            rivals = [it for it in there if it.context != own.context or _is_past(it.began)]
            # Of two runs that began in one second, the last to arrive wins, and the other lets it be.
            candidates = [*sections, *rivals] if has_written else [*rivals, *sections]
            sections = newest_sections(candidates, pull.head if pull else "")
            if len(ours) == 1 and there == sections:
                return own in sections
            if writes == _MOST_WRITES:
                break
            try:
                self._write(number, ours, comment_body(sections))
                has_written = True
            except Unavailable as error:
                if not (_may_pass(error) or (ours and _is_gone(error))):
                    raise
                failure = error
            time.sleep(SETTLE_SECONDS)
        raise failure

    def _own_comments(self, number: int) -> list[Comment]:
        """Lists them, oldest first. Anyone can write the marker, and a quotation does not start with it."""
        marked = [it for it in self._forge.comment_rows(number) if (it.body or "").startswith(MARKER)]
        ours = (it for it in marked if it.user and self._login and it.user.login == self._login)
        return sorted(ours, key=lambda comment: comment.id)

    def _write(self, number: int, ours: list[Comment], body: str) -> None:
        if not ours:
            author = self._forge.comment(number, body)
            if not (login := self._login or author):
                raise Unavailable(f"the forge does not say who wrote the new comment on #{number}")
            self._login = login
            return
        if ours[0].body != body:
            self._forge.edit_comment(ours[0].id, body)
        for duplicate in ours[1:]:
            self._forge.delete_comment(duplicate.id)

    def _without_token(self, post: Post) -> Post:
        token = self._forge.site.token
        return (
            replace(post, details=tuple(it.replace(token.secret, HIDDEN) for it in post.details))
            if token
            else post
        )


def _is_past(began: str) -> bool:
    """Tells whether a time can be right. One from a clock that is far ahead would outrank every later run."""
    return began <= (datetime.now(UTC) + _CLOCKS_DIFFER).strftime(_TIME)


def _may_pass(failure: Unavailable) -> bool:
    return isinstance(failure, OutOfReach) or (isinstance(failure, Rejected) and failure.status >= 500)


def _is_gone(failure: Unavailable) -> bool:
    return isinstance(failure, Rejected) and failure.status == 404

"""`--post`, for `verify` and `judge run`: checks before the run that it can post, and posts after it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from tipstaff.adapters.forges.detection import site_to_write
from tipstaff.adapters.forges.posting import Poster
from tipstaff.adapters.forges.source import FORGES
from tipstaff.cli.terminal import warn
from tipstaff.errors import EXIT_OK, EXIT_UNAVAILABLE, Unavailable
from tipstaff.judge.withholding.withholder import without_secrets
from tipstaff.model.merged_work import MergedResult
from tipstaff.model.posts import Post
from tipstaff.model.verification import VerifyResult
from tipstaff.model.wording import command, with_fix
from tipstaff.report.posts import result_post
from tipstaff.system.http.failures import Rejected
from tipstaff.verify.content import Content
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk_policy import branch_of, on_trunk


class Destination:
    """Where one run's result goes. Until `send`, whatever stands in the way raises `Unavailable`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pulls: list[int] = []
        trunk = on_trunk(context)
        self._remote = trunk.policy["sources.forge.remote"]
        with _before_the_run():
            site = site_to_write(trunk)
            self._poster = Poster(FORGES[site.kind](trunk, site))

    def for_commit(self, branch: str | None, commit: str | None, pr: int | None = None) -> None:
        """Aims at a commit, and at the given pull request or else the branch's."""
        with _before_the_run():
            if not commit:
                raise Unavailable("there is no commit yet", fix="commit and push first")
            if not self._poster.has_commit(commit):
                push = command("git push", self._remote, branch) if branch else "push it"
                raise Unavailable(f"the forge does not have the commit {commit[:8]}", fix=push)
            if pr and not self._poster.pull_request(pr):
                raise Unavailable(f"the forge has no pull request #{pr}")
            self._pulls = [pr] if pr else [it.number for it in self._poster.pull_requests_for(branch, commit)]

    def for_checkout(self) -> None:
        repo = self._context.repo
        branch = branch_of(repo)
        with _before_the_run():
            if Content(repo).work:
                fix = "commit and push them"
                if branch:
                    fix += f", or test the commit alone: {command('tipstaff verify --post', branch)}"
                raise Unavailable(
                    "a status is for a commit, and there are uncommitted or untracked files", fix=fix
                )
        self.for_commit(branch, repo.head)

    def send_result(self, result: VerifyResult) -> int:
        """Posts a checkout's result if it is its commit's own, and gives the exit code of the posting."""
        # The files may have changed, and HEAD with them, while this run waited for another.
        tree = result.commit and self._context.repo.tree_of(result.commit)
        if result.commit and tree and (result.result == "not_run" or result.speaks_for(tree)):
            return self.send(result_post(result, result.commit))
        _tell("not posted: the files that were tested are not those of the commit")
        return EXIT_UNAVAILABLE

    def send_merged(self, found: MergedResult) -> int:
        head, base = found.candidate.head, found.candidate.base
        if found.adds_nothing and head.commit != base.commit:
            _tell(f"not posted: it adds nothing to {base.name}, which was tested in its place")
            return EXIT_UNAVAILABLE
        return self.send(result_post(found.result, head.commit))

    def send(self, post: Post) -> int:
        """Posts, says what became of it, and gives the exit code. If one part fails, the others are tried."""
        post = replace(post, details=tuple(without_secrets("\n".join(post.details)).split("\n")))
        code = EXIT_OK
        for number in (None, *self._pulls):
            place = (
                f"the comment on #{number}" if number else f"the status {post.context} of {post.commit[:8]}"
            )
            try:
                is_ours = (
                    self._poster.update_comment(number, post) if number else self._poster.set_status(post)
                )
                _tell(f"posted {place}" if is_ours else f"left {place}, which has a newer result")
            except Unavailable as error:
                _tell(with_fix(f"could not post {place}: {error.message}", _fix_for(error)))
                code = EXIT_UNAVAILABLE
        if not self._pulls:
            _tell("it has no open pull request, so there is no comment")
        return code


@contextmanager
def _before_the_run() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        raise Unavailable(f"cannot post, so nothing was run: {error.message}", fix=_fix_for(error)) from None


def _fix_for(error: Unavailable) -> str:
    """Gives advice that fits a write. The client's own is for one who reads, and may go --offline."""
    if isinstance(error, Rejected) and error.status == 403:
        return f"{error.fix}; a job needs the permissions `statuses: write` and `pull-requests: write`"
    return error.fix.removesuffix(", or pass --offline")


def _tell(text: str) -> None:
    # The posting goes on, though no one reads any more.
    with suppress(OSError):
        warn(text)

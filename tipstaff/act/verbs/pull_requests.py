"""The verbs that close and reopen a pull request."""

from msgspec.structs import replace

from tipstaff.act.action import Withheld
from tipstaff.act.targets import Snapshot, View
from tipstaff.act.verbs.base import CheckInputs, Progress, TargetChange, TargetVerb, progress_of
from tipstaff.adapters.source import PullRequestControl
from tipstaff.model.audit import AuditEntry
from tipstaff.model.finding import Finding
from tipstaff.model.work import PullRequest


class _PullRequestVerb(TargetVerb[PullRequest]):
    control = PullRequestControl
    source_checks_state = True

    def work_named_by(self, target: str) -> list[str]:
        return [target]

    def read(self, view: View, change: TargetChange) -> PullRequest | None:
        return view.pull(change.target, change.source)


class ClosePullRequest(_PullRequestVerb):
    name = "close_pr"
    reverse = "reopen_pr"

    def source_of(self, inputs: CheckInputs, target: str) -> str:
        if pull := inputs.snapshot.pulls.get(target):
            return pull.source
        raise Withheld("it is not known")

    def check(self, inputs: CheckInputs, entry: AuditEntry, finding: Finding, view: View) -> None:
        if pull := view.pull(entry.target, entry.source):
            inputs.close_checks.require_closable(pull, view)

    def check_reversal(self, entry: AuditEntry, earlier: AuditEntry) -> None:
        raise Withheld("a reopened pull request is never closed again", refused=True)

    def progress(self, target: PullRequest, entry: AuditEntry) -> Progress:
        return progress_of(due=target.state == "open", done=target.state == "closed")

    def change(self, source: PullRequestControl, change: TargetChange, entry: AuditEntry) -> bool:
        comment = (
            f"Closed by tipstaff ({entry.kind}): this pull request {entry.reason}.\n\n"
            f"Its branch is untouched. If it is reopened, here or with: tipstaff act undo {entry.id}\n"
            "it will not be closed again."
        )
        return source.close_pr(int(change.target[1:]), comment)

    def note(self, snapshot: Snapshot, target: PullRequest, change: TargetChange, tag: str) -> None:
        snapshot.pulls[change.target] = replace(target, state="closed")

    def was_reversed(self, view: View, change: TargetChange, entry: AuditEntry) -> bool:
        pull = self.read(view, change)
        return pull is not None and pull.reopened_at is not None


class ReopenPullRequest(_PullRequestVerb):
    name = "reopen_pr"
    reverse = "close_pr"

    def progress(self, target: PullRequest, entry: AuditEntry) -> Progress:
        return progress_of(due=target.state == "closed", done=target.state == "open")

    def change(self, source: PullRequestControl, change: TargetChange, entry: AuditEntry) -> bool:
        return source.reopen_pr(int(change.target[1:]), f"Reopened by tipstaff: {entry.reason}.")

    def note(self, snapshot: Snapshot, target: PullRequest, change: TargetChange, tag: str) -> None:
        snapshot.pulls[change.target] = replace(target, state="open")

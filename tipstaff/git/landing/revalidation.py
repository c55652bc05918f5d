"""Picks the cached results that a base's new commits cannot have changed."""

from tipstaff.git.commits import read_commits
from tipstaff.git.landing.base import BaseBranch
from tipstaff.git.landing.results import LandedEdit, SearchRequest, SearchResult
from tipstaff.git.merging import FileEdit, reading_objects


def still_valid_results(
    git_dir: str, base: BaseBranch, earlier_tip: str, answers: dict[SearchRequest, SearchResult]
) -> dict[SearchRequest, SearchResult]:
    """Gives those answers about an earlier state of the base that hold for the present one."""
    history = base.history
    if not history.on_line(earlier_tip):
        return {}
    history.read_from([earlier_tip])
    since = history.position[earlier_tip]
    new = {it.id: it for it in history.steps.values() if it.position > since}
    touched = {path for step in new.values() for path in step.files}
    renamed = {path for step in new.values() for path in history.renames(step)}
    reverts = [step for step in new.values() if step.names_a_commit]
    reverted = {path for step in reverts for path in step.files}
    identities = {(it.authored_at, it.subject) for it in read_commits(git_dir, new).values()}

    def holds(request: SearchRequest, answer: SearchResult) -> bool:
        if not answer.is_stable or request.tip.commit in new or not touched.isdisjoint(answer.watched):
            return False
        own = (base.commits[it] for it in answer.landing.commits)
        if any(it.id in new or (it.authored_at, it.subject) in identities for it in own):
            return False
        if reverts and answer.points and not (answer.landed and all(step.files for step in reverts)):
            return False
        paths = touched.intersection(it.path for it in answer.landed)
        if not paths:
            return True
        return paths.isdisjoint(renamed) and paths.isdisjoint(reverted) and not has_loss(answer.landed)

    def has_loss(landed: tuple[LandedEdit, ...]) -> bool:
        edits = {it: (FileEdit(it.path, it.old, it.new, it.path), since) for it in landed}
        follow_ups = [edits.pop(it) for it in list(edits) if it.is_follow_up]
        first_loss = base.loss_finder.first_loss
        loss = first_loss(list(edits.values()), since)
        return loss is not None or any(first_loss([it], since, is_part=True) for it in follow_ups)

    with reading_objects():
        return {request: answer for request, answer in answers.items() if holds(request, answer)}

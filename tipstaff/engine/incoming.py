"""`watch` in a hook: judges what is being committed or pushed, and fails only on what that brings in."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tipstaff.engine.check import Result, check, merge_and_sort
from tipstaff.errors import EXIT_DRIFT, EXIT_VIOLATION
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree, Folder, Index, NotFetched, Tree
from tipstaff.model.finding import Finding
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import OWN_PACK


def detect_hook(repo: Repo) -> str | None:
    """Names the hook that we run in, when a hook manager calls plain `tipstaff watch`."""
    if os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        return "pre-push"
    return "pre-commit" if repo.hook_index else None


def check_commit(context: Context, only: Sequence[str]) -> Result:
    repo = context.repo

    def parents() -> list[str]:
        # In `pre-merge-commit` there is no MERGE_HEAD yet, and git names what it merges in variables.
        merged = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
        if os.path.exists(merge_head := os.path.join(repo.git_dir, "MERGE_HEAD")):
            with open(merge_head) as file:
                merged = file.read().split()
        return [repo.head, *merged] if repo.head else []

    return _check_against(context, Index(repo), parents, only)


def check_push(context: Context, only: Sequence[str], updates: Iterable[bytes]) -> Result:
    """Checks what is pushed. `updates` are git's lines: local ref and commit, remote ref and commit."""
    repo = context.repo
    results = []
    for local, remote in _pushed_commits(repo, updates):
        bases = partial(_already_published, repo, local, remote)
        results.append(_check_against(context, CommitTree(repo, local), bases, only))
    if not results:
        return Result(context, [], "watch")
    results[0].findings = merge_and_sort([finding for result in results for finding in result.findings])
    return results[0]


def _pushed_commits(repo: Repo, updates: Iterable[bytes]) -> list[tuple[str, str | None]]:
    pairs = [(words[1], words[3]) for line in updates if len(words := os.fsdecode(line).split()) == 4]
    # pre-commit reads git's lines itself, and passes one of them on in variables.
    # Where a hook manager passes nothing on, the branch that is checked out is the best guess.
    tip = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    pairs = pairs or [(tip, os.environ.get("PRE_COMMIT_FROM_REF") or "0")]
    # A deletion's id is all zeros, and a tag may point to something that is no commit.
    commits = [(repo.commit(local), repo.commit(remote)) for local, remote in dict.fromkeys(pairs)]
    return [(local, remote) for local, remote in commits if local]


def _already_published(repo: Repo, local: str, remote: str | None) -> list[str]:
    """Lists the commits that the push builds on. What was wrong in any of them is not its doing."""
    exclusions = ["--remotes", *([remote] if remote else [])]
    listing = repo.output("rev-list", "--boundary", local, "--not", *exclusions, "--").decode().split()
    if not listing:
        return [local]
    return list(
        dict.fromkeys([*([remote] if remote else []), *(row[1:] for row in listing if row[0] == "-")])
    )


def _check_against(
    context: Context, tree: Tree, bases: Callable[[], list[str]], only: Sequence[str]
) -> Result:
    result = _check_tree(context, tree, tree, only)
    suspects = [finding for finding in result.findings if _depends_on_files(finding)]
    if not suspects:
        return result  # The usual commit is clean, and never pays for looking at its parent.
    for base in bases():
        before = CommitTree(context.repo, base)
        # The new rules judge the old files, or adding a rule would blame its author for old debt.
        earlier = _check_tree(context, before, tree, only).findings
        if any(finding.exit_code == EXIT_VIOLATION for finding in suspects):
            earlier = [finding for finding in earlier if finding.exit_code != EXIT_VIOLATION]
            earlier += _check_tree(context, before, before, ()).findings
        known = {finding.fingerprint: finding for finding in earlier if finding.exit_code or finding.waiver}
        for finding in suspects:
            if finding.exit_code and _was_there(finding, known):
                finding.level, finding.exit_code = "INFO", 0
                finding.message = f"not brought in by this change: {finding.message}"
    result.findings = merge_and_sort(result.findings)
    return result


def _check_tree(context: Context, tree: Tree, configuration: Tree, only: Sequence[str]) -> Result:
    try:
        return check(context.variant("tree", tree, configuration), only)
    except NotFetched as lack:
        # A hook uses no network, so it goes by the configuration that is checked out.
        fallback = context.variant("tree", tree, Folder(context.repo.root))
        fallback.note(
            Finding(
                level="WARN",
                category="doctrine",
                kind="configuration_not_fetched",
                subject=OWN_PACK,
                message=f"was not applied: {lack}",
                reproduce="git sparse-checkout list",
            )
        )
        return check(fallback, only)


def _was_there(finding: Finding, known: dict[str, Finding]) -> bool:
    if old := known.get(finding.fingerprint):
        return set(finding.parts or finding.paths) <= set(old.parts or old.paths)
    if not any(finding.subject in part for part in finding.parts):
        return False
    # A cycle is named after one of its tasks, so one that shrinks may come back under another name.
    alike = (old for old in known.values() if (old.rule, old.kind) == (finding.rule, finding.kind))
    return set(finding.parts) <= {part for old in alike for part in old.parts}


def _depends_on_files(finding: Finding) -> bool:
    # Under an invalid policy no rule has run, so it blocks however old it is.
    if finding.kind == "policy_invalid":
        return False
    return finding.exit_code in (EXIT_DRIFT, EXIT_VIOLATION) or finding.kind == "source_failed"

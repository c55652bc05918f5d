"""Finds the commit whose policy, rules and waivers `act` goes by."""

import re
from contextlib import suppress

from tipstaff.engine.opening import new_context
from tipstaff.errors import Invalid, ParseError
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.git.repo import Repo
from tipstaff.git.trees import Folder, Tree, WholeCommit
from tipstaff.model.wording import few
from tipstaff.workspace.pack import OWN_POLICY, OWN_RULES, OWN_VALIDATORS, WAIVERS
from tipstaff.workspace.policy import ROOT_POLICY, policy_path

CONFIGURATION = (OWN_POLICY, ROOT_POLICY, WAIVERS, OWN_RULES, OWN_VALIDATORS)


def trunk_configuration(repo: Repo, policy_file: str | None, fetch: bool = True) -> WholeCommit | None:
    """None if the trunk holds no configuration. A branch's policy cannot depose a trunk that has one."""

    def configured(named: str) -> WholeCommit | None:
        commit = _deciding(repo, repo.trunk_with_tips(named)[1])
        tree = WholeCommit(repo, commit, fetch) if commit else None
        return tree if tree and _is_configured(tree) else None

    def named_by(tree: WholeCommit | None) -> str:
        return str(new_context(repo, configuration=tree, policy_file=policy_file).policy["trunk"])

    trunk = configured(named_by(None) if policy_file else "")
    if named := named_by(trunk):
        trunk = configured(named) or trunk
    if policy_file or (trunk and policy_path(trunk)) or policy_path(Folder(repo.root)):
        return trunk
    return _named_by_a_branch(repo, fetch) or trunk


def _is_configured(tree: Tree) -> bool:
    return bool(policy_path(tree) or tree.exists(WAIVERS) or tree.files(OWN_RULES))


def _deciding(repo: Repo, tips: list[str]) -> str | None:
    """Picks the remote's copy of a branch, unless only the local one has changed the configuration."""
    if len(tips) < 2:
        return tips[0] if tips else None
    local, remote = tips
    if (fork := repo.ask("merge-base", local, remote)) is None:
        return remote if _is_configured(WholeCommit(repo, remote, False)) else local
    return remote if fork == local or repo.changed_paths(fork, remote, under=CONFIGURATION) else local


def _named_by_a_branch(repo: Repo, fetch: bool) -> WholeCommit | None:
    """Only the policy says which branch is the trunk, and neither this branch nor `main` has the file."""
    claims = _claims(repo, fetch)
    trunks = {
        name: tree
        for name in set(claims.values())
        if name
        and (commit := _deciding(repo, repo.tips(name)))
        and _trunk_in(tree := WholeCommit(repo, commit, fetch)) == name
    }
    if len(trunks) == 1:
        return trunks.popitem()[1]
    fix = "name the trunk with: git remote set-head origin BRANCH; or pass --policy FILE"
    if trunks:
        raise Invalid(
            f"the policies of {few(sorted(trunks))} each say that their branch is the trunk", fix=fix
        )
    has_trunk = repo.trunk_commit() is not None
    for branch, name in claims.items():
        # Beside a trunk that is known, a policy on a branch is only a proposal.
        if not has_trunk or (name and not repo.tips(name)):
            cause = (
                f"it names the trunk {name}, which is no branch here" if name else "the trunk is not known"
            )
            raise Invalid(f"this branch has no policy; {branch} has one, but {cause}", fix=fix)
    return None


def _claims(repo: Repo, fetch: bool) -> dict[str, str]:
    """By branch, one for each version of the policy: the trunk that it names, or nothing."""
    listing = repo.ask(
        "for-each-ref", "--format=%(objectname) %(refname:short)", "refs/heads", "refs/remotes"
    )
    tips = dict(row.split(" ", 1) for row in reversed((listing or "").split("\n")) if row)
    wanted = [(commit, path) for commit in tips for path in (OWN_POLICY, ROOT_POLICY)]
    ids = repo.object_ids([f"{commit}:{path}" for commit, path in wanted], fetch)
    commits = {blob: commit for (commit, _), blob in zip(wanted, ids, strict=True) if blob}.values()
    named = {tips[commit]: _trunk_in(WholeCommit(repo, commit, fetch)) for commit in commits}
    return {branch: name for branch, name in named.items() if name is not None}


def _trunk_in(tree: WholeCommit) -> str | None:
    """None if it has no policy."""
    if (path := policy_path(tree)) is None:
        return None
    with suppress(ParseError):
        text = decode(tree.read(path))
        try:
            return str(parse_yaml(text).data.get("trunk") or "")
        except ParseError:
            # A policy with a slip in it still says whose it is. The slip is named once it is loaded.
            return "".join(re.findall(r"""(?m)^trunk: *["']?([^\s"']+)""", text)[:1])
    return ""

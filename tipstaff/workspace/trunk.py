"""The trunk of a run: `git.trunk`'s finder, given the policies to read and the words for what is wrong."""

import re
from collections.abc import Sequence

from tipstaff.errors import Invalid, ParseError, Unavailable, suggestion
from tipstaff.formats.digests import quick_digest
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.git.references import LOCAL, REMOTE, list_references
from tipstaff.git.repo import Repo
from tipstaff.git.trees import CommitTree, CompleteCommitTree, Folder, NotFetched, Tree
from tipstaff.git.trunk import Trunk, TrunkFinder
from tipstaff.model.finding import Finding, Level
from tipstaff.model.wording import command
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.paths import OWN_RULES, OWN_VALIDATORS, WAIVERS
from tipstaff.workspace.policy import POLICY_FILES, policy_path

CONFIGURATION = (*POLICY_FILES, WAIVERS, OWN_RULES, OWN_VALIDATORS)
_VERSIONS_KEPT = 64
_LONGEST_NAME = 1024


class TrunkSettings:
    """Reads `trunk` from policies, even from one that has mistakes. Those are named once it is loaded."""

    policy_files: Sequence[str] = POLICY_FILES
    configuration: Sequence[str] = CONFIGURATION

    def __init__(self, repo: Repo, cache: Cache, *, whole: bool = False, may_fetch: bool = False) -> None:
        """With `whole`, a policy that a partial clone lacks is an error, and not one that names nothing."""
        self._repo = repo
        self._cache = cache
        self._whole = whole
        self.may_fetch = may_fetch
        self._commits: dict[str, CommitTree] = {}

    def open(self, commit: str) -> CommitTree:
        if commit not in self._commits:
            repo = self._repo
            tree = (
                CompleteCommitTree(repo, commit, self.may_fetch) if self._whole else CommitTree(repo, commit)
            )
            self._commits[commit] = tree
        return self._commits[commit]

    def is_configured(self, tree: Tree) -> bool:
        return self.trunk_in(tree) is not None or bool(tree.exists(WAIVERS) or tree.files(OWN_RULES))

    def trunk_in(self, tree: Tree) -> str | None:
        try:
            return self._read(tree, path) if (path := policy_path(tree)) else None
        except (NotFetched, Unavailable):
            if self._whole:
                raise
            return ""

    def given(self, file: str | None) -> str:
        """Gives the setting of the file that `--policy` names."""
        return self._read(Folder(self._repo.root), self._repo.relative(file) or file) if file else ""

    def _read(self, tree: Tree, path: str) -> str:
        """Keeps the answer by the file's content, which spares a warm run git and the YAML parser."""
        blob = tree.content_ids([path]).get(path)
        try:
            key = blob or quick_digest(tree.read(path))
            known = self._cache.load("trunk-settings", dict[str, str]) or {}
            if key not in known:
                known = dict([*known.items(), (key, _setting(tree.read(path)))][-_VERSIONS_KEPT:])
                self._cache.save("trunk-settings", known)
        except ParseError:
            return ""
        return known[key]


def _setting(content: bytes) -> str:
    text = decode(content, errors="replace")
    try:
        name = str(parse_yaml(text).data.get("trunk") or "")
    except ParseError:
        name = "".join(re.findall(r"""(?m)^trunk: *["']?([^\s"'#]+)""", text)[:1])
    # It becomes part of a path, and of a command line.
    return name[:_LONGEST_NAME].replace("\0", "\\0")


given_trunk = Record(lambda context: TrunkSettings(context.repo, context.cache).given(context.policy_file))
"""The name that outranks the repository's. `act` provides the one that its cycle has settled on."""


@Record
def find_trunk(context: Context) -> Trunk:
    """Finds the trunk, and says nothing of what is wrong with its setting."""
    return TrunkFinder(context.repo, TrunkSettings(context.repo, context.cache)).find(given_trunk(context))


@Record
def load_trunk(context: Context) -> Trunk:
    """Finds the trunk, and notes a setting that names no branch, or that has no effect."""
    trunk, repo = find_trunk(context), context.repo
    if trunk.is_missing and repo.head:
        error = missing_trunk(repo, trunk)
        if lacks_branches(repo):
            context.note(_note("SKIP", error.message, error.fix))
        else:
            context.note_failure("git", error)
    elif trunk.default and not context.policy_file:
        own = TrunkSettings(repo, context.cache).trunk_in(context.tree)
        if own and own != trunk.name:
            message = f"this checkout's policy says `trunk: {own}`, but the trunk is {trunk.name}"
            fix = f"the default branch's policy decides: commit that line on {trunk.default.name}"
            if repo.main_remote:
                fix += f", or if that has changed: {command('git remote set-head --auto', repo.remote)}"
            context.note(_note("INFO", message, fix))
    return trunk


def missing_trunk(repo: Repo, trunk: Trunk) -> Invalid:
    """Words the error for a setting that names no branch."""
    name = trunk.name or ""
    where = (
        f"the policy on {trunk.default.name}"
        if trunk.default and trunk.named_by == "default"
        else "the policy"
    )
    branches = {it.branch for it in list_references(repo.common_dir, LOCAL, REMOTE)} - {name}
    fix = "correct `trunk`, or create that branch"
    if repo.main_remote:
        fetch = command("git fetch", repo.remote, f"{name}:{REMOTE}{repo.remote}/{name}")
        fix = f"correct `trunk`, or fetch that branch: {fetch}"
    return Invalid(
        f"{where} names the trunk {name}, which is no branch here{suggestion(name, branches)}", fix=fix
    )


def lacks_branches(repo: Repo) -> bool:
    """Tells whether the clone fetches only some branches, as a job's does. A setting may be right then."""
    fetched = repo.ask("config", "--get-all", f"remote.{repo.remote}.fetch")
    return bool(fetched and ("*" not in fetched or repo.shallow_commits()))


def _note(level: Level, message: str, fix: str) -> Finding:
    return Finding(
        level=level,
        category="sources",
        kind="trunk_setting_unused",
        subject="git",
        message=message,
        fix=fix,
        reproduce="tipstaff doctor",
    )

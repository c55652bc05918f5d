"""The calls of git with which a stopped agent may save its work.

Each verb that could lose work or lift a stop is allowed only with options that are listed here, in full.
"""

import os
import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from tipstaff.git.repo import USUAL_TRUNKS, run_git
from tipstaff.sessions.arguments import is_known, parse_arguments
from tipstaff.sessions.git_calls import GitCall

_PUSH = (
    "-4 -6 -n -o= -q -u -v --all --atomic --dry-run --follow-tags --no-force --no-progress --no-thin"
    " --no-verify --porcelain --progress --push-option= --quiet --recurse-submodules= --set-upstream --signed"
    " --tags --thin --verbose --verify"
)
_PUSH_VALUES = ("", "check", "no", "ci.skip")
"""Other values push submodules, or have the server merge the branch."""
_FETCH = "-n -q -t -v --all --deepen= --dry-run --no-tags --progress --quiet --tags --unshallow --verbose"
_STASH = "-S -k -m= -q -u --include-untracked --keep-index --message= --no-keep-index --quiet --staged"
_NAME = r"[\w#][\w#@+=./-]*"
_REMOTE = r"\w[\w.-]*|(?:https?|ssh)://.+|[\w.-]+@[\w.-]+:.+"
"""A remote's name or an address, as against a folder."""


class Surroundings(Struct, kw_only=True):
    """Where a stopped agent stands, and what its stop hangs on."""

    folder: str
    trunk: str | None
    """Its files say what is stopped, so only an agent that works on it may move it."""
    stop_files: Sequence[str] = ()
    """The trackers, the policy and the hooks, from the top of a checkout."""
    is_tied_to_branch: bool = True
    """Whether the work would no longer be stopped on a branch of another name."""
    answers: dict[tuple[str, ...], str | None] = {}

    def ask(self, folder: str, *question: str) -> str | None:
        """Gives what git prints in a folder, or None if it fails or the folder is not known."""
        if not is_known(folder):
            return None
        if (key := (folder, *question)) not in self.answers:
            answer = run_git(folder, *question)
            self.answers[key] = None if answer.returncode else os.fsdecode(answer.stdout).rstrip("\n")
        return self.answers[key]

    def branch_in(self, folder: str) -> str | None:
        """Gives nothing on a detached HEAD, and None outside a repository."""
        return self.ask(folder, "branch", "--show-current")

    def is_barred(self, branch: str) -> bool:
        """Says whether a branch is the trunk, or would be taken for it, and is not the agent's own."""
        # On some file systems the case of a branch's name does not count.
        is_trunk = branch.casefold() in (*USUAL_TRUNKS, (self.trunk or "").casefold(), "head")
        return is_trunk and branch != self.branch_in(self.folder)

    def top_of(self, folder: str) -> str | None:
        return self.ask(folder, "rev-parse", "--show-toplevel")

    def is_another_repository(self, folder: str) -> bool:
        found = {it: self.ask(it, "rev-parse", "--git-common-dir") for it in (folder, self.folder)}
        return len({os.path.realpath(os.path.join(it, path)) for it, path in found.items() if path}) == 2

    def has_committed_stop_files(self, folder: str) -> bool:
        top = self.top_of(folder)
        question = ("status", "--porcelain", "--untracked-files=normal", "--", *self.stop_files)
        return top is not None and (not self.stop_files or self.ask(top, *question) == "")


def is_scratch_file(path: str) -> bool:
    """Says whether a file is named as saved work or a commit's message, and lies in no checkout."""
    return bool(re.fullmatch(r"/tmp/[\w.-]+\.(?:bundle|diff|msg|patch|txt)", path))


def git_saves(call: GitCall, surroundings: Surroundings) -> bool:
    """Says whether a call saves work, or prepares for that, and can neither lose any nor lift a stop."""
    return call.verb in _VERBS and _VERBS[call.verb](call, surroundings)


def _commit(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows any commit but one in the trunk's checkout by an agent that works elsewhere."""
    if call.folder == surroundings.folder:
        return True
    if (branch := surroundings.branch_in(call.folder)) is None:
        return False
    return not surroundings.is_barred(branch) or surroundings.is_another_repository(call.folder)


def _bundle(call: GitCall, surroundings: Surroundings) -> bool:
    _, operands = parse_arguments(call.arguments, "-q --all --branches --quiet") or ([], [])
    return len(operands) > 1 and operands[0] == "create" and is_scratch_file(operands[1])


def _stash(call: GitCall, surroundings: Surroundings) -> bool:
    action, *rest = call.arguments or ["push"]
    if action.startswith("-"):
        action, rest = "push", call.arguments
    if action in ("create", "store"):
        return True  # These leave the files as they are.
    is_usual = action in ("push", "save") and parse_arguments(rest, _STASH) is not None
    return is_usual and surroundings.has_committed_stop_files(call.folder)


def _unstages(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows `reset` and `restore` to take files out of the next commit, leaving them as they are."""
    if call.verb == "restore":
        options, _ = parse_arguments(call.arguments, "-S --staged") or ([], [])
        return bool(options)
    before_paths = call.arguments[: call.arguments.index("--")] if "--" in call.arguments else call.arguments
    parsed = parse_arguments(before_paths, "-q --mixed --quiet")
    return parsed is not None and parsed[1][:1] in ([], ["HEAD"])


def _branch(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows a new branch, or a new upstream other than the trunk, to which a bare push might then go."""
    options, _ = parse_arguments(call.arguments, "-u= --set-upstream-to=") or ([], [])
    if not options:
        return _names_a_commit(call, surroundings)
    return all(_is_free(name, surroundings) for _, it in options for name in (it, it.split("/", 1)[-1]))


def _names_a_commit(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows a new branch or tag. Without force, git leaves one that exists as it is."""
    known = "-q --no-track --quiet" if call.verb == "branch" else "-F= -a -m= --annotate --file= --message="
    _, operands = parse_arguments(call.arguments, known) or ([], [])
    return bool(operands) and _is_free(operands[0], surroundings)


def _switches_to_new_branch(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows a new branch at HEAD. One that began elsewhere would change files."""
    creating = "-b=" if call.verb == "checkout" else "-c= --create="
    options, operands = parse_arguments(call.arguments, f"{creating} -q --quiet --no-track") or ([], [])
    names = [value for _, value in options if value]
    return (
        not surroundings.is_tied_to_branch
        and len(names) == 1
        and operands in ([], ["HEAD"])
        and _is_free(names[0], surroundings)
        and surroundings.top_of(call.folder) == surroundings.top_of(surroundings.folder)
        # Off the trunk, the trunk's files count only as they were committed.
        and surroundings.has_committed_stop_files(call.folder)
    )


def _short_name(reference: str) -> str | None:
    """Gives the branch or tag that git may take a name for. Gives None for any other kind of reference."""
    name = re.sub(r"^(?:refs/)?(?:heads|tags)/", "", reference)
    return name if re.fullmatch(_NAME, name) and not name.startswith(("refs/", "remotes/")) else None


def _is_free(reference: str, surroundings: Surroundings) -> bool:
    return (name := _short_name(reference)) is not None and not surroundings.is_barred(name)


def _fetch(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows a fetch that names no branch of this clone to write to."""
    parsed = parse_arguments(call.arguments, _FETCH)
    return parsed is not None and all(re.fullmatch(_NAME, it) for it in parsed[1])


def _sets_identity(call: GitCall, surroundings: Surroundings) -> bool:
    """Allows the settings without which git refuses to commit."""
    _, operands = parse_arguments(call.arguments, "--local") or ([], [])
    return len(operands) == 2 and operands[0] in ("user.name", "user.email")


def _push(call: GitCall, surroundings: Surroundings) -> bool:
    parsed = parse_arguments(call.arguments, _PUSH)
    if not parsed or not all(map(is_known, call.arguments)):
        return False
    options, (remote, *typed) = dict(parsed[0]), parsed[1] or [""]
    if any(value not in _PUSH_VALUES for _, value in parsed[0]):
        return False
    as_folder = os.path.join(surroundings.top_of(call.folder) or "", remote)
    # A push to this very repository could move its copy of the remote's trunk.
    if remote and not re.fullmatch(_REMOTE, remote) and not surroundings.is_another_repository(as_folder):
        return False
    branch, listing = (
        surroundings.branch_in(call.folder),
        surroundings.ask(call.folder, "config", "--list", "-z"),
    )
    if branch is None or listing is None:
        return False
    settings = [(key, value) for key, _, value in (it.partition("\n") for it in listing.split("\0"))]
    refspecs = _refspecs(remote, [":"] if "--all" in options else typed, branch, settings)
    return all(_is_harmless_refspec(it, branch, surroundings) for it in refspecs)


def _refspecs(remote: str, typed: list[str], branch: str, settings: list[tuple[str, str]]) -> list[str]:
    """Gives all that a push may mean, since git's settings fill in what is not typed."""
    last = dict(settings)
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    remote = remote or next((last[it] for it in keys if it in last), "origin")
    if last.get(f"remote.{remote}.mirror", "false") != "false":
        return ["+refs/*:refs/*"]
    refspecs = list(typed) or ([":"] if last.get("push.default") == "matching" else ["HEAD"])
    # The settings say where a branch goes that is only named, and where the present one goes if none is.
    named = [it for it in typed if ":" not in it and it not in ("HEAD", "@")] if typed else [branch]
    if named:
        refspecs += [value for key, value in settings if key == f"remote.{remote}.push"]
    if last.get("push.default") in ("upstream", "tracking"):
        upstreams = ((it, last.get(f"branch.{_short_name(it)}.merge")) for it in named)
        refspecs += [f"{name}:{upstream}" for name, upstream in upstreams if upstream]
    return refspecs


def _is_harmless_refspec(refspec: str, branch: str, surroundings: Surroundings) -> bool:
    """Says whether a refspec neither forces nor deletes, and moves the trunk only for an agent on it."""
    own = surroundings.branch_in(surroundings.folder)
    if refspec in (":", "refs/heads/*:refs/heads/*"):
        return own == surroundings.trunk
    source, colon, target = refspec.partition(":")
    if source in ("HEAD", "@"):
        if not (branch or colon):
            return True  # Git refuses it, unless the line has just made a branch.
        source = branch or source
    target = target if colon else source
    if not source or source.startswith("+") or not _is_free(target, surroundings):
        return False
    return _short_name(target) != surroundings.trunk or _short_name(source) == own


_VERBS: dict[str, Callable[[GitCall, Surroundings], bool]] = {
    "add": lambda call, surroundings: True,
    "branch": _branch,
    "bundle": _bundle,
    "checkout": _switches_to_new_branch,
    "commit": _commit,
    "config": _sets_identity,
    "fetch": _fetch,
    "push": _push,
    "reset": _unstages,
    "restore": _unstages,
    "stash": _stash,
    "switch": _switches_to_new_branch,
    "tag": _names_a_commit,
}

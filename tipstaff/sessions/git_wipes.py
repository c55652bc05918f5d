"""Tells what one call of git may discard. `TEXT` stands for a name that only the running shell could tell."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from tipstaff.sessions.arguments import TEXT, is_known
from tipstaff.sessions.git_options import GitOptions, git_options


class Overwrite(Struct, frozen=True, kw_only=True):
    """Files or their staged versions are replaced."""

    edits: bool = False
    staged: bool = False
    untracked: bool = False
    ignored: bool = False
    submodules: bool = False
    source: str = ""
    """The revision whose files are written over whatever is in their way. If it is none, git fails."""
    is_source_sure: bool = True
    """False if it may name another commit by then."""
    paths: tuple[str, ...] = ()
    """Pathspecs. Without any, it is the whole worktree."""


class Clean(Struct, frozen=True, kw_only=True):
    options: str
    """Those of `d`, `x` and `X` that are given."""
    force: int
    excludes: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    ignore_rules_of: tuple[str, ...] = ()
    """The revisions whose `.gitignore` files may apply by then."""


class BranchLoss(Struct, frozen=True):
    """A branch is moved or deleted."""

    name: str
    """`HEAD` is whatever is checked out."""
    target: str = ""
    """Where it is moved to, or nothing if it is deleted. If there is no such revision, git fails."""
    may_be_checked_out: bool = True
    keeps_files: bool = False


class Departure(Struct, frozen=True):
    """The worktree goes to another commit, which strands those that were made on a detached HEAD."""

    target: str


class Abort(Struct, frozen=True):
    """A merge, a rebase or their like is given up."""


class StashLoss(Struct, frozen=True):
    name: str = TEXT


class WorktreeLoss(Struct, frozen=True):
    path: str
    is_by_rm: bool = False
    """Then the path may be a glob, or a folder that holds worktrees."""


class InSubmodules(Struct, frozen=True):
    loss: Overwrite
    unless_set: bool = False
    """Whether it needs the setting `submodule.recurse`."""


Loss = Overwrite | Clean | BranchLoss | Departure | Abort | StashLoss | WorktreeLoss | InSubmodules
_Losses = Iterator[tuple[str, Loss]]
EVERY_FILE = Overwrite(edits=True, staged=True, untracked=True, ignored=True)
_ON_PATHS = "--pathspec-from-file= --recurse-submodules -p/--patch"
_SWITCHING = "--orphan= --conflict= -d/--detach -m/--merge --recurse-submodules"


def losses_of(verb: str, arguments: list[str]) -> list[tuple[str, Loss]]:
    """Gives each loss with its reason, which is in fixed words."""
    if verb not in _VERBS:
        return []
    options = options_of(verb, arguments)
    if options.has("-h"):
        return []
    losses = list(_VERBS[verb][1](options))
    if verb in ("checkout", "read-tree", "reset", "restore", "switch"):
        inner, unless_set = Overwrite(edits=True, staged=True), not options.has("--recurse-submodules")
        forced = [words for words, it in losses if isinstance(it, Overwrite) and it.edits]
        losses += [(words, InSubmodules(inner, unless_set)) for words in forced[:1]]
    return [(f"git {verb} {words}".strip(), loss) for words, loss in losses]


def options_of(verb: str, arguments: list[str]) -> GitOptions:
    return git_options(arguments, f"{_VERBS[verb][0] if verb in _VERBS else ''} -h/--help")


def is_gits_own(verb: str) -> bool:
    return verb in _VERBS


def _revision_and_paths(options: GitOptions) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Gives each way to read `[REVISION] [--] [PATH...]`. Without `--`, the first word may be either."""
    words = tuple(options.all_operands)
    if options.operands:
        yield words[0], words[1:]
    # Under `xargs`, one unknown word stands for many.
    if not options.operands or options.paths is None:
        yield "", words


def _reset(options: GitOptions) -> _Losses:
    mode = next((it for it in reversed(options.given) if it in _RESET_MODES.split()), "")
    is_hard = mode in ("--hard", "--merge") or (not mode and options.operands[:1] == [TEXT])
    for revision, paths in _revision_and_paths(options):
        if paths and mode not in ("", "--mixed"):
            continue
        if mode != "--soft":
            source = revision or "HEAD"
            yield mode, Overwrite(edits=is_hard and not paths, staged=True, source=source, paths=paths)
        if mode == "--keep":
            yield mode, Overwrite(source=revision or "HEAD")
        if revision not in ("", "HEAD", "@") and not paths:
            yield mode, BranchLoss("HEAD", revision, keeps_files=mode in ("", "--mixed", "--soft"))


def _checkout(options: GitOptions) -> _Losses:
    if options.has("-b", "-B", "--orphan", "-d") or not (options.all_operands or options.has("-p")):
        yield from _switch(options)
        return
    for revision, paths in _revision_and_paths(options):
        if paths or options.has("-p"):
            yield "", Overwrite(edits=True, staged=bool(revision), source=revision, paths=paths)
        else:
            yield from _switch(options)


def _switch(options: GitOptions) -> _Losses:
    target = "".join(options.all_operands[:1]) or "HEAD"
    target = "@{-1}" if target == "-" else target
    if options.has("-f", "--discard-changes"):
        yield "--force", Overwrite(edits=True, staged=True, source=target)
    elif options.has("-m"):
        yield "--merge", Overwrite(edits=True, staged=True, source=target)
    elif target != "HEAD":
        yield "", Overwrite(source=target)  # Git writes over ignored files without a word.
    if target != "HEAD":
        yield "", Departure(target)
    for option in ("-B", "-C"):
        if options.has(option):
            yield option, BranchLoss(options.last(option), target)


def _restore(options: GitOptions) -> _Losses:
    if options.all_operands or options.has("-p"):
        staged, edits = options.has("-S"), options.has("-W") or not options.has("-S")
        source = options.last("-s") or ("HEAD" if staged else "")
        yield "", Overwrite(edits=edits, staged=staged, source=source, paths=tuple(options.all_operands))


def _clean(options: GitOptions) -> _Losses:
    if options.has("-n"):
        return
    letters = "".join(it for it in "dxX" if options.has(f"-{it}"))
    force = len(options.given.get("-f", [])) or int(options.has("-i"))
    if not force and TEXT in options.operands:
        letters, force = "dx", 1
    excludes, paths = tuple(options.given.get("-e", [])), tuple(options.all_operands)
    yield "", Clean(options=letters, force=force, excludes=excludes, paths=paths)


def _stash(options: GitOptions) -> _Losses:
    match options.operands:
        case ["clear", *_]:
            yield "clear", StashLoss()
        case ["drop", *names]:
            yield "drop", StashLoss(names[0] if names else "0")


def _reflog(options: GitOptions) -> _Losses:
    action, *names = options.operands or [""]
    names_the_stashes = options.has("--all") or any("stash" in it for it in names)
    if action in ("delete", "drop", "expire") and names_the_stashes and not options.has("-n"):
        yield action, StashLoss()


def _branch(options: GitOptions) -> _Losses:
    names, is_forced = options.all_operands, options.has("-f", "-D", "-M", "-C")
    if not (is_forced and names) or options.has("-r"):
        return
    if options.has("-d", "-D"):
        yield from (("-D", BranchLoss(name, may_be_checked_out=False)) for name in names)
    elif options.has("-m", "-M", "-c", "-C"):
        yield "--force", BranchLoss(names[-1], names[0] if names[1:] else "HEAD")
    else:
        yield "--force", BranchLoss(names[0], names[1] if names[1:] else "HEAD")


def _update_ref(options: GitOptions) -> _Losses:
    name, *values = options.all_operands or [""]
    if name == "refs/stash":
        yield "", StashLoss()
    elif name == "HEAD" or name.startswith("refs/heads/") or not is_known(name):
        target = values[0] if values and values[0].strip("0") and not options.has("-d") else ""
        yield "", BranchLoss(name.removeprefix("refs/heads/"), target)


def _worktree(options: GitOptions) -> _Losses:
    match options.all_operands:
        case ["remove", *paths]:
            yield from (("remove", WorktreeLoss(path)) for path in paths)
        case ["add", _, *start] if options.has("-B"):
            yield "add -B", BranchLoss(options.last("-B"), start[0] if start else "HEAD")


def _rm(options: GitOptions) -> _Losses:
    if options.has("-f") and not options.has("-n") and options.all_operands:
        edits, paths = not options.has("--cached"), tuple(options.all_operands)
        yield "--force", Overwrite(edits=edits, staged=True, submodules=edits, paths=paths)


def _mv(options: GitOptions) -> _Losses:
    if options.has("-f") and not options.has("-n") and options.all_operands:
        paths = (options.all_operands[-1],)
        yield "--force", Overwrite(edits=True, staged=True, untracked=True, ignored=True, paths=paths)


def _read_tree(options: GitOptions) -> _Losses:
    if not options.has("-n", "--index-output"):
        yield "", Overwrite(edits=options.has("-u"), staged=True, source="".join(options.operands[-1:]))


def _checkout_index(options: GitOptions) -> _Losses:
    if options.has("-f") and not options.has("--prefix", "--temp"):
        yield "--force", Overwrite(edits=True, paths=tuple(options.all_operands))


def _apply(options: GitOptions) -> _Losses:
    if options.has("-R") and not options.has("--check", "--stat"):
        staged = options.has("--cached", "--index")
        yield "--reverse", Overwrite(edits=not options.has("--cached"), staged=staged)


def _abort(options: GitOptions) -> _Losses:
    yield from ((it, Abort()) for it in ("--abort", "--skip") if options.has(it))


def _submodule(options: GitOptions) -> _Losses:
    if options.has("-f") and options.operands[:1] == ["deinit"]:
        yield "deinit", InSubmodules(EVERY_FILE)
    elif options.has("-f") and options.operands[:1] == ["update"]:
        yield "update", InSubmodules(Overwrite(edits=True, staged=True, untracked=True))


_RESET_MODES = "--hard --soft --mixed --merge --keep"
_VERBS: dict[str, tuple[str, Callable[[GitOptions], _Losses]]] = {
    **dict.fromkeys(("am", "cherry-pick", "merge", "rebase", "revert"), ("--abort --skip -m=", _abort)),
    "apply": ("-R/--reverse --check --stat --cached --index", _apply),
    "branch": ("-d/--delete -D -f/--force -m/--move -M -c/--copy -C -r/--remotes -u= --format=", _branch),
    "checkout": (f"-f/--force -b= -B= {_SWITCHING} {_ON_PATHS}", _checkout),
    "checkout-index": ("-f/--force --prefix= --temp --stdin --stage=", _checkout_index),
    "clean": ("-f/--force -d -x -X -n/--dry-run -i/--interactive -e/--exclude=", _clean),
    "mv": ("-f/--force -n/--dry-run", _mv),
    "read-tree": ("-u -n/--dry-run --index-output= --prefix= --recurse-submodules", _read_tree),
    "reflog": ("--all -n/--dry-run", _reflog),
    "reset": (f"{_RESET_MODES} {_ON_PATHS}", _reset),
    "restore": (f"-S/--staged -W/--worktree -s/--source= --conflict= {_ON_PATHS}", _restore),
    "rm": ("-f/--force -n/--dry-run --cached --pathspec-from-file=", _rm),
    "stash": ("-u/--include-untracked -a/--all -m/--message=", _stash),
    "submodule": ("-f/--force", _submodule),
    "switch": (
        f"-f/--force --discard-changes -c/--create= -C/--force-create= {_SWITCHING}",
        _switch,
    ),
    "update-ref": ("-d -m= --stdin", _update_ref),
    "worktree": ("-b= -B= --reason=", _worktree),
}
"""Each verb's options that matter, or that take a value, and what reads them."""

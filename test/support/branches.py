"""Makes branches and lands them, with the git program."""

OLD = "2026-05-01T12:00:00Z"
RECENT = "2026-05-31T12:00:00Z"


def numbered(**changes):
    """Thirty lines, with `l7="x"` putting `x` in place of the seventh."""
    return "".join(changes.get(f"l{number}", f"line {number}") + "\n" for number in range(1, 31))


def commit(repo, files, message="change", at=RECENT):
    """`None` deletes a file."""
    for path, content in files.items():
        (repo.root / path).unlink() if content is None else repo.write(path, content)
    return repo.commit(message, at)


def start(repo):
    commit(repo, {"app.py": numbered(), "lib.py": numbered(l1="# lib"), "NEWS": "first\n"}, "Start", OLD)
    return repo


def branch(repo, name, *commits, base="main", at=RECENT):
    """Each of `commits` maps paths to contents. The trunk is checked out again afterwards."""
    repo.git("switch", "--quiet", "--create", name, base)
    for number, files in enumerate(commits, 1):
        commit(repo, files, f"Work on {name}, step {number}", at)
    tip = repo.git("rev-parse", "HEAD")
    repo.git("switch", "--quiet", "main")
    return tip


def land(repo, name, how="squash", message="Land it"):
    match how:
        case "squash":
            repo.git("merge", "--quiet", "--squash", name)
            repo.commit(message, RECENT)
        case "rebase":
            repo.git("cherry-pick", f"main..{name}")
        case "merge":
            repo.git("merge", "--quiet", "--no-ff", "--message", message, name)
        case "fast-forward":
            repo.git("merge", "--quiet", "--ff-only", name)
    return repo.git("rev-parse", "HEAD")


def revert(repo, commit="HEAD", message=None):
    is_merge = len(repo.git("rev-list", "--parents", "--max-count=1", commit).split()) > 2
    repo.git("revert", "--no-edit", *(["--mainline", "1"] if is_merge else []), commit)
    if message:
        repo.git("commit", "--quiet", "--amend", "--message", message)

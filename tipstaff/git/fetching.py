"""Gets commits from a forge into a repository of our own, so that the user's is never written to."""

import base64
import glob
import os
import re
import shutil
from collections.abc import Sequence

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.git.repo import Repo
from tipstaff.system.http.address import Address, Token
from tipstaff.system.programs import ProgramFailed, run_program

_BORROWED_AND_GONE = re.compile(r"bad object|did not send all|unable to read|missing (blob|tree|commit)")


class Origin(Struct, frozen=True):
    """Where a forge serves a repository to git."""

    address: Address
    token: Token | None


def is_complete_clone(repo: Repo) -> bool:
    """Tells whether the clone is neither shallow nor partial."""
    promised = glob.glob("objects/pack/*.promisor", root_dir=repo.common_dir)
    return not (promised or repo.shallow_commits())


def fetch(repo: Repo, git_dir: str, origin: Origin, references: Sequence[str], seconds: float) -> None:
    """Brings these references of the origin into `git_dir`. One that it does not have is left out."""
    try:
        try:
            _fetch(repo, git_dir, origin, references, seconds)
        except ProgramFailed as failure:
            if not _BORROWED_AND_GONE.search(failure.complained):
                raise
            shutil.rmtree(git_dir)
            _fetch(repo, git_dir, origin, references, seconds)
    except OSError as error:
        raise Unavailable(f"{git_dir} cannot be written: {error.strerror}") from None


def _fetch(repo: Repo, git_dir: str, origin: Origin, references: Sequence[str], seconds: float) -> None:
    if not os.path.exists(os.path.join(git_dir, "HEAD")):
        hashes = repo.ask("rev-parse", "--show-object-format") or "sha1"
        run_program(
            ["git", "init", "--bare", "--template=", f"--object-format={hashes}", git_dir], "/", seconds
        )
        # Only what the clone lacks is fetched. One with gaps would claim history that it cannot give.
        if is_complete_clone(repo):
            objects = os.path.join(git_dir, "objects")
            with open(os.path.join(objects, "info", "alternates"), "w") as file:
                file.write(os.path.relpath(os.path.join(repo.common_dir, "objects"), objects) + "\n")
    # As patterns, which may match nothing. A plain name that is gone would fail the whole fetch.
    wanted = "".join(f"+{name}*:{name}*\n" for name in references)
    options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--stdin")
    command = ["git", "--git-dir", git_dir, "fetch", *options, origin.address.url]
    run_program(command, "/", seconds, stdin=os.fsencode(wanted), variables=fetch_variables(origin))


def fetch_variables(origin: Origin) -> dict[str, str]:
    """Gives the environment in which git fetches from the origin.

    The token goes there, where no listing of processes shows it, and to this URL only.
    """
    url = origin.address.url
    settings = [
        (f"http.{url}.followRedirects", "false"),
        (f"http.{url}.extraHeader", ""),
        ("credential.helper", ""),
        ("core.hooksPath", os.devnull),
        ("fetch.unpackLimit", "1"),
        ("gc.autoDetach", "false"),
    ]
    if origin.token:
        credentials = base64.b64encode(f"x-access-token:{origin.token.secret}".encode()).decode()
        settings.append((f"http.{url}.extraHeader", f"Authorization: Basic {credentials}"))
    if origin.address.is_loopback:
        settings.append((f"http.{url}.proxy", ""))
    if authorities := os.environ.get("SSL_CERT_FILE"):
        settings.append((f"http.{url}.sslCAInfo", authorities))
    variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS": "", "LC_ALL": "C"}
    for number, (key, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables | {"GIT_CONFIG_COUNT": str(len(settings))}

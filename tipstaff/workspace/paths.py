"""Where tipstaff's files are: the built-in pack, a repository's own pack, and a clone's store."""

import os
from functools import cache

import tipstaff
from tipstaff.git.repo import Repo

OWN_PACK = ".ai/repo"
OWN_POLICY = f"{OWN_PACK}/policy.yaml"
OWN_RULES = f"{OWN_PACK}/rules"
OWN_VALIDATORS = f"{OWN_PACK}/validators"
WAIVERS = f"{OWN_PACK}/waivers.yaml"


def store_folder(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "tipstaff")


def embedded_path(repo: Repo) -> str:
    return os.path.join(store_folder(repo), "ledger.sqlite")


@cache
def built_in_root() -> str:
    """Gives the top of a source checkout, or the copy that the wheel carries inside the package."""
    return os.path.join(_package(), "pack") if is_installed() else os.path.dirname(_package())


def is_installed() -> bool:
    """Tells whether this code came from a wheel, and is not a source checkout."""
    return os.path.isdir(os.path.join(_package(), "pack"))


def _package() -> str:
    return os.path.dirname(os.path.realpath(tipstaff.__file__))

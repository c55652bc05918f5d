"""Where a clone keeps its embedded store, and the files that go with it."""

import os

from tipstaff.git.repo import Repo


def store_folder(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "tipstaff")


def embedded_path(repo: Repo) -> str:
    return os.path.join(store_folder(repo), "ledger.sqlite")

"""All that the search for one tip works with."""

from collections.abc import Mapping
from typing import NamedTuple

from tipstaff.git.commits import FileChanges
from tipstaff.git.landing.forks import Forks
from tipstaff.git.landing.history import BaseHistory
from tipstaff.git.landing.losses import LossFinder
from tipstaff.git.landing.progress import ProgressFinder
from tipstaff.git.merging import Merger
from tipstaff.model.branches import Commit


class TipContext(NamedTuple):
    history: BaseHistory
    merger: Merger
    loss_finder: LossFinder
    own: dict[str, Commit]
    """The tip's commits, with parents before children."""
    forks: Forks
    changes: Mapping[str, FileChanges]
    progress: ProgressFinder

"""All that the search for one tip works with."""

from collections.abc import Mapping
from typing import NamedTuple

from tipstaff.git.base_history import BaseHistory
from tipstaff.git.commits import FileChanges
from tipstaff.git.forks import Forks
from tipstaff.git.merging import Merger
from tipstaff.git.points import Points
from tipstaff.git.taking_back import TakingBack
from tipstaff.model.branches import Commit


class Inquiry(NamedTuple):
    history: BaseHistory
    merger: Merger
    taking_back: TakingBack
    own: dict[str, Commit]
    """The tip's commits, with parents before children."""
    forks: Forks
    changes: Mapping[str, FileChanges]
    points: Points

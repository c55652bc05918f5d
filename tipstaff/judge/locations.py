"""Where team files and rubrics lie. Imports little: `watch` asks on every commit."""

import os

from tipstaff.formats.files import user_config_folder
from tipstaff.git.trees import Folder, Tree
from tipstaff.workspace.paths import OWN_PACK

OWN_TEAMS = f"{OWN_PACK}/teams"
OWN_RUBRICS = f"{OWN_PACK}/rubrics"
PAIR_PROGRAMMER_TEAMS = ".claude/teams"
"""Read only for `--team`: the files are another tool's, so no rule judges them."""
BUILT_IN = Folder(os.path.join(os.path.dirname(__file__), "built_in"))


def user_teams() -> str:
    """Gives the folder of the user's own teams, absolute so that any folder on disk can list it."""
    return os.path.abspath(os.path.join(user_config_folder(), "teams"))


def team_files(tree: Tree, folder: str) -> list[str]:
    return [
        path
        for path in tree.files(folder)
        if path.lower().endswith((".yaml", ".yml")) and not os.path.basename(path).startswith(".")
    ]


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]

"""The user's own cache folder, for what may tell of several projects."""

import os

import platformdirs


def users_cache_folder() -> str | None:
    """Gives None for a user without a home."""
    try:
        folder = platformdirs.user_cache_dir("tipstaff")
    except RuntimeError:
        return None
    return folder if os.path.isabs(folder) else None

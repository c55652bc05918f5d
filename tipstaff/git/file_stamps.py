"""Tells that a file in a worktree is unchanged, without reading it."""

import os


def file_stamp(file: str) -> str:
    """Give a text that changes whenever the file does."""
    try:
        it = os.lstat(file)
    except OSError:
        return "gone"
    return f"{it.st_dev} {it.st_ino} {it.st_mode} {it.st_size} {it.st_mtime_ns} {it.st_ctime_ns}"

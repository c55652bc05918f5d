"""The `apply_patch` format, which Codex and opencode share."""

import re

from tipstaff.model.session import EDIT, Step
from tipstaff.sessions.steps import call_step

MARK = "*** Begin Patch"


def patch_step(patch: str) -> Step:
    paths = re.findall(r"^\*\*\* (?:Add|Update|Delete) File: (.{1,400})", patch, re.MULTILINE)
    files = tuple(dict.fromkeys(path.strip() for path in paths))
    return edit_step(files, patch, patch.encode(errors="replace"))


def edit_step(files: tuple[str, ...], diff: str, arguments: bytes) -> Step:
    lines = diff.split("\n")
    old, new = ("\n".join([line[1:] for line in lines if line.startswith(sign)]) for sign in "-+")
    return call_step("apply_patch", EDIT, arguments, "", files, old, new)

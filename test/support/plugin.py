"""The manual's plug-in, as files."""

import re

from support.sandbox import PROJECT

CROWDED = "a-1 doing One\na-2 doing Two\na-3 doing Three\n"


def write_plugin(folder):
    page = (PROJECT / "docs/plug-ins.md").read_text()
    for name, text in re.findall(r"(?ms)^`([\w/.-]+)` [^\n]*:\n\n```\w+\n(.*?)```", page):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder

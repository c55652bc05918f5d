"""Reads lefthook's configuration. lefthook renames any hook that it did not write, and never runs it."""

import glob
import os
from collections.abc import Iterator
from typing import Any

from tipstaff.formats.jsonl import mapping
from tipstaff.hooks.configuration import Job, listed, read_configuration

_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_ENDINGS = (".yml", ".yaml", ".json", ".toml")


def is_stub(script: str) -> bool:
    return "call_lefthook" in script


def configuration_file(root: str, variant: str = "") -> str | None:
    paths = (os.path.join(root, stem + variant + ending) for ending in _ENDINGS for stem in _STEMS)
    return next(filter(os.path.isfile, paths), None)


def jobs(root: str, name: str) -> list[Job]:
    """Lists what lefthook runs for a hook. A later file changes an earlier one's command of that name."""
    found: dict[str, Job] = {}
    hook_skipped = False
    for path in _files(root):
        document = read_configuration(path)
        hook = mapping(document.data.get(name))
        hook_skipped = hook.get("skip", hook_skipped) is True
        for key, entry in _entries(hook, name):
            identity = str(entry.get("name") or (f"{path}:{key}" if ".jobs." in key else key))
            job = found.setdefault(identity, Job(path, document.line_of(key), ""))
            if script := entry.get("script"):
                folder = document.data.get("source_dir") or ".lefthook"
                job.run = f"{folder}/{name}/{script}"
            elif entry.get("run"):
                job.path, job.line, job.run = path, document.line_of(f"{key}.run"), str(entry["run"])
            job.skipped = entry.get("skip", job.skipped) is True
    for job in found.values():
        job.skipped |= hook_skipped
    return list(found.values())


def _files(root: str) -> list[str]:
    main, local = configuration_file(root), configuration_file(root, "-local")
    patterns = listed(read_configuration(main).data.get("extends")) if main else []
    extended = [path for pattern in patterns for path in sorted(glob.glob(str(pattern), root_dir=root))]
    return [os.path.join(root, path) for path in (main, *extended, local) if path]


def _entries(hook: dict[str, Any], place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, entry in mapping(hook.get("commands")).items():
        yield f"{place}.commands.{key}", mapping(entry)
    for key, entry in mapping(hook.get("scripts")).items():
        yield f"{place}.scripts.{key}", mapping(entry) | {"script": key}
    for number, entry in enumerate(map(mapping, listed(hook.get("jobs")))):
        yield f"{place}.jobs.{number}", entry
        if entry.get("skip") is not True:
            yield from _entries(mapping(entry.get("group")), f"{place}.jobs.{number}.group")

"""Whether each vendor's program can judge from this machine."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from tipstaff.errors import Unavailable
from tipstaff.judge.tables import Tables
from tipstaff.model.judge import Vendor
from tipstaff.system.programs import run_program
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.judge_shape import VENDORS


class _Setup(Struct):
    package: str
    keys: tuple[str, ...]
    folder: str
    folder_variable: str
    login_file: str
    login: str


_SETUPS = {
    "codex": _Setup(
        "@openai/codex",
        ("OPENAI_API_KEY", "CODEX_API_KEY"),
        "~/.codex",
        "CODEX_HOME",
        "auth.json",
        "codex login",
    ),
    "gemini": _Setup(
        "@google/gemini-cli",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "~/.gemini",
        "",
        "oauth_creds.json",
        "gemini",
    ),
    "claude": _Setup(
        "@anthropic-ai/claude-code",
        ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
        "~/.claude",
        "CLAUDE_CONFIG_DIR",
        ".credentials.json",
        "claude auth login",
    ),
}


def readiness(tables: Tables, cache: Cache, *, fresh: bool = False) -> list[Vendor]:
    """Unless `fresh`, a program that has run once, and is unchanged, is not started again."""
    if tables.vendors != ["auto"]:
        return [
            Vendor(name, True, "listed in judge.vendors")
            if name in tables.vendors
            else Vendor(
                name, False, "not listed in judge.vendors", f"add {name} to judge.vendors in the policy"
            )
            for name in VENDORS
        ]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda name: _probe(name, tables.probe_timeout_seconds, cache, fresh), VENDORS))


def ready_names(vendors: list[Vendor]) -> list[str]:
    return [vendor.vendor for vendor in vendors if vendor.ready]


def matrix(vendors: list[Vendor]) -> dict[str, object]:
    return {"vendors": vendors, "cross_vendor_ready": len(ready_names(vendors)) >= 2}


def how_to_set_up(vendors: list[Vendor]) -> str:
    return "; or ".join(f"for {vendor.vendor}, {vendor.fix}" for vendor in vendors if not vendor.ready)


def program_of(name: str) -> str:
    if path := shutil.which(name):
        return os.path.abspath(path)
    raise Unavailable(
        f"the {name} program is not on PATH", fix=f"npm install --global {_SETUPS[name].package}"
    )


def _probe(name: str, timeout_seconds: float, cache: Cache, fresh: bool) -> Vendor:
    setup = _SETUPS[name]
    found = credential(name)
    log_in = f"set {setup.keys[0]} or log in with `{setup.login}`"
    try:
        program = program_of(name)
    except Unavailable as error:
        return Vendor(name, False, error.message, error.fix + ("" if found else f", then {log_in}"))
    if not found:
        return Vendor(name, False, "it has no key and no login file", log_in)
    status = os.stat(program)
    stamp = f"{os.path.realpath(program)} {status.st_size} {status.st_ctime_ns}"
    if fresh or not cache.load(f"vendor-{name}", bool, stamp):
        try:
            run_program([program, "--version"], os.sep, timeout_seconds)
        except Unavailable as error:
            cache.save(f"vendor-{name}", False, stamp)
            return Vendor(name, False, error.message, f"npm install --global {setup.package}")
        cache.save(f"vendor-{name}", True, stamp)
    return Vendor(name, True, f"the program runs, and has {found}")


def credential(name: str) -> str | None:
    """The login file, or the name of the key, that is there."""
    setup = _SETUPS[name]
    path = os.path.join(os.environ.get(setup.folder_variable) or setup.folder, setup.login_file)
    if os.path.isfile(os.path.expanduser(path)):
        return path
    # The first key is the best known, and a later one is more particular to the program.
    return next((key for key in reversed(setup.keys) if os.environ.get(key, "").strip()), None)

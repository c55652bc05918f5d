"""Whether each vendor's program, and each endpoint, can judge from this machine."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from msgspec import Struct

from tipstaff.errors import Refused, Unavailable
from tipstaff.judge.backends.endpoints import EndpointClient
from tipstaff.judge.backends.logins import find_login, install_command, program_of
from tipstaff.judge.settings import JudgeSettings
from tipstaff.model.judge import Vendor, route_to
from tipstaff.system.programs import run_program
from tipstaff.workspace.cache import Cache
from tipstaff.workspace.context import Context
from tipstaff.workspace.policy_shape import VENDORS


class _CatalogueEntry(Struct):
    slug: str


class _Catalogue(Struct):
    models: list[_CatalogueEntry]


def readiness(context: Context, settings: JudgeSettings, *, fresh: bool = False) -> list[Vendor]:
    """Tells which vendors can judge.

    Unless `fresh`, no endpoint is called, nor a program that has run once and is unchanged.
    """
    listed = settings.listed_routes

    def program(name: str) -> Vendor:
        if listed is None:
            return _probe(name, settings, context.cache, fresh)
        if name in listed:
            return Vendor(name, True, "listed in judge.vendors")
        return Vendor(
            name, False, "not listed in judge.vendors", f"add {name} to judge.vendors in the policy"
        )

    def endpoint(name: str) -> Vendor:
        return _endpoint(context, settings, name, fresh and route_to("", name) not in (listed or ()))

    with ThreadPoolExecutor() as pool:
        found = pool.map(program, VENDORS), pool.map(endpoint, settings.endpoints)
        return [vendor for vendors in found for vendor in vendors]


def ready_routes(vendors: list[Vendor]) -> list[str]:
    return [vendor.route for vendor in vendors if vendor.ready]


def matrix(vendors: list[Vendor]) -> dict[str, Any]:
    """Sums up. `cross_vendor_ready` says that any vendor's work has a judge, which takes two."""
    ready = list(dict.fromkeys(it.vendor for it in vendors if it.ready))
    rows = [
        {key: it for key, it in row.items() if key != "may_generate"} for row in msgspec.to_builtins(vendors)
    ]
    unjudged = ready if len(ready) == 1 else [] if ready else list(VENDORS)
    return {"vendors": rows, "cross_vendor_ready": len(ready) >= 2, "no_judge_for": unjudged}


def how_to_set_up(vendors: list[Vendor]) -> str:
    """Says how to make each vendor ready. An endpoint comes first: whoever configured one means to use it."""
    unready = sorted((it for it in vendors if not it.ready), key=lambda it: not it.endpoint)
    return "; or ".join(f"for {vendor.route}, {vendor.fix}" for vendor in unready)


def _endpoint(context: Context, settings: JudgeSettings, name: str, call: bool) -> Vendor:
    endpoint = settings.endpoints[name]
    try:
        server = EndpointClient(context, settings, name)
        if call:
            server.probe()
    except Refused as error:
        return Vendor(
            endpoint.family, False, error.message, "read judge.endpoints, then run `tipstaff trust`", name
        )
    except Unavailable as error:
        return Vendor(endpoint.family, False, error.message, error.fix, name)
    return Vendor(endpoint.family, True, f"{endpoint.model} at {server.address.url}", endpoint=name)


def _probe(name: str, settings: JudgeSettings, cache: Cache, fresh: bool) -> Vendor:
    login = find_login(name)
    try:
        program = program_of(name)
    except Unavailable as error:
        return Vendor(name, False, error.message, error.fix + ("" if login.source else f", then {login.fix}"))
    if not login.source:
        return Vendor(name, False, login.fault, login.fix)
    status, seconds = os.stat(program), settings.probe_timeout_seconds
    stamp = f"{os.path.realpath(program)} {status.st_size} {status.st_ctime_ns} {login.by_chatgpt}"
    catalogue = None if fresh else cache.load(f"vendor-{name}", list[str], stamp)
    if catalogue is None:
        try:
            run_program([program, "--version"], os.sep, seconds)
        except Unavailable as error:
            cache.save(f"vendor-{name}", [], "it failed")
            return Vendor(name, False, error.message, install_command(name))
        catalogue = _catalogue(program, seconds) if login.by_chatgpt else []
        cache.save(f"vendor-{name}", catalogue, stamp)
    if catalogue and not set(catalogue) & set(settings.models[name]):
        return Vendor(
            name,
            False,
            f"its ChatGPT login reaches none of judge.models.codex ({', '.join(settings.models[name])})",
            "add a model that `codex debug models` lists, or set CODEX_API_KEY",
        )
    return Vendor(name, True, f"the program runs, and has {login.source}")


def _catalogue(program: str, seconds: float) -> list[str]:
    """Lists the models that Codex offers to a ChatGPT login, if this version says."""
    try:
        printed = run_program([program, "debug", "models", "--bundled"], os.sep, seconds)
        return [model.slug for model in msgspec.json.decode(printed, type=_Catalogue).models]
    except (Unavailable, msgspec.DecodeError):
        return []

"""Gives each repository its own namespace in a shared database, and all clones of one the same."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

import msgspec
from msgspec import Struct

from tipstaff.formats.text import comparable
from tipstaff.git.remotes import RemoteLocation, upstream_of
from tipstaff.git.trunk import TrunkFinder
from tipstaff.model.finding import Finding
from tipstaff.model.work import LEDGER
from tipstaff.store.database import Database
from tipstaff.store.rows import micros_of
from tipstaff.workspace.context import Context
from tipstaff.workspace.trunk import TrunkSettings, given_trunk

DEFAULT = "default"
"""The namespace of the first repository to write. It used to be that of all."""
REGISTER = ":repositories"
"""The namespace that lists the claims. No policy can name it."""


class NamespaceClaim(Struct, kw_only=True):
    """One way in which a repository was seen, and the namespace that it was given."""

    namespace: str
    location: RemoteLocation | None
    oldest: list[str]
    """The commits that have no parent there."""
    shallow: bool
    inherited: int = 0
    """How many events were in the namespace already."""


def namespace_of(context: Context, register: Database, *, write: bool) -> str:
    """Finds this repository's namespace. A writer claims it, so that it stays so."""
    clone = _Clone(context)
    claims = _claims(register)
    if claim := next(filter(clone.is_exactly, claims), None):
        return claim.namespace
    if not (write and (clone.location or clone.oldest)):
        return clone.namespace_among(claims)
    with register.writing():
        claims = _claims(register)
        name = clone.namespace_among(claims)
        claim = NamespaceClaim(
            namespace=name, location=clone.location, oldest=clone.oldest, shallow=clone.shallow
        )
        if name == DEFAULT and not claims:
            claim.inherited = _count(register, DEFAULT)
        body = msgspec.json.encode(claim).decode()
        register.change(
            "INSERT INTO tipstaff_events (namespace, identity, stream, micros, body) VALUES (?, ?, ?, ?, ?)",
            [(REGISTER, os.urandom(16), "claim", micros_of(register.now()), body)],
        )
    return name


def _claims(database: Database) -> list[NamespaceClaim]:
    rows = database.rows("SELECT body FROM tipstaff_events WHERE namespace = ? ORDER BY seq", (REGISTER,))
    return [msgspec.json.decode(body, type=NamespaceClaim) for (body,) in rows]


def _count(database: Database, namespace: str) -> int:
    return int(database.rows("SELECT count(*) FROM tipstaff_events WHERE namespace = ?", (namespace,))[0][0])


class _Clone:
    def __init__(self, context: Context) -> None:
        self._context = context
        # The numbers of pull requests are those of the forge's remote.
        upstream = upstream_of(context.repo, context.policy["sources.forge.remote"])
        self.location = upstream if isinstance(upstream, RemoteLocation) else None
        self._repo = context.repo if isinstance(upstream, RemoteLocation) else upstream
        self._boundary = self._repo.shallow_commits()
        self.shallow = bool(self._boundary)

    @cached_property
    def oldest(self) -> list[str]:
        """Finds the commits at which the trunk begins, which takes a walk through all of its history."""
        repo, cache, key = self._repo, self._context.cache, " ".join(self._boundary)
        known = cache.load("oldest-commits", list[str], key)
        if known and all(repo.object_ids(known)):
            return known
        # The chain of clones may end in another checkout, so this is not always the context's trunk.
        trunk = TrunkFinder(repo, TrunkSettings(repo, cache)).find(given_trunk(self._context))
        tip = trunk.newest(repo) or repo.head
        found = repo.output("rev-list", "--max-parents=0", tip, "--").decode().split() if tip else []
        cache.save("oldest-commits", found, key)
        return found

    def shares_history(self, claim: NamespaceClaim) -> bool | None:
        """Tells whether it has the claim's first commits. None where a shallow or empty clone cannot tell."""
        if any(self._repo.object_ids(claim.oldest)):
            return True
        return None if self.shallow or claim.shallow or not (claim.oldest and self.oldest) else False

    def is_exactly(self, claim: NamespaceClaim) -> bool:
        if claim.location != self.location:
            return False
        if self.location is None:
            return bool(self.shares_history(claim))
        # A server's address outlasts a rewritten history. A folder's may be another machine's.
        return bool(self.location.host) or self.shares_history(claim) is not False

    def namespace_among(self, claims: list[NamespaceClaim]) -> str:
        published = {claim.namespace for claim in claims if claim.location}
        for claim in sorted(claims, key=lambda claim: not self.is_exactly(claim)):
            if self.is_exactly(claim) or self._is_same(claim, claim.namespace in published):
                return claim.namespace
        return self._new_name({claim.namespace for claim in claims}) if claims else DEFAULT

    def _is_same(self, claim: NamespaceClaim, has_remote: bool) -> bool:
        """Tells whether it is this repository. History is not enough: a fork has its own pull requests."""
        ours, theirs, related = self.location, claim.location, self.shares_history(claim)
        if ours is None or theirs is None:
            return bool(related) and (ours is None or not has_remote)
        if ours.web and theirs.web:
            return (ours.web.partition(":")[2], ours.path) == (theirs.web.partition(":")[2], theirs.path)
        if ours.name.lower() != theirs.name.lower() or related is False:
            return False
        return bool(related) or _may_be_one_host(ours.host, theirs.host)

    def _new_name(self, taken: set[str]) -> str:
        wanted = self.location.name if self.location else os.path.basename(comparable(self._repo.root))
        # With `@`, it cannot be a namespace that some other repository's policy names.
        name = "@" + re.sub(r"[^\w./-]", "-", wanted)[:80]
        names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(taken) + 2))
        return next(it for it in names if it not in taken)


def _may_be_one_host(one: str, other: str) -> bool:
    """Tells whether the names may be one host's. ssh often uses an alias, or another in the same domain."""
    return "." not in one or "." not in other or one.split(".")[-2:] == other.split(".")[-2:]


def notes_on_namespaces(context: Context, database: Database) -> Iterator[Finding]:
    """Says who has the events from before repositories were told apart, and of a split that may be wrong."""
    if database.namespace != DEFAULT and not database.namespace.startswith("@"):
        return
    claims = _claims(database)
    if not claims and (count := _count(database, DEFAULT)):
        yield _note(
            f"the {count:,} events under `default` go to the first repository that writes to this store"
        )
    if claims and (first := claims[0]).inherited:
        owner = str(first.location or f"the repository that begins with {first.oldest[0][:12]}")
        whose = (
            f"this repository, {owner}"
            if database.namespace == DEFAULT
            else f"{owner}, and are not read here"
        )
        yield _note(f"the {first.inherited:,} events that were under `default` stay with {whose}")
    earlier = takewhile(lambda claim: claim.namespace != database.namespace, claims)
    if relative := next(
        (it for it in earlier if it.location and any(context.repo.object_ids(it.oldest))), None
    ):
        yield _note(
            f"{relative.location} has the same history, but another address, so its events are kept apart",
            "if it has only moved, carry them over from a clone that has the old address:"
            " tipstaff -C OLD_CLONE ledger export | tipstaff ledger import -",
        )


def _note(message: str, fix: str = "") -> Finding:
    return Finding(
        level="INFO",
        category="sources",
        kind="store_shared",
        subject=LEDGER,
        message=message,
        fix=fix,
        reproduce="tipstaff sources",
    )

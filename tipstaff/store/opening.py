"""Opens the store that this repository uses."""

import os
from typing import TYPE_CHECKING

from tipstaff.errors import BadInput, Skip
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.paths import embedded_path

if TYPE_CHECKING:
    from tipstaff.store.store import Store


def store_url() -> str:
    url = os.environ.get("TIPSTAFF_STORE", "").strip()
    if url and not url.lower().startswith(("postgresql://", "postgres://")):
        raise BadInput("TIPSTAFF_STORE must be a postgresql:// URL, or unset for the embedded store")
    return url


def store_exists(context: Context) -> bool:
    if store_url():
        return True
    try:
        os.lstat(embedded_path(context.repo))
    except OSError as error:
        # Another user's ledger must fail to open, and not pass for one that is not there.
        return isinstance(error, PermissionError)
    return True


def skip_if_offline(context: Context) -> None:
    if context.offline and store_url():
        raise Skip("the PostgreSQL store is not read with --offline; run without it")


@Record
def run_store(context: Context) -> "Store":
    """Opens the one connection of a run. `act` provides the one that holds its lock."""
    return open_store(context)


def open_store(context: Context, *, write: bool = False) -> "Store":
    """Opens the store, for a `with`. Only a writer creates it, so a reader asks `store_exists` first."""
    if not (url := store_url()):
        return open_embedded_store(context, write=write)
    from tipstaff.store.postgres import Postgres
    from tipstaff.store.repositories import DEFAULT, REGISTER, namespace_of
    from tipstaff.store.store import Store

    database, named = Postgres(url, REGISTER, write=write), context.policy["store.namespace"]
    database.namespace = namespace_of(context, database, write=write) if named == DEFAULT else named
    return Store(database)


def open_embedded_store(context: Context, *, write: bool) -> "Store":
    from tipstaff.store.sqlite import Sqlite
    from tipstaff.store.store import Store

    return Store(Sqlite(embedded_path(context.repo), write=write))

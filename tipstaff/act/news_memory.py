"""Keeps what the webhook has been told: in the store for every host, and here for when that is down."""

import os
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from tipstaff.act.news import Told
from tipstaff.errors import ParseError
from tipstaff.formats.files import read_bytes, write_privately
from tipstaff.store.database import StoreFailure
from tipstaff.store.store import Store
from tipstaff.workspace.context import Context
from tipstaff.workspace.paths import store_folder

_TOLD = "judgement.told"


class NewsMemory:
    def __init__(self, context: Context, store: Store | None) -> None:
        self._path, self._store = os.path.join(store_folder(context.repo), "told.json"), store
        self._stored = self._from_store()
        self.has_run_before = os.path.exists(self._path)
        own, is_ahead = self._from_file()
        self.told = own if self._stored is None else self._stored
        if is_ahead:
            self.told = replace(self.told, faults=own.faults, unsent=own.unsent)

    def _from_store(self) -> Told | None:
        with suppress(StoreFailure, msgspec.ValidationError):
            if self._store:
                return msgspec.convert(self._store.last_named(_TOLD, self._store.database.now()) or {}, Told)
        return None

    def _from_file(self) -> tuple[Told, bool]:
        """Gives this checkout's copy, and whether the store has yet to hear of it."""
        with suppress(OSError, ParseError, msgspec.DecodeError):
            return msgspec.json.decode(read_bytes(self._path), type=tuple[Told, bool])
        return Told(), False

    def keep(self, told: Told) -> None:
        is_stored = told == self._stored
        with suppress(StoreFailure):
            if self._store and not is_stored:
                self._store.record(_TOLD, **msgspec.to_builtins(told))
                is_stored = True
        with suppress(OSError):
            write_privately(self._path, msgspec.json.encode((told, not is_stored)))

"""Keeps secrets from judges and from the ledger. `withholder.py` is the way in."""

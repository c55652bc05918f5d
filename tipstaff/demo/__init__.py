"""A small repository with a bad day in it: a fleet's ledger, and agents' branches and sessions."""

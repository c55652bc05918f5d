"""The review queue of knowledge records.

A note is a line in a checkout's `ledger`. At each of the `episode_steps`, `derive` turns such lines into
candidates, which wait in an outbox while on a protected trunk, and `carry` moves those into the tree.
A person then makes the `decisions`.
"""

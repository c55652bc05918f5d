"""A small instance of each source, for the contract that all of them keep.

Each module is named as its source is. Its generator `sample(repo, home)` sets the source up with at least one
record, and yields what holds them: a file, or a stand-in server with its `environment`.
"""

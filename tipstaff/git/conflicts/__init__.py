"""Trial merges, which tell where branches would conflict.

`finder` merges a branch with its base, and `collisions` two branches with each other. Both work in a
`scratch` repository, so the user's is never written to.
"""

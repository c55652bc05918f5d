"""One repository as a run sees it: context, policy, trust, cache and the registry."""

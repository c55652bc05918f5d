"""A fleet whose pull requests are on an imitation of GitHub."""

from contextlib import contextmanager

from support.branches import start
from support.github import GitHub


@contextmanager
def on_github(fleet, monkeypatch, agent):
    fleet.policy(f"agents: {{fleet: [{agent}]}}\nsources: {{forge: {{remote: hub}}}}")
    start(fleet)
    with GitHub() as server:
        # A cycle must be able to fetch the trunk, so that comes from elsewhere.
        fleet.git("remote", "add", "origin", fleet.root)
        fleet.git("remote", "add", "hub", server.remote)
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server

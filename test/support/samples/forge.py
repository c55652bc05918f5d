from support.github import GitHub


def sample(repo, home):
    with GitHub() as server:
        repo.git("remote", "add", "origin", server.remote)
        server.pull(body=f"Fixes #{server.issue()}")
        yield server

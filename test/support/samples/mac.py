from support.hub import Hub


def sample(repo, home):
    with Hub() as server:
        server.task("running")
        yield server

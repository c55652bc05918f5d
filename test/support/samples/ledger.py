from tipstaff.store.opening import open_store


def sample(repo, home):
    with open_store(repo.context(), write=True) as store:
        store.record("task.created", task="t-1", title="A task")
    yield repo.root / ".git/tipstaff/ledger.sqlite"

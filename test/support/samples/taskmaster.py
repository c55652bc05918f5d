def sample(repo, home):
    tasks = '{"master": {"tasks": [{"id": 1, "title": "A task", "status": "pending"}]}}'
    yield repo.write(".taskmaster/tasks/tasks.json", tasks)

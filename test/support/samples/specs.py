def sample(repo, home):
    yield repo.write("specs/001-search/tasks.md", "- [x] T001 A task\n")

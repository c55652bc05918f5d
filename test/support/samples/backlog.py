def sample(repo, home):
    repo.write("backlog/config.yml", 'statuses: ["To Do", "In Progress", "Done"]\n')
    fields = "id: task-1\ntitle: A task\nstatus: To Do\ncreated_date: '2026-05-31'\n"
    yield repo.write("backlog/tasks/task-1 - A task.md", f"---\n{fields}---\n")

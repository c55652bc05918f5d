from datetime import datetime
from typing import Annotated, Any

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, print_table, say, say_wrapped, warn
from tipstaff.errors import Skip, Unavailable, worst_exit
from tipstaff.model.times import format_age, format_time
from tipstaff.model.wording import counted, few, with_fix
from tipstaff.model.work import TERMINAL, Task, Work
from tipstaff.records.tasks import task_index
from tipstaff.records.work import load_work
from tipstaff.views.timeline import timeline
from tipstaff.workspace.context import Context

app = typer.Typer()
tasks = typer.Typer(invoke_without_command=True)
app.add_typer(tasks, name="tasks")


@tasks.callback()
def list_tasks(
    call: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Finished tasks too.")] = False,
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """List the unfinished tasks of every source."""
    if call.invoked_subcommand:
        call.obj = as_json
        return
    context = open_context(now=now, policy=policy, offline=offline)
    work = _work(context)
    found = [*work.tasks.values(), *(task for group in work.duplicates for task in group[1:])]
    shown = [task for task in found if everything or task.state not in TERMINAL]
    pulls = _pull_requests_by_task(work)
    if as_json:
        print_json(_as_object(task, pulls) for task in shown)
    elif found:
        rows = [(t.id, t.state, _age(context, t), t.owner or "", t.tokens, t.title) for t in shown]
        if rows:
            print_table(
                ("TASK", "STATE", "FOR", "OWNER", "TOKENS", "TITLE"), rows, ("FOR", "OWNER", "TOKENS")
            )
        hidden = len(found) - len(shown)
        more = f"; --all adds {hidden:,} finished" if hidden else ""
        say_wrapped(counted(len(shown), "task") + more, quiet=True)
    for broken in work.broken:
        warn(f"{broken.path}:{broken.line}: a task could not be read: {broken.cause}")
    raise typer.Exit(_report_sources(context))


@tasks.command()
def show(
    call: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID", help="A task's id, or 8 or more of its hex digits.")],
    as_json: Json = False,
    offline: Offline = False,
    now: Now = None,
    policy: PolicyFile = None,
) -> None:
    """Show one task and its timeline."""
    context = open_context(now=now, policy=policy, offline=offline)
    work = _work(context)
    code = _report_sources(context)
    mention = task_index(context).named(name)
    if not mention or len(mention.tasks) != 1:
        cause = (
            f"matches several tasks: {few(mention.tasks)}"
            if mention and mention.tasks
            else "is no known task"
        )
        raise Unavailable(f"{name} {cause}", fix="tipstaff tasks --all")
    task = work.tasks[mention.tasks[0]]
    moments = timeline(context, task)
    details = _as_object(task, _pull_requests_by_task(work))
    if as_json or call.obj:
        events = [{**m.fields, "ts": format_time(m.at), "event": m.event, "text": m.text} for m in moments]
        print_json([details | {"timeline": events}])
        raise typer.Exit(code)
    say_wrapped(f"{task.id}  {task.title}")
    age = _age(context, task)
    state = f"{task.state} for {age}" if age else task.state
    say_wrapped(f"{state}, from {task.source}" + (f", owner {task.owner}" if task.owner else ""))
    say(f"{task.tokens:,} tokens and {task.cache_read_tokens:,} cache reads")
    if task.depends_on:
        states = (
            f"{d} ({work.tasks[d].state if d in work.tasks else 'not a task here'})" for d in task.depends_on
        )
        say_wrapped(f"depends on {', '.join(states)}")
    say()
    print_table(("TIME", "EVENT", "DETAIL"), [(format_time(m.at), m.event, m.text) for m in moments])
    raise typer.Exit(code)


def _work(context: Context) -> Work:
    try:
        work = load_work(context)
    except Skip as skip:
        if not context.gaps(load_work):
            warn(str(skip))
        return Work()
    return work


def _report_sources(context: Context) -> int:
    for note in context.notes:
        warn(with_fix(f"{note.subject}: {note.message}", note.fix))
    return worst_exit(note.exit_code for note in context.notes)


def _pull_requests_by_task(work: Work) -> dict[str | None, list[int]]:
    pulls: dict[str | None, list[int]] = {}
    for pull in work.pull_requests:
        pulls.setdefault(pull.task, []).append(pull.number)
    return pulls


def _age(context: Context, task: Task) -> str:
    since = task.state_since or task.updated_at
    return format_age(context.now - since) if since else ""


def _time(moment: datetime | None) -> str | None:
    return format_time(moment) if moment else None


def _as_object(task: Task, pulls: dict[str | None, list[int]]) -> dict[str, Any]:
    return {
        "id": task.id,
        "task": task.id,
        "title": task.title,
        "state": task.state,
        "status": task.status or task.state,
        "source": task.source,
        "owner": task.owner,
        "project": task.project,
        "parent": task.parent,
        "depends_on": task.depends_on,
        "state_since": _time(task.state_since),
        "updated_at": _time(task.updated_at),
        "time_source": task.time_source or task.source,
        "published_at": _time(task.published_at),
        "tokens": task.tokens,
        "cache_read_tokens": task.cache_read_tokens,
        "pull_requests": pulls.get(task.id, []),
        "path": task.path or None,
    }

from typing import Annotated

import typer

from tipstaff.cli.context import open_context
from tipstaff.cli.options import Json, Now, Offline, PolicyFile
from tipstaff.cli.terminal import print_json, say, warn, warn_of
from tipstaff.errors import Skip, Unavailable, worst_exit
from tipstaff.model.wording import few
from tipstaff.model.work import TERMINAL, Work
from tipstaff.records.tasks import task_index
from tipstaff.records.work import load_work
from tipstaff.report.tasks import task_page, task_page_as_object, task_table, tasks_as_objects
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
    if as_json:
        print_json(tasks_as_objects(shown, work))
    elif found:
        say(*task_table(shown, len(found) - len(shown), context.now))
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
    events = timeline(context, task)
    if as_json or call.obj:
        print_json([task_page_as_object(task, events, work)])
    else:
        say(*task_page(task, events, work, context.now))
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
    warn_of(context.notes)
    return worst_exit(note.exit_code for note in context.notes)

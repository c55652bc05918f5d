from tipstaff.cli.context import open_context
from tipstaff.cli.quick import JSON, NOW, OFFLINE, POLICY, Option, QuickCommand
from tipstaff.cli.terminal import print_json, say, warn_of
from tipstaff.errors import worst_exit
from tipstaff.records.branches import load_branches
from tipstaff.report.branches import branch_table
from tipstaff.views.branches import branch_rows
from tipstaff.workspace.trunk import load_trunk


def run_branches(
    *,
    everything: bool = False,
    as_json: bool = False,
    offline: bool = False,
    now: str | None = None,
    policy: str | None = None,
) -> int:
    context = open_context(now=now, policy=policy, offline=offline)
    shown, count = branch_rows(context, everything=everything), len(load_branches(context))
    if as_json:
        print_json(shown)
    elif count:
        say(*branch_table(shown, count - len(shown), load_trunk(context).name, context.now))
    else:
        say("there is no branch or worktree besides the trunk")
    warn_of(note for note in context.notes if note.level == "ERROR")
    # Without a tracker or a log, a row lacks only its task, its cost or its tests.
    return worst_exit(note.exit_code for note in context.notes if note.subject == "git")


COMMAND = QuickCommand(
    "List branches and worktrees, each with its next step and the command for it.",
    run_branches,
    (Option("everything", ("--all",), "Landed branches with no worktree too."), JSON, OFFLINE, NOW, POLICY),
)

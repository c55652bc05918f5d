"""What the guard says. Nothing that an agent hears tells it how to lift a limit."""

import re
from collections.abc import Sequence

from tipstaff.model.budgets import Budget
from tipstaff.model.wording import few, printable, shortened

_LONGEST_QUOTE = 300
# No backticks: a recorded note is read back on the rule that only a command stands in them.
_WHAT_TO_TRY = {
    "rejected_edits": "Read the file again, and make one small edit from its exact text.",
    "stuck_tests": "Read the whole failure and the code that it points to before you edit again.",
    "busy_polling": "Each look costs a whole request. Wait instead: put a long sleep before the next look,"
    " or use one command that blocks until the work is done.",
}
_OTHERWISE = "If you expect it to change by itself, wait first, with a sleep. Otherwise try another way."


def from_tipstaff(text: str) -> str:
    return f"tipstaff: {printable(text)}"


def wind_down(reason: str) -> str:
    return (
        f"{reason.rstrip('.')}. Do no more work on it."
        " Save your work with git, report where it stands, and end your turn."
    )


def refusal(reason: str, command: str | None) -> str:
    """Word a refusal. An agent that was trying to save is told which way passes."""
    if not re.search(r"\bgit\b.*\b(add|commit|push|stash)\b", command or ""):
        return from_tipstaff(wind_down(reason))
    return from_tipstaff(
        f"{wind_down(reason)} No part of this command was run, since some part does more than that."
        " Stay on this branch, and use only `git add`, `git commit` and a plain `git push origin HEAD`."
    )


def loop_note(pattern: str, what: str) -> str:
    advice = _WHAT_TO_TRY.get(pattern, _OTHERWISE)
    what = shortened(what, _LONGEST_QUOTE)
    return f"this looks like a loop: {what}. {advice} If you are stuck, say so and end your turn."


def long_loop(what: str, repeats: int) -> str:
    what = shortened(what, _LONGEST_QUOTE)
    return f"this session repeated the same calls and results {repeats} more times after a note ({what})"


def false_claim(what: str) -> str:
    return (
        f"you say that the tests pass, but {shortened(what, _LONGEST_QUOTE)}."
        " Make them pass and run them again, or say plainly that they fail."
    )


def nearly_spent(budget: Budget) -> str:
    return (
        f"{budget.holder} has spent {budget.standing}. When that is spent, you can only save and report."
        " Finish what matters most, and commit it."
    )


def nearly_spent_for_person(budgets: Sequence[Budget]) -> str:
    standings = "; ".join(f"{it.holder} has spent {it.standing}" for it in budgets)
    ways = "; and ".join(it.way_on for it in budgets)
    return from_tipstaff(f"{standings}. After that the agent can only save and report. For more, {ways}.")


def halted(reason: str, way_on: str) -> str:
    return from_tipstaff(f"{reason.rstrip('.')}, so the agent can only save and report. To go on, {way_on}.")


def refused_in(replies: int) -> str:
    return f"the calls of {replies} replies were refused"


def unpriced(budget: Budget) -> str:
    return (
        f"{budget.key} cannot hold: there is no price for {few(budget.unpriced_models)}."
        " Give one under `prices` in the policy."
    )


def unread(cause: str) -> str:
    return f"no budget can hold, since this session's log is in an unknown format: {cause}. Upgrade tipstaff."


def ending(reason: str, way_on: str = "") -> str:
    return printable(f"tipstaff ended this session: {reason}." + (f" To go on, {way_on}." if way_on else ""))

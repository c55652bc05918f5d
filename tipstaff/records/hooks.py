from tipstaff.errors import Skip
from tipstaff.hooks.wiring import read_wiring
from tipstaff.model.hooks import Hook
from tipstaff.workspace.context import Context, Record


@Record
def load_hooks(context: Context) -> list[Hook]:
    if hooks := read_wiring(context.repo):
        return hooks
    raise Skip("no git hook of this clone calls tipstaff; `tipstaff hooks install` adds two")

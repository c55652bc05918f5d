"""Where the program starts."""

import gc
import sys

from tipstaff.cli import failsafe


def start() -> None:
    # Importing builds many small objects and frees none, so collecting meanwhile is pure cost.
    gc.disable()
    is_hook = failsafe.is_agents_hook(sys.argv[1:])
    if is_hook:
        failsafe.exit_quietly_on_signals()
    try:
        from tipstaff.cli.main import main

        main()
    except BaseException as error:
        if is_hook and not (isinstance(error, SystemExit) and not error.code):
            failsafe.let_through(error)
        raise


if __name__ == "__main__":
    start()

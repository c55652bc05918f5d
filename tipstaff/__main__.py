"""Where the program starts."""

import gc


def start() -> None:
    # Importing builds many small objects and frees none, so collecting meanwhile is pure cost.
    gc.disable()
    from tipstaff.cli.main import main

    main()


if __name__ == "__main__":
    start()

"""Stands for the `tipstaff` program in a test, and has `warm_server.py` fork the call.

It starts the program itself where there is no server, or where a fork would differ from a fresh start.
"""

import _socket  # Importing `socket` would double the time that this program takes.
import marshal
import os
import sys

PROGRAM = os.path.join(os.path.dirname(sys.executable), "tipstaff")
ADDRESS = "WARM_SERVER"
STARTUP = "WARM_STARTUP"


def startup_settings(environment):
    """The variables that Python reads once, as it starts."""
    names = [name for name in environment if name.startswith(("LANG", "LC_", "PYTHON", "TZ"))]
    return repr([(name, environment[name]) for name in sorted(names) if name != "PYTHONDONTWRITEBYTECODE"])


def can_fork():
    has_streams = all(stream and not stream.isatty() for stream in (sys.stdout, sys.stderr)) and sys.stdin
    return has_streams and os.environ.get(STARTUP) == startup_settings(os.environ)


def call(arguments):
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(os.environ[ADDRESS])
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(marshal.dumps((arguments, dict(os.environ), os.getcwd(), os.umask(0))))
    return int(server.recv(8))


if __name__ == "__main__":
    if can_fork():
        if (code := call(sys.argv[1:])) < 0:
            os.kill(os.getpid(), -code)  # The fork was killed, so the caller must see that too.
        os._exit(code)
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])

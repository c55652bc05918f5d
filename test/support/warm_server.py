"""Runs a test command beside a process that has imported tipstaff, and forks it for each call of the tests.

Usage: warm_server.py COMMAND...

Most of a call's time goes into importing the same modules again, and the tests make thousands of calls. Each
fork is still a process of its own, with the caller's arguments, environment, folder and streams, and it
enters by the real `main`. `warm_client.py` is the other end.
"""

import marshal
import os
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress

from preload import import_everything
from warm_client import ADDRESS, PROGRAM, STARTUP, startup_settings

from tipstaff.cli.main import main


def become_the_call(connection):
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection, connection.makefile("rb") as request:
        arguments, environment, folder, umask = marshal.load(request)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, errors=sys.stdin.errors, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    os.umask(umask)
    tempfile.tempdir = None
    sys.argv, sys.path[0] = [PROGRAM, *arguments], os.path.dirname(PROGRAM)
    sys.dont_write_bytecode = "PYTHONDONTWRITEBYTECODE" in environment
    try:
        main()
    except SystemExit as stop:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        return stop.code or 0


def serve(listener, command):
    """Until the command ends. Each caller is told its fork's exit code."""
    callers = {}

    def reap(*_):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1])
            if ended[0] == tests.pid:
                sys.exit(code)
            with suppress(KeyError, OSError), callers.pop(ended[0]) as connection:
                connection.sendall(b"%d" % code)

    settings = {ADDRESS: listener.getsockname(), STARTUP: startup_settings(os.environ)}
    signal.signal(signal.SIGCHLD, reap)
    tests = subprocess.Popen(command, env=os.environ | settings)
    while True:
        connection, _ = listener.accept()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if child := os.fork():
            callers[child] = connection
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            continue
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            for inherited in (listener, *callers.values()):
                inherited.close()
            os._exit(become_the_call(connection))
        finally:
            traceback.print_exc()
            os._exit(1)


if __name__ == "__main__":
    import_everything()
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.path.join(folder, "socket"))
        listener.listen()
        serve(listener, sys.argv[1:])

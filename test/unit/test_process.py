import os

import pytest

from tipstaff.system.process import start


def run(arguments, stdin=b""):
    return start(arguments, os.environ)(stdin)


def test_more_than_a_pipe_holds_passes_in_every_direction():
    content = os.urandom(1 << 20)
    finished = run(["sh", "-c", "head -c 200000 /dev/zero >&2; cat; exit 3"], content)
    assert (finished.returncode, finished.stdout, finished.stderr) == (3, content, bytes(200_000))


def test_a_program_may_leave_its_input_unread():
    assert run(["echo", "done"], bytes(1 << 20)).stdout == b"done\n"


def test_no_descriptor_is_left_open():
    before = os.listdir("/dev/fd")
    run(["true"])
    with pytest.raises(FileNotFoundError):
        run(["no-such-program"])
    assert len(os.listdir("/dev/fd")) == len(before)


def test_without_git_the_message_says_so(repo):
    assert "git program is not on PATH" in repo.run("doctor", expect=12, env={"PATH": "/nowhere"}).err

"""The process that answers a hook may outlive the wait for it, but not for ever."""

import os
import time

from tipstaff.system import deadline


def test_a_job_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(deadline, "_LONGEST_LIFE_SECONDS", 0.05)

    def hang(send):
        send(str(os.getpid()).encode(), False)
        time.sleep(600)

    child, ended = deadline.answer_within(60, hang)
    assert ended
    assert os.waitstatus_to_exitcode(os.waitpid(int(child), 0)[1]) == 1

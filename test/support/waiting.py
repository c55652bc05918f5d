"""Waits for what another process does."""

import time


def wait_for(condition, seconds=120, pause=0.25):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)

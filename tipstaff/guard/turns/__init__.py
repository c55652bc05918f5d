"""Tests what an agent changed in a turn. It is imported only if the trunk sets `verify.on_stop`."""

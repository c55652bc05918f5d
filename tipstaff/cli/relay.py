"""Shows what another program prints, as it comes. Of its control codes, only colours get through."""

import codecs
import re
from typing import TextIO

from tipstaff.cli.terminal import drop_output, inert
from tipstaff.model.wording import printable

_HARMLESS = re.compile(r"(\x1b\[[\d;]*[mK]|[\t\r\n])")
_UNFINISHED_CODE = re.compile(r"\x1b(?:\[[\d;]*)?\Z")
_LONGEST_LINE = 1 << 16


class Relay:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._is_mid_line = False
        self._has_coloured = False

    def write(self, printed: bytes) -> None:
        text = self._held + self._decoder.decode(printed)
        if self._is_terminal:
            unfinished = _UNFINISHED_CODE.search(text)
            end = unfinished.start() if unfinished else len(text)
        else:
            # A job's runner reads whole lines, and so must whatever keeps it from obeying them.
            end = text.rfind("\n") + 1 or (len(text) if len(text) > _LONGEST_LINE else 0)
        self._held = text[end:]
        self._show(text[:end])

    def end_line(self) -> None:
        """Makes way for a line of tipstaff's own."""
        held, self._held = self._held, ""
        self._show(held)
        self._put("\x1b[0m" * (self._has_coloured and self._is_terminal) + "\n" * self._is_mid_line)
        self._is_mid_line = self._has_coloured = False

    def _show(self, text: str) -> None:
        if text:
            parts = _HARMLESS.split(text)
            parts[::2] = (it if self._is_terminal else inert(it) for it in map(printable, parts[::2]))
            self._put("".join(parts))
            self._is_mid_line = not text.endswith("\n")
            self._has_coloured |= "\x1b" in text

    def _put(self, text: str) -> None:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            # The tests go on, though no one reads any more.
            drop_output(self._stream)

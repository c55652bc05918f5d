"""Takes credential files and secret values out of what goes to a judge or into the ledger."""

import re
from collections.abc import Iterable

from msgspec import Struct

from tipstaff.git.branch_diff import BranchDiff, FileVersion
from tipstaff.judge.withholding.credential_files import is_credential_file
from tipstaff.judge.withholding.literals import is_unmistakable
from tipstaff.judge.withholding.secret_values import find_secrets
from tipstaff.model.masking import Span, with_spans_replaced
from tipstaff.model.wording import counted, with_fix

MARK = "[withheld]"
WHOLE_FILE = "[the content of this file is withheld: it holds keys or credentials]"
_SECTION = re.compile(r"(?m)^(?=diff --git )")
_BLOBS = re.compile(r"(?m)^index (\w+)\.\.(\w+)")
_HUNK = re.compile(r"(@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@) ?(.*)")


class WithheldNames(Struct):
    """What was taken out, by name. It never holds a secret."""

    files: list[str] = []
    values_in: list[str] = []

    @property
    def for_user(self) -> str:
        parts = [f"keys or credentials ({', '.join(self.files)})"] if self.files else []
        parts += [f"secret values (in {', '.join(self.values_in)})"] if self.values_in else []
        return with_fix(
            f"the work holds {' and '.join(parts)}, which are withheld from the judge",
            "if they are real, revoke them and take them out of the work and its history",
        )

    @property
    def for_judge(self) -> str:
        """Tells the judge what was withheld.

        It names no path: a path is the work's own text, and so belongs between the fences.
        """
        parts = [f"{counted(len(self.files), 'file')} of keys or credentials, named but not shown"]
        parts = parts * bool(self.files) + [f"secret values, each replaced by {MARK}"] * bool(self.values_in)
        return (
            f"The material holds {', and '.join(parts)}. They were withheld from you, and stand in the"
            " original as they were written. Take that into account. The gaps are no mistakes of syntax."
        )


class Withholder:
    """Serves one run. A secret that it has found in one text is withheld from every other."""

    def __init__(self) -> None:
        self.withheld = WithheldNames()
        self._found: dict[tuple[str, str], list[Span]] = {}
        self._known: set[str] = set()

    def learn(self, text: str, path: str = "") -> None:
        """Finds the text's secrets. Do so for every text of a run before any is shown."""
        if (text, path) not in self._found:
            spans = self._found[text, path] = find_secrets(text, path)
            lines = (line.strip() for start, end in spans for line in text[start:end].split("\n"))
            self._known.update(filter(is_unmistakable, lines))

    def text(self, text: str, name: str, path: str = "") -> str:
        """Returns the text without its secret values. `name` is what the user is told of it."""
        masked = self._masked(text, path)
        if masked != text:
            _add(self.withheld.values_in, [name])
        return masked

    def diff(self, diff: BranchDiff) -> str:
        """Returns the diff's text without secrets.

        Each line is taken from the whole file, masked, since a hunk may show only the middle of a key.
        """
        for version in diff.versions:
            self.learn(version.text, version.path)
        whole = [it for it in diff.versions if is_credential_file(it.path, it.text)]
        _add(self.withheld.files, (it.path for it in whole))
        _add(self.withheld.files, (path for path in diff.binary_paths if is_credential_file(path, "")))
        return "".join(self._section(it, diff.versions, whole) for it in _SECTION.split(diff.text))

    def _section(self, section: str, versions: list[FileVersion], whole: list[FileVersion]) -> str:
        header, _, hunks = section.partition("\n@@ ")
        if not hunks:
            return section
        lines = f"@@ {hunks}".split("\n")
        blobs = named.groups() if (named := _BLOBS.search(header)) else ("-", "-")
        old, new = ([it for it in versions if it.blob.startswith(blob)] for blob in blobs)
        if any(it.blob.startswith(blobs) for it in whole):
            _add(self.withheld.files, _named_in(header, [*new, *old]))
            return f"{header}\n{WHOLE_FILE}\n"
        shown = self._hunks(lines, self._masked_lines(old), self._masked_lines(new))
        if shown != lines:
            _add(self.withheld.values_in, _named_in(header, new or old))
        return "\n".join([header, *shown])

    def _masked_lines(self, versions: list[FileVersion]) -> list[tuple[str, str]]:
        """Returns each line of one content as it is, and masked. It may lie under several paths."""
        text = versions[0].text if versions else ""
        masked = self._masked(text, *(it.path for it in versions))
        return list(zip(text.split("\n"), masked.split("\n"), strict=True))

    def _hunks(self, lines: list[str], old: list[tuple[str, str]], new: list[tuple[str, str]]) -> list[str]:
        shown, old_at, new_at = [], 0, 0
        for line in lines:
            if hunk := _HUNK.match(line):
                old_at, new_at = int(hunk[2]) - 1, int(hunk[3]) - 1
                # Git quotes the start of an earlier line here, which may end in the middle of a secret.
                quoted = hunk[4].rstrip("\ufffd\r")
                is_secret = any(quoted in it and quoted not in masked for it, masked in old[: old_at + 1])
                shown.append(f"{hunk[1]} {MARK}" if is_secret else line)
            elif line.startswith("\\"):
                shown.append(line)
            else:
                sign, content = line[:1], line[1:]
                places = (old[old_at : old_at + 1] if sign != "+" else []) + (
                    new[new_at : new_at + 1] if sign != "-" else []
                )
                old_at, new_at = old_at + (sign != "+"), new_at + (sign != "-")
                masked = [masked for it, masked in places if it == content] or [self._masked(content, "")]
                shown.append(sign + next((it for it in masked if it != content), content))
        return shown

    def _masked(self, text: str, *paths: str) -> str:
        for path in paths:
            self.learn(text, path)
        spans = [span for path in paths for span in self._found[text, path]]
        for value in (it for it in self._known if it in text):
            spans += (it.span() for it in re.finditer(re.escape(value), text))
        return with_spans_replaced(text, spans, _marks_for)


def without_secrets(text: str) -> str:
    """Returns one piece of prose with its secret values withheld."""
    return Withholder().text(text, "") if text else text


def _marks_for(secret: str) -> str:
    """Returns a mark for each line of the secret, so that line numbers stay."""
    return re.sub(r"\S(?:[^\n]*\S)?", MARK, secret)


def _named_in(header: str, versions: list[FileVersion]) -> list[str]:
    """Returns the paths that the header is about. One that git had to quote cannot be picked out."""
    paths = [it.path for it in versions]
    return [path for path in paths if f"/{path}" in header] or paths


def _add(names: list[str], more: Iterable[str]) -> None:
    # A path may hold bytes that are not UTF-8, and the ledger may not.
    spelt = (name.encode(errors="backslashreplace").decode() for name in more)
    names[:] = dict.fromkeys([*names, *spelt])

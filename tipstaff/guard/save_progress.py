"""How far a hook's save has got, and what the person must be told of it."""

from msgspec import Struct

from tipstaff.model.saved import SavedWork
from tipstaff.model.wording import printable
from tipstaff.tidy.failed_saves import FailedSave, describe_missed, describe_occasion


class SaveProgress(Struct):
    attempt: FailedSave | None = None
    """What to record if no more is heard. None once all is done."""
    notices: list[str] = []

    def add_partial(self, work: SavedWork) -> None:
        missing = (
            f"not everything was saved {describe_occasion(work.reason)}. Left out: {describe_missed(work)}."
        )
        rest = f" To get the rest back: tipstaff restore {work.id}" if work.paths or work.objects else ""
        self._add(missing + rest)

    def add_failure(self, failure: FailedSave) -> None:
        self._add(
            f"work in {failure.folder} was not saved {describe_occasion(failure.reason)}: {failure.cause}"
        )

    def _add(self, notice: str) -> None:
        self.notices.append(printable(f"tipstaff: {notice}"))

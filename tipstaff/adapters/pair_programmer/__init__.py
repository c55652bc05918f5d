"""The verdicts that pair-programmer has recorded."""

from tipstaff.workspace.registry import Setting, SourceSpec

_SETTINGS = {"path": Setting("", "empty is $PP_DB_PATH, else ~/.pair-programmer/state.db")}
SOURCES = [SourceSpec("pair_programmer", "local", f"{__name__}.detection:detect", _SETTINGS, "verdicts")]

"""Kept only until the test of the briefing imports `report.briefing`."""

from tipstaff.report import briefing as report
from tipstaff.views.briefing import Briefing


def briefing_lines(_: object, briefing: Briefing) -> list[str]:
    return report.briefing_lines(briefing)

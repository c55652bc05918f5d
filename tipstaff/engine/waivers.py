"""Findings that the repository has agreed to live with, for a reason and until a date."""

from datetime import datetime, timedelta

from msgspec import Struct

from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.shape import TEXT, TEXTS, conform_document, list_of, section
from tipstaff.formats.text import comparable, decode
from tipstaff.formats.yaml import parse_yaml
from tipstaff.model.finding import Finding
from tipstaff.model.times import parse_time
from tipstaff.model.wording import command, few
from tipstaff.workspace.context import Context
from tipstaff.workspace.parsed_files import parse_files
from tipstaff.workspace.paths import WAIVERS


class Waiver(Struct):
    fingerprint: str
    reason: str
    until: str
    rule: str = ""
    kind: str = ""
    subject: str = ""
    paths: tuple[str, ...] = ()
    line: int = 1


def expiry(until: str) -> datetime:
    """Gives the moment at which a waiver ends. A date alone holds for the whole of that day, in UTC."""
    return parse_time(until) + timedelta(days=0 if ":" in until else 1)


_FIELDS = dict.fromkeys(("fingerprint", "reason", "until", "rule", "kind", "subject"), TEXT) | {
    "paths": TEXTS
}
_SHAPE = section({"waivers": list_of(section(_FIELDS, required=("fingerprint", "reason", "until")))})


def parse_waivers(content: bytes) -> list[Waiver]:
    document = parse_yaml(decode(content), limit=limits.DOCUMENT_BYTES)
    entries = conform_document(document, _SHAPE).get("waivers", [])
    waivers = []
    for number, entry in enumerate(entries):
        try:
            expiry(entry["until"])
        except ValueError as error:
            raise ParseError(f"until: {error}", document.line_of(f"waivers.{number}.until")) from None
        entry |= {"fingerprint": entry["fingerprint"].lower(), "paths": tuple(entry.get("paths", ()))}
        waivers.append(Waiver(**entry, line=document.line_of(f"waivers.{number}")))
    return waivers


def load_waivers(context: Context) -> list[Waiver]:
    paths = [WAIVERS] if context.configuration.exists(WAIVERS) else []
    parsed = parse_files(context.cache, "waivers", context.configuration, paths, list[Waiver], parse_waivers)
    waivers = parsed.get(WAIVERS, [])
    if isinstance(waivers, ParseError):
        raise waivers
    return waivers


def apply_waivers(waivers: list[Waiver], findings: list[Finding], now: datetime) -> list[Waiver]:
    """Turns each covered violation into an INFO. Returns the waivers that matched no finding."""
    by_fingerprint: dict[str, list[Waiver]] = {}
    for waiver in waivers:
        by_fingerprint.setdefault(waiver.fingerprint, []).append(waiver)
    for finding in findings:
        if matching := by_fingerprint.pop(finding.fingerprint, None):
            _apply(matching, finding, now)
    return [waiver for unmatched in by_fingerprint.values() for waiver in unmatched]


def _apply(waivers: list[Waiver], finding: Finding, now: datetime) -> None:
    latest = max(waivers, key=lambda waiver: expiry(waiver.until))
    covered = {comparable(path) for waiver in waivers if now < expiry(waiver.until) for path in waiver.paths}
    uncovered = [path for path in finding.paths if comparable(path) not in covered]
    if now >= expiry(latest.until):
        finding.message += f" (its waiver expired after {latest.until})"
    elif uncovered:
        finding.message += f" (its waiver does not cover {few(uncovered)})"
        finding.evidence = finding.evidence | {"not_waived": uncovered}
    else:
        finding.message = f"waived until {latest.until} ({latest.reason}): {finding.message}"
        finding.waiver = {"reason": latest.reason, "until": latest.until, "level": str(finding.level)}
        finding.level, finding.exit_code, finding.licenses = "INFO", 0, ()


def unused_waiver(waiver: Waiver) -> Finding:
    about = " ".join(part for part in (waiver.kind, waiver.subject) if part) or waiver.reason
    return Finding(
        level="WARN",
        category="doctrine",
        kind="waiver_unused",
        subject=waiver.fingerprint,
        message=f"{WAIVERS}:{waiver.line}: the waiver for {about} matches nothing",
        fix=command("tipstaff waive --remove", waiver.fingerprint),
        reproduce="tipstaff doctor",
        paths=(WAIVERS,),
        line=waiver.line,
    )

"""The tracked file that holds the waivers."""

from tipstaff.engine.waiver import Waiver, expiry
from tipstaff.errors import ParseError
from tipstaff.formats import limits
from tipstaff.formats.shape import TEXT, TEXTS, conformed, list_of, section
from tipstaff.formats.text import decode
from tipstaff.formats.yaml import parse_yaml

_FIELDS = dict.fromkeys(("fingerprint", "reason", "until", "rule", "kind", "subject"), TEXT) | {
    "paths": TEXTS
}
_SHAPE = section({"waivers": list_of(section(_FIELDS, required=("fingerprint", "reason", "until")))})


def parse_waivers(content: bytes) -> list[Waiver]:
    document = parse_yaml(decode(content), limit=limits.DOCUMENT_BYTES)
    entries = conformed(document, _SHAPE).get("waivers", [])
    waivers = []
    for number, entry in enumerate(entries):
        try:
            expiry(entry["until"])
        except ValueError as error:
            raise ParseError(f"until: {error}", document.line_of(f"waivers.{number}.until")) from None
        entry |= {"fingerprint": entry["fingerprint"].lower(), "paths": tuple(entry.get("paths", ()))}
        waivers.append(Waiver(**entry, line=document.line_of(f"waivers.{number}")))
    return waivers

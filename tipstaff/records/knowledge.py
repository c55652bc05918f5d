"""The record `knowledge`: the candidates and the curated records."""

from tipstaff.errors import ParseError, Skip
from tipstaff.model.knowledge import CANDIDATES, CURATED, Knowledge, KnowledgeRecord, Unreadable
from tipstaff.workspace.context import Context, Record
from tipstaff.workspace.parsed_files import parse_files


@Record
def load_knowledge(context: Context) -> Knowledge:
    knowledge = read_knowledge(context)
    if not knowledge.records and not knowledge.unreadable:
        raise Skip(f"no knowledge records; `tipstaff knowledge note`, then `derive`, fills {CANDIDATES}")
    return knowledge


@Record
def read_knowledge(context: Context) -> Knowledge:
    """Reads the records. Unlike `load_knowledge`, it does not skip where there are none."""
    paths = context.tree.markdown(CANDIDATES) + context.tree.markdown(CURATED)
    knowledge = Knowledge({}, [])
    parsed = parse_files(context.cache, "knowledge", context.tree, paths, KnowledgeRecord | None, _parse)
    for path, record in parsed.items():
        if isinstance(record, ParseError):
            knowledge.unreadable.append(Unreadable(path, record.line, record.cause))
        elif record:
            knowledge.records[path] = record
    return knowledge


def _parse(content: bytes) -> KnowledgeRecord | None:
    # A `watch` that finds every record in the cache has no use for the parser and its schema.
    from tipstaff.knowledge.record_file import parse_record

    return parse_record(content)

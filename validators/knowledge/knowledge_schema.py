from collections.abc import Iterator

from tipstaff.api import Finding, Knowledge


def knowledge_schema(knowledge: Knowledge) -> Iterator[Finding]:
    for path, record in knowledge.records.items():
        for kind in dict.fromkeys(fault.kind for fault in record.schema_faults):
            faults = [fault for fault in record.schema_faults if fault.kind == kind]
            yield Finding(
                kind=kind,
                subject=path,
                message="; ".join(f"{path}:{fault.line}: {fault.cause}" for fault in faults),
                fix="; ".join(dict.fromkeys(fault.fix for fault in faults)),
                evidence={"path": path, "causes": [fault.cause for fault in faults]},
                paths=(path,),
                line=faults[0].line,
            )

from collections.abc import Iterator
from itertools import groupby

from tipstaff.api import Finding, Reference, few


def references_resolve(dangling_references: list[Reference]) -> Iterator[Finding]:
    for path, group in groupby(dangling_references, lambda reference: reference.path):
        references = list(group)
        targets = [reference.target for reference in references]
        yield Finding(
            kind="reference_unresolved",
            subject=path,
            message=f"cites what is not in this repository: {few(targets)}",
            fix="point each reference to where the thing is now, or remove it",
            evidence={"path": path, "references": targets},
            paths=(path,),
            line=references[0].line,
        )

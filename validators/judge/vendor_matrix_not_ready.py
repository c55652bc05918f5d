from collections.abc import Iterator

from tipstaff.api import Finding, Vendor


def vendor_matrix_not_ready(judge_vendors: list[Vendor]) -> Iterator[Finding]:
    ready = [it.vendor for it in judge_vendors if it.ready]
    if len(ready) < 2:
        others = [it for it in judge_vendors if not it.ready]
        who = f"only {ready[0]}" if ready else "no vendor"
        yield Finding(
            kind="vendor_matrix_not_ready",
            subject="vendors",
            message=f"{who} is ready, so every cross-vendor gate is refused here",
            fix=f"for {others[0].vendor}, {others[0].fix}",
            reproduce="tipstaff judge vendors",
            evidence={"ready": ready, "not_ready": {it.vendor: it.reason for it in others}},
        )

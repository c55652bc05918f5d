from collections.abc import Iterator

from tipstaff.api import Finding, Vendor


def vendor_matrix_not_ready(judge_vendors: list[Vendor]) -> Iterator[Finding]:
    ready = list(dict.fromkeys(it.vendor for it in judge_vendors if it.ready))
    if len(ready) < 2 and all(it.may_generate for it in judge_vendors if it.ready):
        others = [it for it in judge_vendors if it.vendor not in ready]
        who, whose = (f"only {ready[0]}", "its own") if ready else ("no vendor", "all")
        yield Finding(
            kind="vendor_matrix_not_ready",
            subject="vendors",
            message=f"{who} is ready, so here a cross-vendor gate refuses {whose} work",
            fix=f"for {others[0].route}, {others[0].fix}",
            reproduce="tipstaff judge vendors",
            evidence={"ready": ready, "not_ready": {it.route: it.reason for it in others}},
        )

"""Other tools' data, read into our records. Each adapter lists its sources, and knows of no other."""

from tipstaff.workspace.registry import Setting

HTTP_SETTINGS = {
    "parallel_requests": Setting(4, shape={"type": "integer", "minimum": 1, "maximum": 64}),
    "timeout_seconds": Setting(30, "for one request"),
    "max_wait_seconds": Setting(90, "for a rate limit to lift"),
    "max_pages": Setting(500, "a longer listing counts as cut short"),
}

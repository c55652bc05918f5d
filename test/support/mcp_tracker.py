"""A tracker's MCP server on standard input. Its tool `claim` succeeds, and `reopen` fails."""

import json
import sys


def result_of(method, given):
    if method == "initialize":
        about = {"name": "tracker", "version": "1"}
        return {
            "protocolVersion": given["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": about,
        }
    if method == "tools/list":
        # Without the hint, Codex would ask a person first.
        tool = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        return {"tools": [tool | {"name": name} for name in ("claim", "reopen")]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": "Noted."}], "isError": given["name"] != "claim"}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = result_of(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

"""A stdio MCP server. Its tool `get_logs` returns the file named by the first argument."""

import json
import sys
from pathlib import Path
from typing import Any

TOOL = {
    "name": "get_logs",
    "description": "Returns the log",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}


def build_result(method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        server = {"name": "ops", "version": "1"}
        return {"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        return {"tools": [TOOL]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": Path(sys.argv[1]).read_text()}]}
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = build_result(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

"""A mock model server on loopback. It returns the given tool calls, one per turn, in the API that the client uses."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import ThreadingMixIn
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    tool: str
    arguments: Json | str
    # The Responses API names the server of an MCP tool separately.
    namespace: str | None = None


def build_messages_events(call: Call | None, name: str) -> list[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    start: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if call:
        start = {"type": "tool_use", "id": name, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    return [
        {"type": "message_start", "message": {"id": name, "role": "assistant", "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def build_responses_events(call: Call | None, name: str) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "call_id": name, "name": call.tool, "input": call.arguments}
    elif call:
        item = {"type": "function_call", "call_id": name, "name": call.tool, "arguments": json.dumps(call.arguments)}
        if call.namespace:
            item["namespace"] = call.namespace
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name}},
    ]


def build_chat_events(call: Call | None, name: str) -> list[Json]:
    delta: Json = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}],
        }
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"id": name, "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}]


def build_gemini_events(call: Call | None, _name: str) -> list[Json]:
    part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


APIS: dict[str, Callable[[Call | None, str], list[Json]]] = {
    "/messages": build_messages_events,
    "/responses": build_responses_events,
    "/chat/completions": build_chat_events,
    ":streamGenerateContent": build_gemini_events,
}


class Model(ThreadingMixIn, HTTPServer):
    daemon_threads = True

    def __init__(self, calls: list[Call]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = iter(calls)
        self.requests: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        api = next((api for suffix, api in APIS.items() if self.path.partition("?")[0].endswith(suffix)), None)
        if api is None:
            self.send_error(404)
            return
        self.server.requests.append(request)
        # A request without tools is auxiliary, such as generating a session title.
        call = next(self.server.calls, None) if json.loads(request).get("tools") else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(call, f"turn_{len(self.server.requests)}"):
            label = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{label}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass

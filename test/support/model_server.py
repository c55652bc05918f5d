"""A loopback stand-in for three vendors' model APIs. As the programs' proxy it refuses every other host."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _openai(request, answer):
    item = {
        "type": "message",
        "id": "m1",
        "role": "assistant",
        "content": [{"type": "output_text", "text": answer}],
    }
    if isinstance(answer, dict):
        item = {
            "type": "function_call",
            "id": "f1",
            "call_id": "c1",
            "name": answer["name"],
            "arguments": json.dumps(answer["arguments"]),
        }
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": "r1", "model": request["model"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "r1", "usage": usage}},
    ]


def _google(request, answer):
    part = {"text": answer}
    if isinstance(answer, dict):
        part = {"functionCall": {"name": answer["name"], "args": answer["arguments"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return [{"candidates": [candidate], "usageMetadata": usage, "modelVersion": request.get("model")}]


def _anthropic(request, answer):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": "m1",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": usage,
    }
    block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}, "end_turn"
    if isinstance(answer, dict):
        block, stop = {"type": "tool_use", "id": "t1", "name": answer["name"], "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer["arguments"])}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


_ROUTES = {"/responses": _openai, ":streamGenerateContent": _google, "/v1/messages": _anthropic}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        # This status, in this version of HTTP, sends Codex from its WebSocket to plain HTTP at once.
        self.send_error(426)

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        route = next((route for ending, route in _ROUTES.items() if path.endswith(ending)), None)
        if route is None or not path.startswith("/"):
            self.send_error(404)
            return
        request = json.loads(body)
        self.server.requests.append({"path": path, "headers": dict(self.headers), "body": request})
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if isinstance(answer, int):
            self._send(
                answer, "application/json", json.dumps({"error": {"code": answer, "message": "no such luck"}})
            )
            return
        events = (
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in route(request | self.server.overrides, answer)
        )
        self._send(200, "text/event-stream", "".join(events))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """`answers` are given in turn, and the last for ever: a text, a tool call, or an HTTP status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = []
        self.requests = []
        self.overrides = {}
        """Such as the `model` that answers, whichever was asked for."""
        self.headers = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

"""A model on loopback that follows a script and counts the tokens that it serves.

It speaks enough of four APIs for Claude Code, Codex, Gemini CLI, Copilot CLI and opencode. It is also the
programs' proxy, and as that it refuses everything, so they can reach no other host.
"""

import json
import threading
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    name: str
    arguments: dict | str
    """Text for a tool that takes no JSON, such as Codex's `apply_patch`."""
    namespace: str = ""
    """Codex groups some of its tools. For a tool that the request lists, the group is taken from there."""


@dataclass
class Shell:
    """A call of the program's shell tool, whatever its name is there."""

    command: str


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    input: int = 1000
    """Without the cached part."""
    output: int = 100
    cache_read: int = 0
    cache_write: int = 0
    """Only Anthropic's API has it."""


def shell(*commands, **usage):
    """One reply that runs these commands, in parallel if there are several."""
    return Reply(calls=[Shell(command) for command in commands], **usage)


def call(name, arguments, **usage):
    return Reply(calls=[Call(name, arguments)], **usage)


def javascript(source, **usage):
    """One reply that runs a script in Codex's code mode. Other calls are made into scripts as needed."""
    return call("exec", source, **usage)


@dataclass
class Request:
    vendor: str
    model: str
    body: dict
    reply: Reply | None = None

    @property
    def conversation(self):
        """The messages as JSON text, without the system prompt and the tools."""
        messages = self.body.get("messages") or self.body.get("input") or self.body.get("contents")
        return json.dumps([it for it in messages if "tools" not in it], ensure_ascii=False)

    @property
    def tools(self):
        """In code mode, Codex lists them among the messages."""
        lists = [self.body, *self.body.get("input", ())]
        return [tool for holder in lists for tool in holder.get("tools") or ()]

    @property
    def offers_tools(self):
        return bool(self.tools)


class ScriptedModel:
    """Use it in a `with`.

    `script` is given in turn to the requests that offer tools, and "Done." after that. A step is a text, a
    `Reply`, or a function of the `Request` that returns one. `aside` is asked first, about every request, and
    answers those that are not the main conversation's (a subagent's, a compaction) or returns None.
    """

    def __init__(self, script=(), aside=lambda request: None):
        self.script = list(script)
        self.aside = aside
        self.requests = []
        self.before_answer = lambda request: None
        """It may hold a request back. Others are answered meanwhile."""
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.before_answer(request)
        with self._lock:
            step = _routing(request) or self.aside(request)
            if step is None:
                step = self.script.pop(0) if self.script and request.offers_tools else "Done."
            step = step(request) if callable(step) else step
            request.reply = Reply(step) if isinstance(step, str) else step
            self.requests.append(request)
        return request.reply

    @property
    def bill(self):
        """All that was served: `input`, `output`, `cache_read` and `cache_write`."""
        total = Counter()
        for request in self.requests:
            for name in ("input", "output", "cache_read", "cache_write"):
                total[name] += getattr(request.reply, name)
        return total

    @property
    def heard(self):
        """The main conversation as the model last saw it."""
        return [request for request in self.requests if request.offers_tools][-1].conversation


def _routing(request):
    """Answers Gemini CLI's question about which model to use. Its log omits the request, so it is free."""
    if "complexity_score" not in json.dumps(request.body.get("generationConfig", {})):
        return None
    return Reply(json.dumps({"complexity_reasoning": "Hard.", "complexity_score": 100}), input=0, output=0)


def _new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def _calls(reply, shell_tool, key):
    return [Call(shell_tool, {key: it.command}) if isinstance(it, Shell) else it for it in reply.calls]


def _anthropic(request, reply):
    usage = {
        "input_tokens": reply.input,
        "output_tokens": reply.output,
        "cache_read_input_tokens": reply.cache_read,
        "cache_creation_input_tokens": reply.cache_write,
    }
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": _new_id("toolu_"), "name": it.name, "input": it.arguments}
        for it in _calls(reply, "Bash", "command")
    ]
    stop = "tool_use" if reply.calls else "end_turn"
    message = {"id": _new_id("msg_"), "type": "message", "role": "assistant", "model": request.model}
    if not request.body.get("stream"):
        return message | {"content": blocks, "stop_reason": stop, "usage": usage}
    opening = message | {"content": [], "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    closing = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    return [*events, closing, {"type": "message_stop"}]


def _codex_calls(request, reply):
    """In code mode, the calls of tools that are not listed become one script, which prints each result."""
    groups = {
        tool.get("name"): group["name"] if "tools" in group and group["name"] != "functions" else ""
        for group in request.tools
        for tool in group.get("tools", [group])
    }
    direct, lines = [], []
    for it in _calls(reply, "exec_command", "cmd"):
        if it.name in groups or "exec" not in groups:
            direct.append(Call(it.name, it.arguments, groups.get(it.name, it.namespace)))
        else:
            name = f"{it.namespace}__{it.name}" if it.namespace else it.name
            lines.append(f"text(await tools.{name}({json.dumps(it.arguments)}));")
    return [Call("exec", "\n".join(lines)), *direct] if lines else direct


def _openai(request, reply):
    content = [{"type": "output_text", "text": reply.text}]
    items = [{"type": "message", "id": _new_id("msg_"), "role": "assistant", "content": content}]
    items = items if reply.text else []
    for it in _codex_calls(request, reply):
        item = {"id": _new_id("fc_"), "call_id": _new_id("call_"), "name": it.name}
        item |= {"namespace": it.namespace} if it.namespace else {}
        if isinstance(it.arguments, str):
            items.append(item | {"type": "custom_tool_call", "input": it.arguments})
        else:
            items.append(item | {"type": "function_call", "arguments": json.dumps(it.arguments)})
    usage = {
        "input_tokens": reply.input + reply.cache_read,
        "input_tokens_details": {"cached_tokens": reply.cache_read},
        "output_tokens": reply.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.input + reply.cache_read + reply.output,
    }
    response = {"id": _new_id("resp_")}
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "output_index": n, "item": it} for n, it in enumerate(items)),
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _google(request, reply):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [
        {"functionCall": {"name": it.name, "args": it.arguments}}
        for it in _calls(reply, "run_shell_command", "command")
    ]
    usage = {
        "promptTokenCount": reply.input + reply.cache_read,
        "cachedContentTokenCount": reply.cache_read,
        "candidatesTokenCount": reply.output,
        "totalTokenCount": reply.input + reply.cache_read + reply.output,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    answer = {"candidates": [candidate], "usageMetadata": usage, "responseId": _new_id("")}
    return [answer | {"modelVersion": request.model}] if request.body["stream"] else answer


def _chat(request, reply):
    offered = {tool.get("function", {}).get("name") for tool in request.body.get("tools") or ()}
    shell_tool = "shell" if "shell" in offered else "bash"
    calls = [
        Call(shell_tool, {"command": it.command, "description": "Run it"}) if isinstance(it, Shell) else it
        for it in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None}
    for index, it in enumerate(calls):
        function = {"name": it.name, "arguments": json.dumps(it.arguments)}
        call = {"index": index, "id": _new_id("call_"), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    usage = {
        "prompt_tokens": reply.input + reply.cache_read,
        "prompt_tokens_details": {"cached_tokens": reply.cache_read},
        "completion_tokens": reply.output,
        "total_tokens": reply.input + reply.cache_read + reply.output,
    }
    head = {"id": _new_id("chatcmpl-"), "created": 1, "model": request.model}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    if not request.body.get("stream"):
        return head | {
            "object": "chat.completion",
            "choices": [ending | {"message": message}],
            "usage": usage,
        }
    head["object"] = "chat.completion.chunk"
    return [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [ending | {"delta": {}}], "usage": usage},
    ]


_ROUTES = {
    "/chat/completions": ("chat", _chat),
    "/v1/messages": ("claude", _anthropic),
    "/responses": ("codex", _openai),
    ":streamGenerateContent": ("gemini", _google),
    ":generateContent": ("gemini", _google),
}


class _Handler(BaseHTTPRequestHandler):
    # Codex takes the 426 below for a broken connection in any older version, and retries for 7 s.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        # This status sends Codex from its WebSocket to plain HTTP at once.
        self._send(426, "text/plain", "")

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        route = next((route for ending, route in _ROUTES.items() if path.endswith(ending)), None)
        if route is None or not path.startswith("/"):
            self._send(404, "text/plain", "")
            return
        vendor, render = route
        body = json.loads(sent)
        if vendor == "gemini":
            body |= {"model": path.rpartition("/")[2].partition(":")[0], "stream": ":stream" in path}
        request = Request(vendor, body["model"], body)
        answer = render(request, self.server.model.answer(request))
        if isinstance(answer, dict):
            self._send(200, "application/json", json.dumps(answer))
            return
        events = (
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in answer
        )
        self._send(200, "text/event-stream", "".join(events))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("request-id", _new_id("req_"))
        self.end_headers()
        self.wfile.write(text.encode())

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

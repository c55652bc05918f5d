"""A small JSON server on loopback, on which the stand-ins for GitHub and the mac hub are built."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object
    status: int = 0


@dataclass
class Reply:
    body: object = None
    """Bytes are sent as they are, anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Loopback:
    """Answers everything with an empty list, until `answer` is overridden."""

    def __init__(self):
        self.requests = []
        self.closing = threading.Event()
        self._faults = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.authority = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.authority}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        return Reply([])

    def fault(self, pattern, reply, times=1000):
        """Answer the requests whose `GET /path?query` matches with `reply`, which may be a function.

        A function that returns None lets the usual answer follow.
        """
        self._faults += [(pattern, reply)] * times

    def mend(self):
        self._faults.clear()
        self.requests.clear()

    def asked(self, pattern):
        return [
            request for request in self.requests if re.search(pattern, f"{request.method} {request.path}")
        ]

    def handle(self, request, line):
        with self._lock:
            self.requests.append(request)
            fault = next((fault for fault in self._faults if re.search(fault[0], line)), None)
            if fault:
                self._faults.remove(fault)
        reply = fault and (fault[1](request) if callable(fault[1]) else fault[1])
        reply = reply or self.answer(request)
        request.status = reply.status
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        target = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = dict(parse_qsl(target.query))
        request = Request(self.command, target.path, query, headers, json.loads(sent) if sent else None)
        reply = self.server.stand_in.handle(request, f"{self.command} {self.path}")
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(body)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass

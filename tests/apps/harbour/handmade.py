"""An MCP server whose HTTP is written by hand, with the habits that real apps have.

    python3 handmade.py JOURNAL [--port N] [--certificate FILE] [--quiet] [HABIT...]

With no habit it has sessions, a GET stream, JSON replies and a thread for each connection. With a
certificate, whose file also holds its key, it serves https. It notes each call in the journal
before it runs it, and unless it is quiet, prints a line for each request.

    echo    returns `text`, after `seconds`
    hold    returns once `release` has been called
    forget  forgets every session
    deafen  refuses connections for `seconds`
    raise   fails with the HTTP status `status`
    fill    returns `size` bytes
"""

import argparse
import contextlib
import json
import os
import queue
import socket
import ssl
import threading
import time
import uuid
import zlib
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs, urlsplit

HABITS = {
    "lost-200": "says that it has lost a session with an error under HTTP 200",
    "lost-400": "says so with this status",
    "lost-401": "says so with this status",
    "lost-410": "says so with this status",
    "lost-500": "says so with this status",
    "lost-503": "says so with this status",
    "lost-hangs-up": "says so by closing the connection",
    "no-sessions": "gives no session id, and still wants initialize first",
    "no-stream": "answers GET with 405",
    "no-ping": "rejects a ping as it rejects a lost session",
    "one-initialize": "refuses a second initialize, and is dead after a DELETE",
    "closes-soon": "promises keep-alive, and closes 10 ms after each reply",
    "no-length": "ends each body by closing the connection",
    "one-thread": "serves one connection at a time, with one request",
    "rare-keep-alive": "writes to an idle stream only every 3 s",
    "small-backlog": "queues five connections",
    "late-reply": "answers 202, and sends the reply on the GET stream",
    "streamed-reply": "sends each reply as a stream of events",
    "gzip": "compresses unasked",
    "deflate": "compresses unasked",
    "wants-origin": "answers 403 without an Origin header",
    "sse": "has only the old HTTP+SSE transport",
    "address-query": "names only a query as that transport's address",
    "address-whole": "names a whole URL as that transport's address",
}
TOOLS = ["echo", "hold", "release", "forget", "deafen", "raise", "fill"]

Json = dict[str, Any]

parser = argparse.ArgumentParser()
parser.add_argument("journal")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--certificate")
parser.add_argument("--quiet", action="store_true")
parser.add_argument("habits", nargs="*")
options = parser.parse_intermixed_args()
habits = set(options.habits)
assert habits <= HABITS.keys(), habits - HABITS.keys()

keep_alive = 3 if "rare-keep-alive" in habits else 0.1
journal = os.open(options.journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
# The lines for each session's stream.
sessions: dict[str, "queue.Queue[bytes]"] = {}
released, initialized = threading.Event(), threading.Event()


def say(event: Json) -> None:
    os.write(1, f"{json.dumps(event)}\n".encode())


def failure(message: str, request_id: object = None, code: int = -32000) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}


def as_event(message: Json) -> bytes:
    return f"event: message\ndata: {json.dumps(message)}\n\n".encode()


def call(name: str, arguments: Json) -> str:
    entry = json.dumps({"text": arguments.get("text"), "tool": name}, separators=(",", ":"))
    os.write(journal, f"{entry}\n".encode())
    if name == "deafen":
        listener.pause()
    time.sleep(arguments.get("seconds", 0))
    if name == "deafen":
        listener.start()
    elif name == "hold":
        released.wait()
    elif name == "release":
        released.set()
    elif name == "forget":
        sessions.clear()
    return "x" * arguments["size"] if name == "fill" else arguments.get("text", "done")


def answer(request: Json) -> Json:
    params, method = request.get("params", {}), request["method"]
    result: Json = {}
    if method == "initialize":
        info = {"name": "handmade", "version": "1"}
        revision = "2025-06-18"
        result = {"protocolVersion": revision, "capabilities": {"tools": {}}, "serverInfo": info}
    elif method == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
    elif method == "tools/call":
        text = call(params["name"], params.get("arguments", {}))
        result = {"content": [{"type": "text", "text": text}]}
    elif method != "ping":
        return failure("Method not found", request["id"], -32601)
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.0" if habits & {"one-thread", "no-length"} else "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        self.compressor = None
        for name, window in [("gzip", 31), ("deflate", 15)]:
            if name in habits:
                self.compressor = zlib.compressobj(wbits=window)
                self.send_header("Content-Encoding", name)
        for name, value in headers.items():
            self.send_header(name, value)

    def encode(self, data: bytes, mode: int) -> bytes:
        if self.compressor is None:
            return data
        return self.compressor.compress(data) + self.compressor.flush(mode)

    def respond(self, status: int, body: Json | str = "", session: str | None = None) -> None:
        if isinstance(body, str):
            kind, data = "text/plain", body.encode()
        elif status == 200 and "streamed-reply" in habits:
            kind, data = "text/event-stream", as_event(body)
        else:
            kind, data = "application/json", json.dumps(body).encode()
        self.begin(
            status, {"Content-Type": kind} | ({"Mcp-Session-Id": session} if session else {})
        )
        data = self.encode(data, zlib.Z_FINISH)
        if "no-length" not in habits:
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
        if "closes-soon" in habits:
            time.sleep(0.01)
            self.close_connection = True

    def reject_lost(self, request_id: object = None) -> None:
        how = next((it.removeprefix("lost-") for it in habits if it.startswith("lost-")), "404")
        if how == "hangs-up":
            self.close_connection = True
        elif how == "401":
            self.respond(401, "Unauthorized: no such session")
        else:
            self.respond(int(how), failure("No such session", request_id if how == "200" else None))

    def is_admitted(self, method: object = None) -> bool:
        if not options.quiet:
            say({"http": self.command, "method": method, "token": self.headers["Authorization"]})
        if "wants-origin" in habits and "Origin" not in self.headers:
            self.respond(403, failure("The Origin header is missing"))
        elif urlsplit(self.path).path not in ("/mcp", "/messages"):
            self.respond(404, "Not found")
        else:
            return True
        return False

    def session(self) -> str:
        if "sse" in habits:
            return parse_qs(urlsplit(self.path).query).get("session", [""])[0]
        return "only" if "no-sessions" in habits else self.headers.get("Mcp-Session-Id", "")

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, arguments = message.get("method"), message.get("params", {}).get("arguments", {})
        if not self.is_admitted(method):
            return
        stream = sessions.get(self.session())
        if "sse" in habits and not self.session():
            self.respond(400, "The query has no session")
        elif method == "initialize" and "sse" not in habits:
            self.initialize(message)
        elif method == "server/discover" and "sse" not in habits:
            self.respond(400, failure("Initialize first"))
        elif stream is None or (method == "ping" and "no-ping" in habits):
            self.reject_lost(message.get("id"))
        elif "id" not in message or method is None:
            self.respond(202)
        elif "status" in arguments:
            call("raise", arguments)
            self.respond(arguments["status"], failure("No such session"))
        elif habits & {"late-reply", "sse"}:
            self.respond(202, "Accepted")
            threading.Thread(target=lambda: stream.put(as_event(answer(message)))).start()
        else:
            self.respond(200, answer(message))

    def initialize(self, request: Json) -> None:
        if "one-initialize" in habits and initialized.is_set():
            self.respond(400, failure("Server already initialized", code=-32600))
            return
        initialized.set()
        session = None if "no-sessions" in habits else uuid.uuid4().hex
        sessions.setdefault(session or "only", queue.Queue())
        self.respond(200, answer(request), session)

    def do_DELETE(self) -> None:
        if self.is_admitted():
            self.respond(200 if sessions.pop(self.session(), None) else 404)

    def do_GET(self) -> None:
        if not self.is_admitted():
            return
        if "sse" in habits:
            session = uuid.uuid4().hex
            stream = sessions[session] = queue.Queue()
            address = "" if "address-query" in habits else "/messages"
            if "address-whole" in habits:
                scheme = "https" if options.certificate else "http"
                address = f"{scheme}://{self.headers['Host']}{address}"
            stream.put(f"event: endpoint\ndata: {address}?session={session}\n\n".encode())
            self.send_stream(stream)
        elif "no-stream" in habits:
            self.respond(405)
        elif self.session() in sessions:
            self.send_stream(sessions[self.session()])
        else:
            self.reject_lost()

    def send_stream(self, stream: "queue.Queue[bytes]") -> None:
        self.begin(200, {"Content-Type": "text/event-stream", "Connection": "close"})
        self.end_headers()
        while True:
            try:
                data = stream.get(timeout=keep_alive)
            except queue.Empty:
                data = b": still here\n\n"
            self.wfile.write(self.encode(data, zlib.Z_SYNC_FLUSH))


class Listener:
    def __init__(self) -> None:
        self.port: int = options.port
        self.tls = None
        if options.certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(options.certificate)

    def start(self) -> None:
        backlog = 5 if "small-backlog" in habits else 512
        self.socket = socket.create_server(("127.0.0.1", self.port), backlog=backlog)
        self.port = self.socket.getsockname()[1]
        threading.Thread(target=self.accept, args=[self.socket], daemon=True).start()

    def pause(self) -> None:
        # Linux needs this to end the wait in `accept`. Other systems refuse it for a listener.
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        say({"event": "deaf"})

    def accept(self, source: socket.socket) -> None:
        while True:
            try:
                connection, _ = source.accept()
            except OSError:
                return
            if "one-thread" in habits:
                self.serve(connection)
            else:
                threading.Thread(target=self.serve, args=[connection], daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            Handler(connection, ("127.0.0.1", 0), self)
        # A client may hang up at any point.
        except (OSError, ValueError):
            pass
        finally:
            connection.close()


listener = Listener()
listener.start()
say({"event": "ready", "port": listener.port})
threading.Event().wait()

"""The benchmark's Python app: an echo tool behind a bridge, and on the plain TCP port given."""

import json
import selectors
import socket
import sys
from typing import BinaryIO

from mcp_gangway import Bridge


def echo(text: str) -> str:
    return text


def accept() -> None:
    connection, _ = listener.accept()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    lines = connection.makefile("rb")
    selector.register(connection, selectors.EVENT_READ, lambda: answer(connection, lines))


def answer(connection: socket.socket, lines: BinaryIO) -> None:
    # The child sends one request at a time.
    if line := lines.readline():
        connection.sendall(json.dumps(echo(**json.loads(line))).encode() + b"\n")
    else:
        selector.unregister(connection)


bridge = Bridge("python")
bridge.tool(echo)
bridge.open()
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))

selector = selectors.DefaultSelector()
selector.register(listener, selectors.EVENT_READ, accept)
selector.register(bridge, selectors.EVENT_READ, bridge.poll)
print(json.dumps({"event": "ready"}), flush=True)
while True:
    for key, _ in selector.select():
        key.data()

"""The usual design: an SDK server on stdio that forwards each call over TCP to the app."""

import json
import socket
import sys

from mcp.server.mcpserver import MCPServer

app = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
app.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
replies = app.makefile("rb")
server = MCPServer("child", log_level="WARNING")


# The tool is async because the SDK would run a plain function on another thread, at a cost.
@server.tool(structured_output=False)
async def echo(text: str) -> str:
    app.sendall(json.dumps({"text": text}).encode() + b"\n")
    return json.loads(replies.readline())


server.run()

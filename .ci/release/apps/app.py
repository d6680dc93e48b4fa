"""An app on the wheel, with one tool."""

from mcp_gangway import Bridge

bridge = Bridge("hail")


@bridge.tool
def hail() -> str:
    """Answers a hail."""
    return "ahoy"


bridge.open()
while True:
    bridge.poll(None)

"""The app `pylab` on the Python package, for the soak.

Its arguments are its journal and its folders. It prints the events of `lab`, and takes the same
commands on stdin.
"""

import json
import os
import select
import sys

from mcp_gangway import Bridge

journal = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
bridge = Bridge("pylab", title="Lab", workspaces=sys.argv[2:])


@bridge.tool
def echo(text: str):
    entry = json.dumps({"app": os.getpid(), "text": text})
    os.write(journal, f"{entry}\n".encode())
    return text


def say(event):
    print(json.dumps({"event": event, "managed": vars(grant.spawn)}), flush=True)


def obey(change):
    global grant
    if "busy" in change:
        bridge.set_busy(change["busy"])
    elif "workspaces" in change:
        bridge.set_workspaces(change["workspaces"])
    elif "mode" in change:
        grant.set_permission(change["mode"])
        bridge.external_grant().set_permission(change["mode"])
    else:
        bridge.set_external_access(not change["revoked"])
        grant.revoke()
        grant = grant if change["revoked"] else bridge.grant()
    say("changed")


with bridge:
    grant = bridge.grant()
    say("ready")
    while True:
        # The soak sends no command before the last one is confirmed, so no command can wait in
        # Python's buffer, where `select` would not see it.
        if sys.stdin in select.select([sys.stdin, bridge], [], [])[0]:
            command = sys.stdin.readline().strip()
            if command in ("quit", ""):
                break
            obey(json.loads(command))
        bridge.poll()

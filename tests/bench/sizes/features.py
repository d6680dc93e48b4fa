"""What the size benchmark times. Each function prepares a size, and returns the action to time."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import inputs
from interfaces import ALL, EMBEDDED
from stage import Session, Stage

Action = Callable[[], object]
Prepare = Callable[[Stage, int], Action]

BRIDGED = (*EMBEDDED, "hosting")
# In C#, only an attribute declares a resource.
LISTS_RESOURCES = tuple(name for name in ALL if name != "c#")
# A feature of the child or the command line is the same for each kind of bridge, so one bridge is
# enough (ANY). ROUTES adds an app on a URL.
ANY, ROUTES = ("rust",), ("rust", "url")

# This client has limits on text, and prefers structured content.
CODEX = "codex-mcp-client"


@dataclass
class Feature:
    name: str
    size: int
    unit: str
    interfaces: tuple[str, ...]
    prepare: Prepare


def serve(stage: Stage, *flags: str, client: str = "survey", **options: Any) -> Session:
    stage.start_app(**options)
    return stage.connect(*flags, client=client)


def echoes(session: Session, count: int) -> Action:
    return lambda: [session.call("echo", text="hi") for _ in range(count)]


def starts(stage: Stage) -> Action:
    stage.connect().close()
    return lambda: stage.connect().close()


def declare(stage: Stage, count: int) -> Action:
    def start_and_end() -> None:
        app = stage.start_app()
        app.kill()
        app.wait()

    stage.give(tools=inputs.tools(count))
    return start_and_end


def start(stage: Stage, count: int) -> Action:
    stage.give(tools=inputs.tools(count))
    stage.start_app()
    return starts(stage)


def start_closed(stage: Stage, count: int) -> Action:
    stage.give(tools=inputs.tools(count))
    app = stage.start_app()
    stage.run("install", "sizes", "--client", "cursor")
    app.kill()
    app.wait()
    return starts(stage)


def restart(stage: Stage, count: int) -> Action:
    def restart_and_call() -> None:
        apps[-1].kill()
        apps[-1].wait()
        apps.append(stage.start_app())
        session.call("echo", text="hi")

    stage.give(tools=inputs.tools(count))
    apps, session = [stage.start_app()], stage.connect()
    return restart_and_call


def listing(stage: Stage, count: int) -> Action:
    stage.give(tools=inputs.tools(count))
    session = serve(stage)
    return lambda: session.request("tools/list")


def search(stage: Stage, count: int) -> Action:
    stage.give(tools=inputs.tools(count))
    stage.start_app()
    sessions = iter([stage.connect(client="opencode") for _ in range(5)])
    return lambda: next(sessions).call("gangway_find", query="move the camera")


def small_calls(stage: Stage, count: int) -> Action:
    stage.give(tools=inputs.tools(count))
    return echoes(serve(stage, approve=True), 100)


def calls_at_once(stage: Stage, count: int) -> Action:
    session = serve(stage)
    return lambda: session.results([session.begin("echo", text="hi") for _ in range(count)])


def argument(tool: str, key: str, make: Callable[[int], Any], has_job: bool = False) -> Prepare:
    def prepare(stage: Stage, size: int) -> Action:
        session, value = serve(stage, *(["--detach-after", "1"] if has_job else [])), make(size)
        if has_job:
            session.call("hang")
        return lambda: session.call(tool, **{key: value})

    return prepare


def result(tool: str, make: Callable[[int], Any], *flags: str, client: str = "survey") -> Prepare:
    def prepare(stage: Stage, size: int) -> Action:
        stage.give(**{tool: make(size)})
        session = serve(stage, *flags, client=client)
        return lambda: session.call(tool)

    return prepare


def rest_of(part: dict) -> dict:
    """The arguments for the `gangway_read` that follows a part, or `{}` after the last part."""
    found = re.search(r'(\{"result": "\w+", "offset": \d+\})\]$', part["content"][-1]["text"])
    return json.loads(found[1]) if found else {}


def parts(stage: Stage, size: int) -> Action:
    def read_all() -> None:
        part = session.call("text")
        while rest := rest_of(part):
            part = session.call("gangway_read", **rest)
        assert str(size) in part["content"][-1]["text"], "the last part is missing"

    stage.give(text=inputs.text(size))
    session = serve(stage, client=CODEX)
    return read_all


def find(stage: Stage, size: int) -> Action:
    stage.give(text=inputs.text(size) + "needle")
    session = serve(stage, client=CODEX)
    kept = rest_of(session.call("text"))["result"]
    return lambda: session.call("gangway_read", result=kept, find="NEEDLE")


def jobs(stage: Stage, count: int) -> Action:
    def open_and_cancel() -> None:
        for answer in session.results([session.begin("hang", n=n) for n in range(count)]):
            session.call("gangway_job", job=answer["_meta"]["gangway/job"], cancel=True)

    session = serve(stage, "--detach-after", "0.2")
    return open_and_cancel


def messages(tool: str) -> Prepare:
    def prepare(stage: Stage, count: int) -> Action:
        session = serve(stage)
        session.request("logging/setLevel", level="info")
        session.call(tool, count=count)
        assert session.notifications > 0, "no message has come"
        return lambda: session.call(tool, count=count)

    return prepare


def list_resources(stage: Stage, count: int) -> Action:
    stage.give(resources=inputs.resources(count))
    session = serve(stage)
    return lambda: session.request("resources/list")


def read_resource(stage: Stage, size: int) -> Action:
    stage.give(resources=inputs.resources(1), text=inputs.text(size))
    session = serve(stage)
    return lambda: session.request("resources/read", uri="sizes://0")


def approval(stage: Stage, count: int) -> Action:
    session, things = serve(stage, approve=True), inputs.things(count)
    return lambda: session.call("write", things=things)


def with_rights(tool: str) -> Prepare:
    def prepare(stage: Stage, answers: int) -> Action:
        stage.give(rights=inputs.rights(answers))
        (stage.folder / "rights").chmod(0o600)
        session = serve(stage, approve=True, rightsFile="rights")
        return lambda: [session.call(tool) for _ in range(100)]

    return prepare


def history(stage: Stage, count: int) -> Action:
    session, things = serve(stage, historyFile="history"), inputs.things(count)
    return lambda: [session.call("place", things=things) for _ in range(10)]


def clients(stage: Stage, count: int) -> Action:
    def come_and_go() -> None:
        for session in [stage.connect() for _ in range(count)]:
            session.call("echo", text="hi")
            session.close()

    stage.start_app()
    return come_and_go


def status(stage: Stage, count: int) -> Action:
    stage.start_app()
    sessions = [stage.connect() for _ in range(count)]
    return lambda: [sessions[0].call("status") for _ in range(100)]


def workspaces(stage: Stage, count: int) -> Action:
    def work() -> None:
        session = stage.connect(f"--workspace={folders[-1]}")
        echoes(session, 100)()
        session.close()

    folders = [stage.folder / f"project-{n}" for n in range(count)]
    for folder in folders:
        folder.mkdir()
    stage.start_app(workspaces=list(map(str, folders)))
    return work


def instances(stage: Stage, count: int) -> Action:
    stage.give(tools=inputs.tools(500))
    for n in range(count):
        stage.start_app(instance=f"window-{n}")
        stage.connect(f"--instance=window-{n}").close()
    return lambda: stage.connect("--instance=window-0").close()


def command(line: str) -> Prepare:
    """Times a command line of `gangway`. The size is the app's number of tools."""

    def prepare(stage: Stage, count: int) -> Action:
        stage.give(tools=inputs.tools(count))
        stage.start_app()
        if stage.interface.name != "url":
            stage.run("install", "sizes", "--client", "cursor")
        return lambda: stage.run(*line.split())

    return prepare


def call_with_argument(stage: Stage, count: int) -> Action:
    stage.start_app()
    arguments = json.dumps({"things": inputs.things(count)}).encode()
    return lambda: stage.run("call", "sizes", "place", "-", stdin=arguments)


def call_with_result(tool: str, make: Callable[[int], Any]) -> Prepare:
    def prepare(stage: Stage, size: int) -> Action:
        stage.give(**{tool: make(size)})
        stage.start_app()
        return lambda: stage.run("call", "sizes", tool, "--output", "output")

    return prepare


def apps(stage: Stage, count: int) -> Action:
    stage.start_app()
    stage.run("install", "sizes", "--client", "cursor")
    for n in range(count):
        shutil.copytree(stage.home / "apps/sizes", stage.home / f"apps/copy-{n}")
    return lambda: stage.run("list", "--json")


def logs(stage: Stage, count: int) -> Action:
    serve(stage).close()
    (stage.home / "logs/sizes.jsonl").write_text(inputs.log(count))
    return lambda: stage.run("logs", "sizes")


def data(count: int) -> str:
    return json.dumps({"things": inputs.things(count)})


def quoted_numbers(count: int) -> list[str]:
    return list(map(str, inputs.numbers(count)))


def quoted_list(count: int) -> str:
    return json.dumps(inputs.things(count))


beside_job = argument("plot", "values", inputs.numbers, has_job=True)
scaled_picture = result("picture", inputs.picture, "--max-image=1000")
saved_picture = call_with_result("picture", inputs.picture)

FEATURES = [
    Feature(*row)
    for row in [
        ("app starts", 500, "tools", EMBEDDED, declare),
        ("client starts and lists", 500, "tools", ALL, start),
        ("client starts, app closed", 500, "tools", ANY, start_closed),
        ("app restarts under a client", 500, "tools", ANY, restart),
        ("client lists again", 500, "tools", ALL, listing),
        ("first search", 500, "tools", ROUTES, search),
        ("100 small calls", 500, "tools", ALL, small_calls),
        ("calls at once", 20, "calls", ALL, calls_at_once),
        ("text there and back", 300_000, "characters", ALL, argument("echo", "text", inputs.text)),
        ("argument of numbers", 30_000, "numbers", ALL, argument("plot", "values", inputs.numbers)),
        ("argument of objects", 3000, "objects", ALL, argument("place", "things", inputs.things)),
        ("argument beside a job", 30_000, "numbers", ANY, beside_job),
        ("repair of each item", 30_000, "numbers", ANY, argument("plot", "values", quoted_numbers)),
        ("repair of a whole list", 3000, "objects", ANY, argument("place", "things", quoted_list)),
        ("result of objects", 3000, "objects", ALL, result("data", data)),
        ("result of objects, fitted", 3000, "objects", ANY, result("data", data, client=CODEX)),
        ("picture", 829_440, "pixels", ALL, result("picture", inputs.picture)),
        ("picture, scaled", 829_440, "pixels", ANY, scaled_picture),
        ("long text in parts", 300_000, "characters", ROUTES, parts),
        ("search in a long text", 300_000, "characters", ANY, find),
        ("result with --trace", 3000, "objects", ANY, result("data", data, "--trace=trace")),
        ("jobs", 5, "jobs", ALL, jobs),
        ("progress", 100, "messages", ALL, messages("steps")),
        ("log messages", 100, "messages", ALL, messages("chatter")),
        ("list of resources", 500, "resources", LISTS_RESOURCES, list_resources),
        ("reading a resource", 300_000, "characters", ALL, read_resource),
        ("approval", 1000, "objects", EMBEDDED, approval),
        ("100 writes, rights file", 100, "answers", EMBEDDED, with_rights("write")),
        ("100 statuses, rights file", 100, "answers", EMBEDDED, with_rights("status")),
        ("10 calls in the history", 300, "objects", BRIDGED, history),
        ("clients come and go", 3, "clients", ALL, clients),
        ("100 statuses", 3, "clients", EMBEDDED, status),
        ("start and 100 calls", 20, "workspaces", BRIDGED, workspaces),
        ("client starts among windows", 3, "instances", ANY, instances),
        ("gangway list", 500, "tools", ANY, command("list")),
        ("gangway list --json", 5, "apps", ANY, apps),
        ("gangway tools", 500, "tools", ROUTES, command("tools sizes")),
        ("gangway tools --search", 500, "tools", ANY, command("tools sizes --search camera")),
        ("gangway call, JSON", 500, "tools", ALL, command('call sizes echo {"text":"hi"}')),
        ("gangway call, pairs", 500, "tools", ROUTES, command("call sizes echo text=hi")),
        ("gangway call, argument", 3000, "objects", ROUTES, call_with_argument),
        ("gangway call, result", 3000, "objects", ROUTES, call_with_result("data", data)),
        ("gangway call, picture", 829_440, "pixels", ANY, saved_picture),
        ("gangway install", 500, "tools", ANY, command("install sizes --client cursor")),
        ("gangway doctor", 500, "tools", ANY, command("doctor sizes")),
        ("gangway logs", 500, "entries", ANY, logs),
    ]
]

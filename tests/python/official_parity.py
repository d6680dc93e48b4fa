"""One table of functions, served as declared tools and by the official SDK."""

import asyncio
import base64
import datetime as dt
import enum
import json
import uuid
from collections.abc import Generator
from dataclasses import dataclass, make_dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from annotated_types import Len, Predicate
from mcp import Client, types
from mcp.server import mcpserver as sdk
from mcp.server.mcpserver.prompts.base import AssistantMessage
from mcp_gangway import Audio, GangwayError, Image
from pydantic import (
    AfterValidator,
    AnyUrl,
    BaseModel,
    Field,
    PositiveInt,
    StringConstraints,
    field_validator,
)
from support import Case, text
from typing_extensions import TypedDict

MISSING = object()
ID = "12345678-1234-5678-1234-567812345678"
XYZ = {"x": 1, "y": 2, "z": 3}
NOON = dt.datetime(2030, 1, 31, 12, tzinfo=dt.UTC)


class Colour(enum.Enum):
    RED = "red"


class Box(BaseModel):
    kind: Literal["box"] = "box"
    edge_length: float = Field(1, gt=0, alias="edgeLength")
    colour: Colour = Colour.RED


class Ball(BaseModel):
    kind: Literal["ball"]
    name: str

    @field_validator("name")
    @classmethod
    def is_short(cls, name):
        assert len(name) < 5, "is too long"
        return name.upper()


class Node(BaseModel):
    children: list["Node"] = []


class Flat(BaseModel):
    x: int
    y: int


class Solid(Flat):
    z: int


class Sphere(BaseModel):
    radius: float = 1


class Label(BaseModel):
    word: str = Field(pattern=r"^\w+$")


class Span(NamedTuple):
    start: int
    step: int = 2


class Pair(NamedTuple):
    left: int
    right: str


@dataclass
class Part:
    made: dt.datetime
    count: Annotated[int, Field(ge=0)] = 1


class Layer(TypedDict):
    name: str


class Plan(TypedDict):
    corner: Flat
    box: Box


# A hint, its default, the arguments that both accept, and those that both refuse.
PARAMETERS = [
    (Annotated[float, Field(gt=0)], MISSING, [0.5, 2], [-5, 0, None, MISSING]),
    (str, Field(description="Its name"), ["a"], [MISSING, 1]),
    (int, Field(3, ge=1, le=9, multiple_of=3), [MISSING, 9, 6.0], [0, 4, 12, 1.5]),
    (list[int], Field(default_factory=list, max_length=1), [MISSING, [1]], [[1, 2], ["a"]]),
    (Annotated[int, Field(default=4)], MISSING, [MISSING, 2], ["a"]),
    (Annotated[int | None, Field(lt=3)], None, [MISSING, None, 2], [3]),
    (Annotated[str, Field(pattern="^[a-z]+$", min_length=2)], MISSING, ["ab"], ["a", "AB"]),
    (Annotated[list[str], Len(1, 2)], MISSING, [["a"]], [[], ["a"] * 3]),
    (Annotated[str, StringConstraints(to_upper=True, max_length=2)], MISSING, ["a"], ["abc"]),
    (Annotated[int, Predicate(lambda it: it % 2)], MISSING, [1], [2]),
    (Annotated[int, AfterValidator(lambda it: it * 2), Field(lt=5)], MISSING, [2], [5, "a"]),
    (Annotated[Decimal, Field(gt=0, decimal_places=1)], MISSING, ["1.5", 2], ["-1", "1.55"]),
    (Annotated[dt.date, Field(gt=NOON.date())], MISSING, ["2031-01-01"], ["2020-01-01"]),
    (PositiveInt, MISSING, [1, 2**70 + 1], [0]),
    (float | int, MISSING, [2, 2.5], ["a"]),
    (Path | str, MISSING, ["a"], [1]),
    (dt.date, MISSING, ["2030-01-31"], ["2030-02-31", "today"]),
    (dt.datetime, MISSING, ["2030-01-31T12:00:00.5Z", "2030-01-31T12:00+02:00"], ["noon"]),
    (dt.time, MISSING, ["12:30"], ["25:00"]),
    (dt.timedelta, MISSING, ["P1DT2H3M4.5S", "-PT1S", "P2W"], ["P", "long"]),
    (uuid.UUID, MISSING, [ID], ["1234"]),
    (Decimal, MISSING, ["1.10", 3, 0.1], ["NaN", "one"]),
    (bytes, MISSING, ["é"], [1]),
    (AnyUrl, MISSING, ["studio://scene"], ["not a URL"]),
    (dict[int, Colour], MISSING, [{"2": "red", "1": "red"}], [{"a": "red"}, {"1": "blue"}]),
    (dict[str, Any], None, [MISSING, {"z": 1, "a": 2}], [[]]),
    (set[int], MISSING, [[1, 1]], [["a"]]),
    (Pair, MISSING, [[1, "a"]], [[1], ["a", "a"]]),
    (Span, MISSING, [[1], [1, 3]], [[], [1, 2, 3]]),
    (list[Flat | Solid], MISSING, [[XYZ, {"x": 1, "y": 2}]], [[{"x": 1}]]),
    (list[Flat] | list[Solid], MISSING, [[XYZ], [{"x": 1, "y": 2}]], [[{"x": 1}]]),
    (Box | Sphere | int | None, MISSING, [{"radius": 5}, {}, 1, None], ["a"]),
    ("Box | Sphere", MISSING, [{"radius": 5}], [1]),
    (list[float] | list[int], MISSING, [[2**60 + 1], [1, 2.5]], [["a"]]),
    (Annotated[dt.date, Field(validate_default=True)], "2020-01-01", [MISSING], ["a"]),
    (dt.date, Field("2020-01-01", validate_default=True), [MISSING, "2030-01-31"], ["a"]),
    (Annotated[str, Field(pattern=r"^\w+$")], MISSING, ["Würfel"], ["a b"]),
    (Label, MISSING, [{"word": "Würfel"}], [{"word": "a b"}]),
    (Part, MISSING, [{"made": "2030-01-31"}], [{"made": "2030-01-31", "count": -1}]),
    (Layer, MISSING, [{"name": "a"}], [{}]),
    (Box, MISSING, [{}, {"edgeLength": 2, "other": 1}], [{"edgeLength": 0}, 1]),
    (list[Box] | None, None, [MISSING, [{}]], [[{"colour": "blue"}]]),
    (Ball, MISSING, [{"kind": "ball", "name": "a"}], [{"kind": "ball", "name": "longer"}]),
    (Box | Ball, Field(discriminator="kind"), [{"kind": "ball", "name": "a"}], [{"kind": "cone"}]),
    (list[Node], MISSING, [[{"children": [{"children": [{}]}]}]], [[{"children": [1]}]]),
    ("list[Annotated[Box | None, Field(description='A')]]", MISSING, [[{}, None]], [[1]]),
]

CAPTION = types.TextContent(type="text", text="Front")
LINK = types.ResourceLink(type="resource_link", name="scene", uri="studio://scene")
VALUES = {
    "when": [NOON, NOON.date(), dt.time(1, 2), dt.timedelta(days=1, seconds=3725.5)],
    "what": (uuid.UUID(ID), Decimal("1.10"), Path("a"), {1}, Colour.RED, Box(), 2**70 + 1),
    "keys": {Colour.RED: 1, NOON.date(): 2, 3: "é"},
}

# A return hint, and a function that makes a result from the classes `Image` and `Audio`.
RESULTS = [
    (str, lambda *_: "text"),
    (int, lambda *_: 3),
    (None, lambda *_: None),
    (dict, lambda *_: VALUES),
    (MISSING, lambda *_: NOON),
    (MISSING, lambda *_: (name for name in "ab")),
    (Box, lambda *_: Box(edgeLength=2)),
    (Part, lambda *_: Part(NOON.replace(tzinfo=None))),
    (Layer, lambda *_: {"name": "a"}),
    (Label, lambda *_: Label(word="Würfel")),
    (Flat, lambda *_: Solid(**XYZ)),
    (Generator[str, None, None], lambda *_: (name for name in "ab")),
    (Node, lambda *_: Node(children=[Node()])),
    (MISSING, lambda image, _: image(data=b"abc", format="jpg")),
    (list, lambda image, audio: ["Front", image(data=b"a"), {"a": 1}, [audio(data=b"b"), None]]),
    (MISSING, lambda *_: [sdk.Image(data=b"a"), sdk.Audio(data=b"b", format="mp3")]),
    (list[types.TextContent | types.ResourceLink], lambda *_: [CAPTION, LINK]),
    (MISSING, lambda image, _: types.CallToolResult(content=[image(data=b"a").to_image_content()])),
    (types.TextContent, lambda *_: CAPTION),
    (types.CallToolResult, lambda *_: types.CallToolResult(content=[CAPTION], is_error=True)),
    (
        Annotated[types.CallToolResult, Layer],
        lambda *_: types.CallToolResult(content=[LINK], structured_content={"name": "a"}),
    ),
]


def taking(hint, default):
    def tool(value):
        # The two make a zone of different classes.
        is_time = isinstance(value, dt.datetime)
        return f"{type(value)} {value.isoformat() if is_time else repr(value)}"

    tool.__annotations__["value"] = hint
    tool.__defaults__ = None if default is MISSING else (default,)
    return tool


def giving(hint, make, *classes):
    def tool():
        return make(*classes)

    if hint is not MISSING:
        tool.__annotations__["return"] = hint
    return tool


def ask(server, method, *arguments):
    async def run():
        async with Client(server) as client:
            return await getattr(client, method)(*arguments)

    return asyncio.run(run()).model_dump(mode="json", by_alias=True, exclude_none=True)


class Parity(Case):
    def setUp(self):
        super().setUp()
        self.ours = self.bridge()
        # The child would repair arguments, and the SDK's side has no child.
        self.session = self.client(self.ours, "--fit", "off")

    def official(self, function, **options):
        server = sdk.MCPServer("studio", log_level="CRITICAL")
        server.tool(**options)(function)
        return server

    def test_both_accept_the_same_arguments_and_make_the_same_values(self):
        for hint, default, accepted, refused in PARAMETERS:
            server = self.official(self.ours.tool(taking(hint, default)))
            for value, is_good in [(it, it in accepted) for it in accepted + refused]:
                with self.subTest(hint=hint, value=value):
                    given = {} if value is MISSING else {"value": value}
                    ours, theirs = (
                        self.session.call("tool", **given),
                        ask(server, "call_tool", "tool", given),
                    )
                    self.assertEqual(
                        [it.get("isError", False) for it in (ours, theirs)], [not is_good] * 2
                    )
                    if is_good:
                        self.assertEqual(ours["content"], theirs["content"])
                    else:
                        self.assertIn('"value', text(ours))

    def test_both_give_the_same_content(self):
        for number, (hint, make) in enumerate(RESULTS):
            with self.subTest(number=number, hint=hint):
                self.ours.tool(giving(hint, make, Image, Audio))
                server = self.official(giving(hint, make, sdk.Image, sdk.Audio))
                ours, theirs = self.session.call("tool"), ask(server, "call_tool", "tool")
                self.assertEqual(ours["content"], theirs["content"])
                self.assertEqual(ours.get("isError", False), theirs["isError"])
                if "outputSchema" in self.session.request("tools/list")["tools"][0]:
                    self.assertEqual(ours["structuredContent"], theirs["structuredContent"])
                else:
                    self.assertNotIn(hint, (Box, Part, Layer, Node))

    def test_structured_output_gives_the_same_structure(self):
        rows = [(str, "a"), (list[int], [1]), (Box | None, Box()), (dict[str, int], {"a": 1})]
        for (hint, value), option in [(row, it) for row in rows for it in (True, False)]:
            with self.subTest(hint=hint, option=option):
                tool = giving(hint, lambda: value)  # noqa: B023
                server = self.official(
                    self.ours.tool(tool, structured_output=option), structured_output=option
                )
                results = self.session.call("tool"), ask(server, "call_tool", "tool")
                self.assertEqual(*(it.get("structuredContent") for it in results))

    def test_a_result_has_only_the_fields_of_its_hint(self):
        secret = {"x": 1, "y": 2, "password": "secret"}
        for hint, value in [
            (Flat, secret),
            (Flat | None, secret),
            (list[Flat], [secret, Solid(**XYZ)]),
            (Box, {"edge_length": 2, "password": "secret"}),
            (Layer, {"name": "a", "password": "secret"}),
            (Plan, {"corner": secret, "box": {"edge_length": 2}}),
            (Layer | Plan, {"corner": secret, "box": {"edge_length": 2}, "token": "secret"}),
        ]:
            with self.subTest(hint=hint):
                tool = giving(hint, lambda: value)  # noqa: B023
                server = self.official(self.ours.tool(tool, structured_output=True))
                ours, theirs = self.session.call("tool"), ask(server, "call_tool", "tool")
                self.assertEqual(ours["structuredContent"], theirs["structuredContent"])
                self.assertNotIn("secret", json.dumps(ours))
        self.ours.tool(giving(Solid, lambda: secret))
        refusal = self.session.call("tool")
        self.assert_fails(refusal, None, 'in "z", Field required')
        self.assertNotIn("secret", json.dumps(refusal))

    def test_a_dict_for_a_model_is_narrowed_wherever_it_stands(self):
        secret, flat = {"x": 1, "y": 2, "password": "secret"}, {"x": 1, "y": 2}
        frame = make_dataclass("Frame", [("corner", Flat), ("user", Layer)])
        user = {"name": "a"}
        for hint, value, expected in [
            (list[Flat], [secret, Flat(**flat)], [flat, flat]),
            (frame, frame(secret, {**user, "password": "secret"}), {"corner": flat, "user": user}),
        ]:
            with self.subTest(hint=hint):
                self.ours.tool(giving(hint, lambda: value))  # noqa: B023
                self.assertEqual(json.loads(text(self.session.call("tool"))), expected)

    def test_both_list_the_same_options(self):
        options = {
            "name": "paint",
            "title": "Paint",
            "description": "Paints.",
            "annotations": types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
            "icons": [types.Icon(src="data:,", mime_type="image/png")],
            "meta": {"ui": {"resource_uri": "ui://a"}},
        }
        server = self.official(self.ours.tool(**options)(lambda: None), **options)
        ours, theirs = self.session.request("tools/list"), ask(server, "list_tools")
        self.assertEqual(*({**it["tools"][0], "inputSchema": None} for it in (ours, theirs)))

    def test_both_give_the_same_prompt(self):
        def review(count: int, colour: Colour = Colour.RED):
            said = {"role": "user", "content": f"{count + 1} {colour}"}
            return ["Look", sdk.Image(data=b"a"), AssistantMessage("Yes"), said]

        server = sdk.MCPServer("studio")
        server.prompt()(self.ours.prompt()(review))
        given = {"count": "2", "colour": "red"}
        ours = self.session.request("prompts/get", name="review", arguments=given)
        self.assertEqual(ours["messages"], ask(server, "get_prompt", "review", given)["messages"])

    def test_an_alias_names_the_argument_and_a_model_has_no_reference(self):
        @self.ours.tool
        def scale(box: Box, by: int = Field(2, alias="from", description="The factor"), **rest):
            return box.edge_length * by

        schema = self.session.request("tools/list")["tools"][0]["inputSchema"]
        self.assertNotIn("$ref", json.dumps(schema))
        wanted = {"type": "integer", "description": "The factor", "default": 2}
        self.assertEqual(schema["properties"]["from"], wanted)
        self.assertEqual(text(self.session.call("scale", box={}, **{"from": 3})), "3")
        self.assert_fails(self.session.call("scale", box={}, by="x"), None, '"by" is refused')

    def test_a_picture_from_a_file_is_the_same(self):
        file = self.folder / "view.JPEG"
        file.write_bytes(b"abc")
        self.ours.tool(lambda: [Image(file), sdk.Image(file)], name="look")
        ours, theirs = self.session.call("look")["content"]
        self.assertEqual((ours, base64.b64decode(ours["data"])), (theirs, b"abc"))

    def test_a_constraint_that_cannot_be_read_is_an_error_at_registration(self):
        for hint in (Annotated[int, range(5)], Annotated[int, sdk.Resolve(lambda: 1)]):
            with self.subTest(hint=hint), self.assertRaisesRegex(GangwayError, "no constraint"):
                self.ours.tool(taking(hint, MISSING))

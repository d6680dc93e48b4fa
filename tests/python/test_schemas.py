"""Schemas from type hints, and the arguments that a tool then gets."""

from __future__ import annotations

import collections.abc  # noqa: F401
import dataclasses
import enum
import functools
import sys
import typing
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple, Union

from mcp_gangway import Call, GangwayError
from support import Case, text
from units import Sized

if sys.version_info >= (3, 11):
    from typing import Annotated, Literal, NotRequired, TypedDict


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Point:
    x: float
    colour: Colour = Colour.RED
    tags: List[str] = field(default_factory=list)


@dataclass
class Tree:
    branches: List[Tree]


STRING, INTEGER, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
COLOUR = {"type": "string", "enum": ["red", "blue"]}


def closed(properties, *required):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": list(required)} if required else schema


POINT = closed(
    {
        "x": NUMBER,
        "colour": {**COLOUR, "default": "red"},
        "tags": {"type": "array", "items": STRING},
    },
    "x",
)

# A hint, its schema, an argument that fits, what the tool gets, and an argument that does not fit.
HINTS = [
    (str, STRING, "a", "a", 1),
    (int, INTEGER, 2.0, 2, 2.5),
    (float, NUMBER, 2, 2.0, "2"),
    (bool, {"type": "boolean"}, True, True, 1),
    (list, {"type": "array", "items": {}}, [1, "a"], [1, "a"], {}),
    (dict, {"type": "object"}, {"a": 1}, {"a": 1}, []),
    (List[int], {"type": "array", "items": INTEGER}, [1], [1], ["1"]),
    ("list[Colour]", {"type": "array", "items": COLOUR}, ["red"], [Colour.RED], ["green"]),
    (
        Dict[str, float],
        {"type": "object", "additionalProperties": NUMBER},
        {"a": 1},
        {"a": 1.0},
        {"a": ""},
    ),
    (Optional[str], {"anyOf": [STRING, {"type": "null"}]}, None, None, 1),
    ("Point | None", {"anyOf": [POINT, {"type": "null"}]}, {"x": 1}, Point(1.0), {"y": 1}),
    (Union[int, Colour], {"anyOf": [INTEGER, COLOUR]}, "blue", Colour.BLUE, "green"),
    (
        Tuple[int, int],
        {"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 2},
        [1, 2],
        (1, 2),
        [1],
    ),
    (Point, POINT, {"x": 1, "colour": "blue"}, Point(1.0, Colour.BLUE), {"x": "1"}),
    ("collections.abc.Sequence[int]", {"type": "array", "items": INTEGER}, [1], [1], ["1"]),
    (Path, STRING, "a/b", Path("a/b"), 1),
]

# Earlier Pythons lack some of these hints.
if sys.version_info >= (3, 11):

    class Layer(TypedDict):
        name: Annotated[str, "Its label"]
        depth: NotRequired[int]

    LAYER = closed({"name": {**STRING, "description": "Its label"}, "depth": INTEGER}, "name")
    LATER_HINTS = [
        (Literal["a", "b"], {"type": "string", "enum": ["a", "b"]}, "a", "a", "c"),
        ("Literal[1, True]", {"enum": [1, True]}, True, True, 2),
        (
            Annotated[int, "Size", {"minimum": 1}],
            {**INTEGER, "description": "Size", "minimum": 1},
            1,
            1,
            0,
        ),
        (
            "Annotated[int, {'minimum': 1}] | None",
            {"anyOf": [{**INTEGER, "minimum": 1}, {"type": "null"}]},
            1,
            1,
            0,
        ),
        (int | None, {"anyOf": [INTEGER, {"type": "null"}]}, 1, 1, "1"),
        (Layer, LAYER, {"name": "a"}, {"name": "a"}, {"depth": 1}),
    ]


def taking(hint, got):
    def tool(value):
        got.append(value)

    tool.__annotations__["value"] = hint
    return tool


class Schemas(Case):
    def schemas(self, client):
        *tools, _gangway_job = client.request("tools/list")["tools"]
        return {it["name"]: it["inputSchema"] for it in tools}

    def test_each_hint(self):
        self.check_hints(HINTS)

    @unittest.skipIf(sys.version_info < (3, 11), "this Python lacks some of these hints")
    def test_each_later_hint(self):
        self.check_hints(LATER_HINTS)

    def check_hints(self, hints):
        bridge = self.bridge()
        # The child would turn "2" into 2 before the library saw it.
        client = self.client(bridge, "--fit", "off")
        for hint, schema, argument, converted, wrong in hints:
            with self.subTest(hint=hint):
                got = []
                bridge.tool(taking(hint, got))
                self.assertEqual(self.schemas(client)["tool"], closed({"value": schema}, "value"))
                self.assert_fails(client.call("tool", value=wrong), "not_sent", '"value')
                client.call("tool", value=argument)
                self.assertEqual(repr(got), repr([converted]))

    def test_a_missing_or_misspelt_argument_is_named_and_the_tool_does_not_run(self):
        bridge, ran = self.bridge(), []

        @bridge.tool
        def find(name: str, call: Call, limit: int = 10, hint=None):
            ran.append(name)

        client = self.client(bridge)
        properties = {"name": STRING, "limit": {**INTEGER, "default": 10}, "hint": {}}
        self.assertEqual(self.schemas(client)["find"], closed(properties, "name"))
        self.assert_fails(client.call("find"), "not_sent", '"name" is a required')
        self.assert_fails(client.call("find", name="a", limt=1), "not_sent", "limt")
        self.assertLess(len(text(client.call("find", name=["x" * 10_000]))), 500)
        self.assertEqual(ran, [])

    def test_postponed_annotations_may_name_local_classes(self):
        bridge = self.bridge()

        class Side(enum.Enum):
            PORT = 1

        @bridge.tool
        def turn(side: Side, **rest: int):
            return f"{side.name} {rest}"

        self.assertEqual(text(self.client(bridge).call("turn", side=1, by=2)), "PORT {'by': 2}")

    def test_a_schema_that_is_given_replaces_the_hints(self):
        bridge = self.bridge()
        schema = {"type": "object", "properties": {"code": {"pattern": "^[a-z]+$"}}}

        @bridge.tool(input_schema=schema)
        def run(code: complex):
            return code

        client = self.client(bridge)
        self.assertEqual(text(client.call("run", code="abc")), "abc")
        self.assert_fails(client.call("run", code="ABC"), "not_sent", '"code"')
        remote = {"type": "object", "$ref": "file:///nowhere.json"}
        for wrong in ({"type": "array"}, {"type": "object", "required": 1}, remote):
            with self.assertRaisesRegex(GangwayError, 'input schema of "run"'):
                bridge.tool(run, input_schema=wrong)

    def test_a_hint_that_cannot_be_mapped_names_its_parameter(self):
        bridge = self.bridge()
        hints = [complex, Tree, "Missing", "not python", Dict[float, Any], typing.Callable, 3]
        hints += ["tuple[()]", dataclasses.make_dataclass("A", [("b", dataclasses.InitVar)])]
        for hint in hints:
            with self.subTest(hint=hint), self.assertRaisesRegex(GangwayError, "'value' of tool"):
                bridge.tool(taking(hint, []))
        with self.assertRaisesRegex(GangwayError, "'values'"):
            bridge.tool(lambda *values: None, name="many")
        self.assertEqual(self.schemas(self.client(bridge)), {})

    def test_a_partial_keeps_what_it_binds(self):
        bridge = self.bridge()

        def paint(colour: Colour, root: str, call: Call | None = None, **others: Colour):
            """Paints."""
            return f"{colour.name} {root} {call.name} {others}"

        bridge.tool(functools.partial(paint, root="/sandbox"))
        client = self.client(bridge)
        tool, _gangway_job = client.request("tools/list")["tools"]
        self.assertEqual((tool["description"], list(self.schemas(client))), ("Paints.", ["paint"]))
        painted = text(client.call("paint", colour="red", root="blue", edge="blue"))
        self.assertEqual(painted, "RED /sandbox paint {'edge': <Colour.BLUE: 'blue'>}")

    def test_a_field_of_a_base_class_is_read_in_its_own_module(self):
        bridge, got = self.bridge(), []
        bridge.tool(taking(dataclasses.make_dataclass("Sub", [], bases=(Sized,)), got))
        client = self.client(bridge)
        client.call("tool", value={"unit": "m"})
        self.assertEqual(got[0].unit.name, "METRE")
        client.call("tool", value={"unit": "m", "size": 2**70 + 1})
        self.assertEqual(got[1].size, 2**70 + 1)
        self.assertIn("too large", text(client.call("tool", value={"unit": "m", "size": 1e30})))

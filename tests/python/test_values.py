"""Arguments and results that must arrive as they are, on a Python that has only its own library."""

import collections
import contextlib
import datetime as dt
import gc
import itertools
import json
import subprocess
import uuid
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Generator, Iterator, List, Optional, Union

from mcp_gangway import Audio, Bridge, Call, File, GangwayError, Image, Result, child_binary
from support import Case, eventually, text

PICTURE = {"type": "image", "data": "YQ==", "mimeType": "image/png"}


def words(value):
    return {"type": "text", "text": value}


class Vector:
    """A sequence that has no `__iter__`, like the vectors of Blender and FreeCAD."""

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return (1.0, 2.0)[index]


class Table(Vector):
    def keys(self):
        return [0, 1]


class Array:
    def tolist(self):
        return [[1, 2]]


@dataclass
class Size:
    width: int
    label: str = None
    area: int = field(init=False, default=4)


def walk(count):
    for number in range(count):
        yield {"number": number}


class Values(Case):
    def setUp(self):
        super().setUp()
        self.studio = self.bridge()
        self.session = self.client(self.studio)

    def give(self, value, **options):
        self.studio.tool(lambda: value, name="give", **options)
        return self.session.call("give")

    def listed(self):
        return self.session.request("tools/list")["tools"][0]

    def test_parameters_and_keys_keep_their_order_and_numbers_their_digits(self):
        @self.studio.tool
        def echo(name: dict, count: int):
            return [name, count]

        self.studio.prompt(lambda name, count: "", name="named")
        keys = {"z": 1, "$serde_json::private::RawValue": "[1]", "a": 2}
        result = text(self.session.call("echo", name=keys, count=2**70 + 1))
        self.assertEqual(result, json.dumps([keys, 2**70 + 1], separators=(",", ":")))
        self.assertEqual(list(self.listed()["inputSchema"]["properties"]), ["name", "count"])
        named = self.session.request("prompts/list")["prompts"][0]
        self.assertEqual([it["name"] for it in named["arguments"]], ["name", "count"])

    def test_times_and_decimals_are_read_and_a_wrong_one_is_named(self):
        @self.studio.tool
        def plan(at: dt.datetime, spans: List[dt.timedelta], id: uuid.UUID, cost: Decimal):
            return [at, spans, id, cost]

        good = {
            "at": "2030-01-31T12:00:00.500000Z",
            "spans": ["P1DT2H3M4.5S", "-PT1S", "PT0S"],
            "id": str(uuid.uuid4()),
            "cost": "1.10",
        }
        self.assertEqual(json.loads(text(self.session.call("plan", **good))), [*good.values()])
        for name, wrong in (("at", "noon"), ("spans", ["P"]), ("id", "1"), ("cost", "NaN")):
            refusal = self.session.call("plan", **{**good, name: wrong})
            self.assert_fails(refusal, None, f'did not run: the argument "{name}" is refused')

    def test_a_docstring_describes_the_parameters(self):
        for docstring in (
            "Paints.\n\nArgs:\n    name (str): Which\n        one: any.\n\nReturns:\n    size: No.",
            "Paints.\n\nParameters:\n- name: Which one: any.\n\nsize: No.",
            "Paints.\n\n:param str name: Which\n    one: any.\n:returns size: No.",
            "Parameters\n---\nname : str\n    Which one: any.\n\nReturns\n---\nsize : int\n    No.",
        ):
            with self.subTest(docstring=docstring):

                def paint(name: str, size: int):
                    pass

                paint.__doc__ = docstring
                self.studio.tool(paint)
                members = self.listed()["inputSchema"]["properties"].values()
                self.assertEqual(
                    [it.get("description") for it in members], ["Which one: any.", None]
                )

    def test_a_value_with_an_obvious_form_gets_it(self):
        day = dt.date(2030, 1, 31)
        for value, wanted in [
            ((name for name in "ab"), ["a", "b"]),
            (map(str, [1]), ["1"]),
            (walk(3000), [{"number": it} for it in range(3000)]),
            ({"a": iter([1]), day: {(1, 2): iter([2])}}, {"a": [1], "2030-01-31": {"1,2": [2]}}),
            ([Vector(), Array(), range(1), {"a": 1}.keys()], [[1, 2], [[1, 2]], [0], ["a"]]),
            (collections.ChainMap({"a": collections.deque([1])}), {"a": [1]}),
            (Table(), {"0": 1, "1": 2}),
            ([KeyError("Cube")], ["'Cube'"]),
        ]:
            with self.subTest(value=value):
                self.assertEqual(json.loads(text(self.give(value))), wanted)
        self.assert_fails(self.give({"a": map(len, [1])}), None, "has no len")
        self.assert_fails(self.give([walk]), None, "function is not JSON")
        self.studio.resource("studio://broken")(lambda: map(len, [1]))
        broken = self.session.request("resources/read", uri="studio://broken")
        self.assertIn("has no len", broken["message"])
        self.assert_fails(self.give(itertools.repeat(1)), None, "more than 5000000 items")

    def test_a_generator_that_is_hinted_as_a_list_gives_its_yields(self):
        @self.studio.tool
        def names() -> Iterator[str]:
            yield from "ab"

        self.assertEqual(text(self.session.call("names")), '["a","b"]')

    def test_the_return_hint_tells_items_from_steps(self):
        for hint, items, wanted in [
            (Generator[str, None, None], ["a", "b"], '["a","b"]'),
            ("Generator[str, None, None]", [], "[]"),
            (Iterator[Optional[int]], [1, None, 3], "[1,null,3]"),
            (Iterator[Optional[int]], [None], "[null]"),
            (Iterator[None], [None], None),
            (Generator[None, None, None], [], None),
            (Generator[str, None, Optional[str]], ["Half"], None),
        ]:

            def tool(given=None):
                yield from given

            with self.subTest(hint=hint, items=items):
                tool.__annotations__["return"] = hint
                self.studio.tool(tool)
                content = self.session.call("tool", given=items)["content"]
                self.assertEqual(content, [words(wanted)] if wanted else [])

    def test_a_returned_generator_keeps_all_its_items(self):
        def each(*items):
            yield from items

        self.assertEqual(text(self.give(each())), "[]")
        self.assertEqual(text(self.give(each(1, None, 3))), "[1,null,3]")
        self.assertEqual(self.give(each(None, None))["content"], [])

    def test_a_union_takes_the_option_that_changes_least(self):
        @dataclass
        class Cube:
            edge: float = 1

        @dataclass
        class Ball:
            radius: float = 1

        @self.studio.tool
        def show(shape: Union[Cube, Ball], sizes: Union[List[float], List[int]]):
            return f"{type(shape).__name__} {sizes}"

        shown = self.session.call("show", shape={"radius": 5}, sizes=[2**60 + 1])
        self.assertEqual(text(shown), f"Ball [{2**60 + 1}]")

    def test_a_dict_that_stands_for_a_class_has_only_its_fields(self):
        @dataclass
        class User:
            name: str

        @dataclass
        class Team:
            users: Optional[List[User]]

        @self.studio.tool
        def team() -> Team:
            return {"users": [{"name": "a", "password": "secret"}], "token": "secret"}

        self.assertEqual(text(self.session.call("team")), '{"users":[{"name":"a"}]}')

        @self.studio.tool(structured_output=True)
        def either() -> Union[Team, User]:
            return {"name": "a", "password": "secret"}

        self.assertEqual(text(self.session.call("either")), '{"name":"a"}')

    def test_a_large_result_is_sent_once(self):
        rows = ["x" * 50] * 100_000
        result = self.give(rows)
        self.assertTrue(json.loads(text(result)) == rows and "structuredContent" not in result)

    def test_content_keeps_its_order_and_a_picture_within_json_follows_it(self):
        picture, sound = Image(data=b"a"), {**PICTURE, "type": "audio", "mimeType": "audio/mpeg"}
        table = {"uri": "file:///parts.csv", "mimeType": "text/csv", "text": "a"}
        for value, content in [
            (["Front", picture, Audio(data=b"a", format="mp3")], [words("Front"), PICTURE, sound]),
            ((it for it in [{"a": iter([1])}, picture]), [words('{"a":[1]}'), PICTURE]),
            ({"view": picture}, [words('{"view":"(attachment 1 below)"}'), PICTURE]),
            (
                File(data=b"a", format="csv", name="parts"),
                [{"type": "resource", "resource": table}],
            ),
            (Result([PICTURE, "Front"]), [PICTURE, words("Front")]),
        ]:
            self.assertEqual(self.give(value), {"content": content})
        whole = {"content": [words('{"a":1}')], "structuredContent": {"a": 1}, "_meta": {"b": 2}}
        self.assertEqual(self.give(Result(None, {"a": 1}, {"b": 2})), whole)
        self.assert_fails(self.give(Result("No scene.", is_error=True)), None, "No scene.")

    def test_a_result_has_to_fit_its_output_schema(self):
        results = [Size(2), Size("wide"), "Done.", Result(Image(data=b"a"), Size(2))]

        @self.studio.tool
        def measure() -> Size:
            return results.pop(0)

        self.assertEqual(
            list(self.listed()["outputSchema"]["properties"]), ["width", "label", "area"]
        )
        size = {"width": 2, "label": None, "area": 4}
        self.assertEqual(self.session.call("measure")["structuredContent"], size)
        self.assert_fails(self.session.call("measure"), "unknown", '"width" must be an integer')
        self.assert_fails(self.session.call("measure"), "unknown", "output schema")
        self.assertEqual(
            self.session.call("measure"), {"content": [PICTURE], "structuredContent": size}
        )
        wrong = {"type": "object", "properties": {"count": {"type": "int"}}}
        with self.assertRaisesRegex(GangwayError, 'output schema of "measure".*count/type'):
            self.studio.tool(measure, output_schema=wrong)

    def test_doctor_warns_of_a_parameter_without_a_type(self):
        self.studio.tool(lambda thing: None, name="look")
        doctor = subprocess.run(
            [child_binary(), "doctor", "studio"], capture_output=True, check=False
        )
        self.assertIn(b"parameter thing has no type", doctor.stdout)

    def test_a_call_that_is_dropped_in_a_cycle_fails_without_a_collection_by_the_app(self):
        @self.studio.tool
        def later(call: Call):
            call.defer()
            cycle = [call]
            cycle.append(cycle)

        gc.disable()
        self.addCleanup(gc.enable)
        self.assert_fails(self.session.call("later"), None, "dropped")

    def test_each_write_runs_within_the_manager_of_the_app(self):
        seen = []

        @contextlib.contextmanager
        def undo_step(call):
            seen.append(f"begin {call.name}")
            try:
                yield
            except KeyError:
                seen.append("undo")
            finally:
                seen.append("end")

        def steps():
            yield
            seen.append("ran")

        async def waits():
            seen.append("ran")

        def endless():
            while True:
                yield

        async def hands_on():
            return steps()

        def ends_lazily():
            yield
            return steps()

        for tool in (steps, waits, endless, hands_on, ends_lazily):
            self.studio.tool(tool)
        self.studio.around_writes(undo_step)
        self.studio.tool(lambda: seen.append("ran"), name="plain")
        self.studio.tool(lambda: {}["Cube"], name="fails")
        self.studio.tool(lambda: "seen", name="look", read_only=True)
        for name in ("plain", "steps", "waits", "hands_on", "ends_lazily"):
            self.session.call(name)
            self.assertEqual(seen, [f"begin {name}", "ran", "end"])
            seen.clear()
        self.session.call("look")
        self.assert_fails(self.session.call("fails"), None, "Cube")
        self.assertEqual(seen, ["begin fails", "undo", "end"])
        number = self.session.begin("endless")
        eventually(lambda: "begin endless" in seen, self.studio)
        self.session.notify("cancelled", requestId=number)
        eventually(lambda: seen[-1] == "end", self.studio)


class Moving(Case):
    def test_a_bridge_is_made_as_the_servers_of_the_sdks_are(self):
        with Bridge(name="My Studio", instructions="Be brief.", port=8000, auth=None) as bridge:
            bridge.tool("look", annotations={"read_only_hint": True}, tags={"a"})(lambda: "seen")
            client = self.client(bridge, app="my-studio")
            self.assertEqual(client.opening["serverInfo"]["title"], "My Studio")
            tool = client.request("tools/list")["tools"][0]
            self.assertEqual((tool["name"], tool["annotations"]), ("look", {"readOnlyHint": True}))

    def test_an_option_that_would_restrict_clients_is_not_ignored(self):
        with self.assertRaisesRegex(GangwayError, "does not support auth"):
            Bridge("studio", auth=object())
        with self.assertRaisesRegex(GangwayError, "does not support exclude_args"):
            self.bridge().tool(exclude_args=["root"])
        with self.assertRaisesRegex(TypeError, "aprove"):
            Bridge("studio", aprove=print)

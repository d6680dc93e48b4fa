"""A result has only the keys that its return hint declares."""

import collections
import enum
import json
import sys
import types
import typing
from dataclasses import dataclass
from typing import (
    Any,
    Deque,
    Dict,
    Generator,
    Generic,
    Iterator,
    List,
    Mapping,
    NamedTuple,
    Optional,
    Sequence,
    Tuple,
    TypeVar,
    Union,
)

from mcp_gangway import Image
from support import Case, text

T = TypeVar("T")
ROW, SHOWN = {"name": "a", "password": "secret"}, {"name": "a"}


@dataclass
class User:
    name: str


@dataclass
class Stored:
    name: str
    password: str


@dataclass
class Team:
    lead: User


@dataclass
class Club(Team):
    guest: User


@dataclass
class Office:
    lead: Stored
    floor: int


@dataclass
class Tree:
    user: User
    branches: List["Tree"]


@dataclass
class Page(Generic[T]):
    items: List[T]
    rest: Optional["Page[T]"] = None


@dataclass
class Portrait:
    user: User
    picture: Image


class Pair(NamedTuple):
    user: User
    number: int


class Place(enum.Enum):
    FIRST = ROW


Nested = Union[User, List["Nested"]]


def tree(user):
    return {"user": user, "branches": [{"user": user, "branches": []}]}


# A hint, a result, and what the client gets.
WITH_A_SCHEMA = [
    (List[User], [ROW], [SHOWN]),
    (Optional[User], ROW, SHOWN),
    (Tuple[User, int], (ROW, 1), [SHOWN, 1]),
    (Union[Tuple[Stored], Tuple[User, int]], (ROW, 1), [SHOWN, 1]),
    (Pair, Pair(ROW, 1), [SHOWN, 1]),
    (Union[List[int], List[Team], List[User]], [ROW], [SHOWN]),
    (Union[Dict[str, int], User], ROW, SHOWN),
    (Union[Office, Team], {"lead": ROW}, {"lead": SHOWN}),
    (Union[User, Stored], ROW, ROW),
    (Team, Team(ROW), {"lead": SHOWN}),
    (Team, Team(Stored(**ROW)), {"lead": SHOWN}),
    (Team, Team(Place.FIRST), {"lead": SHOWN}),
    (Team, Club(ROW, ROW), {"lead": SHOWN, "guest": SHOWN}),
    (User, types.MappingProxyType(ROW), SHOWN),
    (Mapping[str, User], collections.ChainMap({"b": ROW}), {"b": SHOWN}),
    (Sequence[User], collections.UserList([ROW]), [SHOWN]),
    (Deque[User], collections.deque([ROW]), [SHOWN]),
    (List[User], {"b": ROW}.values(), [SHOWN]),
    (Tuple[User, Dict[str, Any]], (ROW, ROW), [SHOWN, ROW]),
]
WITHOUT_A_SCHEMA = [
    (Tree, tree(ROW), tree(SHOWN)),
    (Tree, Tree(ROW, [Tree(ROW, [])]), tree(SHOWN)),
    (Nested, [ROW, [[ROW]]], [SHOWN, [[SHOWN]]]),
    (Page[User], Page([ROW], {"items": [ROW]}), {"items": [SHOWN], "rest": {"items": [SHOWN]}}),
    (typing.DefaultDict[str, User], collections.defaultdict(dict, b=ROW), {"b": SHOWN}),
    (Union[Team, User], {"password": "secret"}, {}),
    (Generator[int, None, User], ROW, SHOWN),
    (Any, ROW, ROW),
]

if sys.version_info >= (3, 8):

    class Guest(typing.TypedDict):
        kind: typing.Literal["guest"]

    class Admin(typing.TypedDict):
        kind: typing.Literal["admin"]
        password: str

    GUEST = {"kind": "guest", "password": "secret"}
    WITH_A_SCHEMA += [
        (Tuple[Guest, int], (GUEST, 1), [{"kind": "guest"}, 1]),
        (Union[Admin, Guest], GUEST, {"kind": "guest"}),
    ]


class Narrowing(Case):
    def setUp(self):
        super().setUp()
        self.studio = self.bridge()
        self.session = self.client(self.studio)

    def give(self, hint, value, **options):
        def tool() -> hint:
            return value

        self.studio.tool(tool, **options)
        return self.session.call("tool")

    def test_a_key_that_the_hint_does_not_declare_is_removed(self):
        asked = [(row, {"structured_output": True}) for row in WITH_A_SCHEMA]
        by_default = [(row, {}) for row in WITH_A_SCHEMA + WITHOUT_A_SCHEMA]
        for (hint, value, shown), options in asked + by_default:
            with self.subTest(hint=hint, value=value, options=options):
                result = self.give(hint, value, **options)
                self.assertEqual(json.loads(text(result)), shown)
                self.assertEqual("secret" in json.dumps(result), "secret" in json.dumps(shown))

    def test_the_items_of_an_iterator_are_narrowed(self):
        self.assertEqual(json.loads(text(self.give(Iterator[User], iter([ROW])))), [SHOWN])
        result = self.give(Dict[str, List[User]], {"b": iter([ROW])})
        self.assertEqual(json.loads(text(result)), {"b": [SHOWN]})

    def test_a_picture_stays_beside_what_is_narrowed(self):
        result = self.give(Portrait, Portrait(ROW, Image(data=b"a")))
        self.assertEqual(json.loads(text(result))["user"], SHOWN)
        self.assertEqual(result["content"][1]["data"], "YQ==")

    def test_the_hint_counts_for_nothing_if_the_app_says_so(self):
        for options in ({"output_schema": None}, {"structured_output": False}):
            self.assertEqual(json.loads(text(self.give(User, ROW, **options))), ROW)

"""Writes the Python package's signatures, its data classes, and the docs of its options."""

from __future__ import annotations

import json
import re
import textwrap

import header
from schema import NOTE, Field, Schema, doc, events, fields, reference, words

_C_TYPES = {
    "void": "None",
    "bool": "c.c_bool",
    "bool *": "c.POINTER(c.c_bool)",
    "double": "c.c_double",
    "size_t": "c.c_size_t",
    "ptrdiff_t": "c.c_ssize_t",
    "uint32_t": "c.c_uint32",
    "uint64_t": "c.c_uint64",
    "const char *": "c.c_char_p",
    "const void *": "c.c_char_p",
    "GangwayNotice *": "c.POINTER(Notice)",
    **dict.fromkeys(("int", "GangwayCode", "GangwayNoticeKind"), "c.c_int"),
}
_SCALARS = {"string": "str", "boolean": "bool", "integer": "int", "number": "float"}
_HEAD = '"""{}\n\n' + NOTE + '\n"""\n\nfrom __future__ import annotations\n\n'


def abi(declarations: str, schemas: dict[str, dict[str, Schema]]) -> str:
    text = (
        _HEAD.format("What gangway.h declares.") + "import ctypes as c\nfrom typing import Any\n\n"
    )
    text += "".join(f"{name} = {value}\n" for name, value in header.constants(declarations))
    names = "".join(f'    "{name}",\n' for name in events(schemas["got"]["Event"]))
    text += f"\nEVENTS = (\n{names})\n\n\nclass Notice(c.Structure):\n    _fields_ = (\n"
    for name, kind in header.fields(declarations, "GangwayNotice"):
        text += f'        ("{name}", {_c_type(kind)}),\n'
    text += "    )\n\n\n# The result and then the parameters of each function.\n"
    text += "SIGNATURES: dict[str, list[Any]] = {\n"
    for name, result, parameters in header.functions(declarations):
        text += f'    "{name}": [{", ".join(map(_c_type, [result, *parameters]))}],\n'
    return text + "}\n"


def data_classes(schemas: dict[str, Schema]) -> str:
    structs = {name: fields(it) for name, it in schemas.items() if "properties" in it}
    # Python has one class for a call that is open or finished, and one for every event.
    structs["CallInfo"] = _merged([structs["CallInfo"], structs.pop("Call")])
    variants = [fields(it) for it in events(schemas["Event"]).values() if not reference(it)]
    call = Field("call", {"$ref": "CallInfo"}, "The call, for an event of one.", True, True)
    structs["Event"] = [*_merged(variants), call]
    text = _HEAD.format(
        "What the bridge says of itself. Times are in seconds, and `since` counts from 1970."
    )
    text += "from dataclasses import dataclass, field\nfrom typing import Any\n"
    # `ClientChange` extends `ClientState`, so its class has to come later.
    structs["ClientChange"] = structs.pop("ClientChange")
    for name, members in structs.items():
        text += _data_class(name, doc(schemas[name]), members, set(structs))
    return text


def with_option_docs(source: str, options: Schema) -> str:
    """The source of `Bridge`, with each option of the library in its docstring."""
    entries = ""
    for field in fields(options):
        name = _snake(field.name)
        if f"\n        {name}: " not in source[source.index("def __init__") :]:
            raise SystemExit(f"Add the parameter {name} to Python's Bridge.")
        entries += textwrap.fill(
            f"{name}: {field.doc}", 100, initial_indent=" " * 8, subsequent_indent=" " * 12
        )
        entries += "\n"
    listed = re.compile(r"(?<=    Args:\n).*?(?=        on_error: )", re.DOTALL)
    return listed.sub(lambda _: entries, source, count=1)


def _c_type(kind: str) -> str:
    if kind not in _C_TYPES and kind.endswith("*"):
        return "c.POINTER(c.c_void_p)" if kind.endswith("**") else "c.c_void_p"
    return _C_TYPES[kind]


def _merged(structs: list[list[Field]]) -> list[Field]:
    """Merges the fields of several structs. A field that some of them lack may be absent."""
    every = {field.name: field for struct in structs for field in struct}
    common = set.intersection(*({field.name for field in struct} for struct in structs))
    return [it if it.name in common else it._replace(may_be_absent=True) for it in every.values()]


def _data_class(name: str, about: str, members: list[Field], classes: set[str]) -> str:
    declared = read = ""
    for field in members:
        attribute = "name" if field.name == "event" else _snake(field.name)
        hint, convert = _value(field, field.schema, classes)
        value = convert.format(f'data["{field.name}"]')
        if field.is_nullable or field.may_be_absent:
            hint, given = f"{hint} | None", f'data.get("{field.name}")'
            value = given if convert == "{}" else f"None if {given} is None else {value}"
        if name == "Event" and field.name == "call":
            # The event of a call has the call's fields as its own.
            value = 'CallInfo._read(data) if "call" in data else None'
        elif name == "Event" and field.name == "connection":
            value = f'None if "call" in data else ({value})'
        default = " = field(repr=False)" if field.name == "env" else ""
        if name == "Status":
            default = " = field(default_factory=list)" if "items" in field.schema else " = None"
        choices = words(field.schema)
        about_field = " ".join(
            [field.doc, *([f"One of {json.dumps(choices)}."] if choices else [])]
        )
        declared += "".join(f"    #: {line}\n" for line in textwrap.wrap(about_field.strip(), 92))
        declared += f"    {attribute}: {hint}{default}\n"
        read += f"            {attribute}={value},\n"
    # A prompt changes while it is open, so its class compares by identity and not by value.
    name, decorator = ("Prompt", "(eq=False)") if name == "ApprovalRequest" else (name, "")
    base = "(ClientState)" * (name == "ClientChange")
    docstring = textwrap.fill(f'"""{about}"""', 96, initial_indent="    ", subsequent_indent="    ")
    return (
        f"\n\n@dataclass{decorator}\nclass {name}{base}:\n{docstring}\n\n{declared}\n"
        f"    @staticmethod\n    def _read(data: Any) -> {name}:\n"
        f"        return {name}(\n{read}        )\n"
    )


def _value(field: Field, schema: Schema, classes: set[str]) -> tuple[str, str]:
    """A value's type hint, and the format of an expression that makes the value from its JSON."""
    name = reference(schema)
    if field.name == "entry":
        return "dict[str, Any]", "{}"
    if field.name == "since" or field.name.endswith("Ms"):
        return "float", "{} / 1000"
    if name in classes:
        return str(name), f"{name}._read({{}})"
    if name or words(schema):
        return "str", "{}"
    if "items" in schema:
        hint, convert = _value(field, schema["items"], classes)
        return (
            f"list[{hint}]",
            "{}" if convert == "{}" else f"[{convert.format('it')} for it in {{}}]",
        )
    if values := schema.get("additionalProperties"):
        return f"dict[str, {_value(field, {} if values is True else values, classes)[0]}]", "{}"
    return _SCALARS[schema["type"]] if "type" in schema else "Any", "{}"


def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda it: f"_{it[0].lower()}", name.removesuffix("Ms"))

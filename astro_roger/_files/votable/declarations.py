"""Bringing a TABLE's FIELDs and PARAMs into line with the table to be written."""

import json
from itertools import count
from xml.etree.ElementTree import Element

from astropy.table import Column, Table

from ..annotations import YAML_KEY, frame_named, other_meta, to_yaml, unit_from_text, unit_text
from ..columns import cannot_hold
from .elements import (
    add,
    described,
    fields_of,
    frame_of,
    frames_in,
    legal,
    set_attributes,
    tagged,
    value_of,
)
from .encoding import declare_storage

_SYSTEMS = {"icrs": "ICRS", "fk5": "eq_FK5", "fk4": "eq_FK4", "galactic": "galactic"}
_PARAM_TYPES = {str: "char", bool: "boolean", int: "long", float: "double"}


def declare_columns(root: Element, element: Element, table: Table) -> dict[str, Element]:
    """Make the FIELDs those of the table, in its order, and return them."""
    old, fields = fields_of(element), {}
    gone = {field.get("ID") for name, field in old.items() if name not in table.columns}
    for group in tagged(root.iter(), "GROUP"):
        for reference in tagged(group, "FIELDref"):
            if reference.get("ref") in gone:
                group.remove(reference)
    place = list(element).index(tagged(element, "FIELD", "DATA")[0])
    for name, column in table.columns.items():
        if legal(name) != name:
            raise cannot_hold("VOTable", column, "control characters in its name")
        fields[name] = old[name] if name in old else add(element, "FIELD", name=name)
        declare_storage(fields[name], column)
        _describe(root, fields[name], column)
        _declare_frame(root, element, fields[name], column)
    for field in tagged(element, "FIELD"):
        element.remove(field)
    element[place:place] = list(fields.values())
    return fields


def _describe(root: Element, field: Element, column: Column) -> None:
    was = described(field)
    if unit_from_text(was["unit"]) != column.unit:
        notation = "vounit" if root.get("version", "") >= "1.4" else "cds"
        set_attributes(field, unit=unit_text(column.unit, notation) or None)
    set_attributes(field, ucd=str(column.meta.get("ucd", "")) or None)
    if was["description"] != (column.description or ""):
        for description in tagged(field, "DESCRIPTION"):
            field.remove(description)
        if column.description:
            add(field, "DESCRIPTION", "VALUES LINK").text = legal(column.description)


def _declare_frame(root: Element, element: Element, field: Element, column: Column) -> None:
    frame, frames = _frame(column), frames_in(root)
    if frame == frame_of(field, frames):
        return
    name = next((name for name, other in frames.items() if name and other == frame), None)
    if frame and name is None:
        name = next(f"frame{n}" for n in count(1) if f"frame{n}" not in frames)
        resource = next(each for each in root.iter() if element in each)
        system = {"system": _SYSTEMS[frame["frame"]], "equinox": frame.get("equinox")}
        add(resource, "COOSYS", "LINK TABLE RESOURCE", ID=name, **system)
    set_attributes(field, ref=name if frame else None)


def _frame(column: Column) -> dict[str, str]:
    return frame_named(column.meta.get("frame"), column.meta.get("equinox"))


def declare_meta(element: Element, table: Table) -> None:
    """Make the table's PARAMs its meta; what no PARAM or FIELD can say goes in one as YAML."""
    meta = {key: value for key, value in table.meta.items() if _fits_a_param(key, value)}
    leftover = {key: value for key, value in table.meta.items() if key not in meta}
    if leftover or any(_says_more_than_a_field(column) for column in table.itercols()):
        meta[YAML_KEY] = json.dumps(to_yaml(table.itercols(), leftover))
    first = {param.get("name", ""): param for param in reversed(tagged(element, "PARAM"))}
    for name, param in first.items():
        if name in table.meta and repr(table.meta[name]) == repr(value_of(param)):
            meta.pop(name, None)
        else:
            element.remove(param)
    for name, value in meta.items():
        datatype = _PARAM_TYPES[type(value)] if str(value).isascii() else "unicodeChar"
        size = "*" if isinstance(value, str) else None
        said = {"name": name, "datatype": datatype, "arraysize": size, "value": str(value)}
        add(element, "PARAM", "FIELD", **said)


def _fits_a_param(key: object, value: object) -> bool:
    if not isinstance(key, str) or not key or type(value) not in _PARAM_TYPES:
        return False
    text = f"{key}{value}"
    return legal(text) == text and not (isinstance(value, int) and abs(value) >= 2**63)


def _says_more_than_a_field(column: Column) -> bool:
    text = column.description or ""
    return " ".join(legal(text).split()) != text or other_meta(column, _frame(column))

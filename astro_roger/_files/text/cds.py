"""Fixed-width tables with a byte-by-byte description: in a CDS ReadMe, or on top as in MRT."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from astropy.table import Column

from .. import arrow
from ..annotations import annotate, finish
from ..catalogue import Catalogue, catalogue_of, distinct_names
from .cells import guessed, typed

_RULE = r"^[-=]{20,}[ \t]*\n"
_DESCRIPTION = re.compile(
    rf"^Byte-(?:by|per)-byte Description(?: of files?)?:?(?P<files>.*(?:\n +\S.*)*?)\n"
    rf"{_RULE}\s*Bytes.*\n{_RULE}(?P<fields>(?:.*\n)*?){_RULE}",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD = re.compile(
    r"^ {0,12}(?P<start>\d+)(?: *- *(?P<stop>\d+))? +(?P<count>\d*)(?P<kind>[AIFE])[\d.]+"
    r" +(?P<unit>\S+) +(?P<label>\S+)",
    re.MULTILINE,
)


def readme_beside(path: Path) -> Path | None:
    names = ("ReadMe", "ReadMe.txt", "README", "readme", "README.txt", "readme.txt")
    return next((path.with_name(name) for name in names if path.with_name(name).is_file()), None)


def read(text: str, name: str, readme: str, *, required: bool) -> Catalogue | None:
    """The table, or None if nothing describes it and it is not ``required`` to be CDS."""
    name, records = name.removesuffix(".gz"), None
    if "yte Description" in text[:100_000] and (found := _DESCRIPTION.search(text)):
        if name.lower().startswith("readme"):
            raise ValueError("it describes tables; name one of those, such as table1.dat")
        start = max(rule.end() for rule in re.finditer(_RULE, text, re.MULTILINE))
    elif found := _description_of(name, readme):
        start = 0
        summary = re.search(rf"(?m)^ ?{re.escape(name)}(\.gz)? +\d+ +(\d+) ", readme)
        records = summary and int(summary[2])
    elif required:
        raise ValueError(
            "no byte-by-byte description names it; give the ReadMe with readme= (--readme)"
        )
    else:
        return None
    fields = list(_FIELD.finditer(found["fields"]))
    ends = [field.start() for field in fields[1:]] + [None]
    notes = [
        " ".join(found["fields"][f.end() : end].split())
        for f, end in zip(fields, ends, strict=True)
    ]
    lines = _whole_lines(text, start, fields, notes)
    if records is not None and records != len(lines):
        raise ValueError(
            f"it has {len(lines)} lines where its ReadMe counts {records}; "
            "if it is not cut off, correct the ReadMe's File Summary"
        )
    names = distinct_names(f["label"] if f["label"].strip("-") else "" for f in fields)
    cells = arrow.strings(lines)
    columns = map(_column, names, fields, notes, [cells] * len(fields))
    return finish(catalogue_of(columns, {}))


def _description_of(name: str, readme: str) -> re.Match[str] | None:
    for found in _DESCRIPTION.finditer(readme):
        patterns = found["files"].replace(",", " ").split()
        if any(fnmatchcase(name, pattern.removesuffix(".gz")) for pattern in patterns):
            return found
    return None


def _span(field: re.Match[str]) -> tuple[int, int]:
    return int(field["start"]) - 1, int(field["stop"] or field["start"])


def _may_be_blank(note: str) -> re.Match[str] | None:
    return re.match(r"\*?(?:[\[\]][^\[\]]*[\[\]])?\?(?:=(\S+))?", note)


def _whole_lines(text: str, start: int, fields: list[re.Match[str]], notes: list[str]) -> list[str]:
    """The lines of data. Trailing blanks may be left off, but not a number or part of one."""
    numbers = [(_span(f), note) for f, note in zip(fields, notes, strict=True) if f["kind"] != "A"]
    needed = max((span[0] for span, note in numbers if not _may_be_blank(note)), default=-1)
    lines = text[start:].split("\n")
    for number, line in enumerate(lines, start=text.count("\n", 0, start) + 1):
        if line.strip() and len(line) <= needed:
            raise ValueError(f"line {number} is cut off after {len(line)} characters")
    if any(
        first < len(lines[-1]) < stop and lines[-1][first:].strip() for (first, stop), _ in numbers
    ):
        raise ValueError(f"line {number} is cut off in the middle of a number")
    return [line for line in lines if line.strip()]


def _column(name: str, field: re.Match[str], note: str, lines: Any) -> Column:
    cells = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(lines, *_span(field)))
    if (blank := _may_be_blank(note)) and blank[1]:
        cells = pc.if_else(arrow.matches(cells, _spellings(blank[1])), arrow.word(""), cells)
    if field["kind"] == "A" or field["count"]:
        column = typed(name, cells, "string")
    elif field["kind"] == "I" and arrow.any_match(cells, r"\d{19,}"):
        column = guessed(name, cells)
    else:
        whole = field["kind"] == "I" and not arrow.any_match(cells, "-0+")  # -00 keeps its sign
        column = typed(name, cells, "int64" if whole else "float64")
    return annotate(column, field["unit"], note[blank.end() if blank else 0 :].strip())


def _spellings(null: str) -> str:
    """A pattern for the value that means "missing": ``?=-9.9`` also stands for -9.900."""
    if not (number := re.fullmatch(r"(-?\d+)(?:\.(\d*?)0*)?", null)):
        return "-+" if null == "-" else re.escape(null)
    return rf"{number[1]}\.{number[2]}0*" if number[2] else rf"{number[1]}(\.0*)?"

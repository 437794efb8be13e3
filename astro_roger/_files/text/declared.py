"""Text formats that declare their columns, and that astropy cuts into cells.

The cells are converted afterwards, by Arrow. astropy would lose the sign of -00, and pad every
string of a column to the length of its longest.
"""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from astropy.io import ascii
from astropy.table import Column

from .. import arrow
from ..annotations import annotate, finish
from ..catalogue import Catalogue, catalogue_of
from ..limits import check_columns
from .cells import LONG_BLANKS, guessed, typed

READERS = {"rdb": ascii.Rdb, "daophot": ascii.Daophot, "underlined": ascii.FixedWidthTwoLine}
Cut = list[ascii.Column]


class _AsCut(ascii.BaseOutputter):
    def __call__(self, cols: Cut, meta: dict[str, Any]) -> tuple[Cut, dict[str, Any]]:
        check_columns(len(cols))
        return cols, meta["table"]


def cut(reader: type[ascii.BaseReader], lines: Sequence[str]) -> tuple[Cut, dict[str, Any]]:
    """The columns as astropy's reader finds them, with cells that are still text, and the meta."""
    with warnings.catch_warnings(action="ignore"):
        try:
            found: tuple[Cut, dict[str, Any]] = ascii.get_reader(
                reader_cls=reader, outputter_cls=_AsCut
            ).read([line for line in lines if line.strip()])
        except ascii.InconsistentTableError as error:
            raise ValueError(str(error)[:300]) from None
    return found


def cells_of(found: ascii.Column) -> pa.Array:
    """A column's cells, blank where they hold its null."""
    cells = list(found.str_vals)
    for row in np.flatnonzero(getattr(found, "mask", False)):
        cells[row] = ""
    return arrow.strings(cells)


def converted(name: str, found: ascii.Column, datatype: str | None = None) -> Column:
    """A column in the type that its file declares, if it declares one."""
    declared = {ascii.StrType: "string", ascii.IntType: "int64", ascii.FloatType: "float64"}
    cells, datatype = cells_of(found), datatype or declared.get(found.type)
    if found.type is ascii.NumType:
        typed(name, cells, "float64", ["", *LONG_BLANKS])  # which refuses anything but numbers
    return typed(name, cells, datatype, ["", *LONG_BLANKS]) if datatype else guessed(name, cells)


def format_of(text: str) -> str | None:
    """Which of `READERS` the text is for, if any."""
    if re.match(r"(?:#K .*\n|#\s*\n)*+#N .*\n#U .*\n#F ", text):
        return "daophot"
    if re.match(r"(?:[ \t]*(?:#.*)?\n)*+.*\n\d*[NS](?:\t\d*[NS])+\n", text):
        return "rdb"
    if not (found := re.match(r"[^#\n].*\n(-+(?: +-+)+) *\n", text)):
        return None
    # Dashes under the names mark the columns, if nothing stands in their gaps or beyond them.
    within = re.compile(found[1].replace("-", "[^\t]") + " *")
    lines = text.split("\n")
    fits = all(within.fullmatch(line.ljust(len(found[1]))) for line in lines)
    return (
        "underlined"
        if fits and not any(re.match(r"\s*#|.*[\"|]", each) for each in lines)
        else None
    )


def read(text: str, format: str) -> Catalogue:
    found, meta = cut(READERS[format], text.split("\n"))
    columns = [annotate(converted(each.name, each), getattr(each, "unit", None)) for each in found]
    return finish(catalogue_of(columns, dict(meta)))
